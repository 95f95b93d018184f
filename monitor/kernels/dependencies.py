"""Finding the source files that a compiled kernel depends on.

A kernel bakes in the constants that it reads and the kernels that it calls. It can reach them only through its module's
imports, so it depends on every file of the project that its module imports, directly or not.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path


@cache
def source_digest(module: str, file: Path) -> str:
    """A hash of a module, which lies in `file`, and of all that it imports from the project."""
    root = file.parents[module.count(".") + (file.name == "__init__.py")]
    found, unread = {file}, [file]
    while unread:
        imported = _imported_files(unread.pop(), root) - found
        found |= imported
        unread += imported
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(found))).hexdigest()[:16]


@cache
def _imported_files(file: Path, root: Path) -> frozenset[Path]:
    stems = [root.joinpath(*name.split(".")) for name in _imported_names(ast.parse(file.read_bytes()))]
    files = (path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py"))
    return frozenset(path for path in files if path.is_file())


def _imported_names(node: ast.AST) -> Iterator[str]:
    """The names that may be modules of the project. The linter sees to it that no import is relative."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names if _is_ours(alias.name))
    elif isinstance(node, ast.ImportFrom) and node.module and _is_ours(node.module):
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imported_names(child)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in ("monitor", "store")
