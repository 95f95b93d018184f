"""Compiling numba kernels, and the processor instructions that numba has no name for."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import intrinsic

from monitor.kernels.dependencies import source_digest

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract", "reassoc", "nsz", "arcp"}, "error_model": "numpy"}


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache on disk, keyed on all of a kernel's sources. numba itself looks only at the kernel's own file.

    The digest is part of the files' names. numba writes its index before the code, so under an unchanged name a process
    that was killed between the two would leave a fresh index that points to stale code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        file = Path(function.__code__.co_filename)
        self._digest = source_digest(function.__module__, file)
        self._all_versions = f"{self._impl.filename_base.partition('-')[0]}-*.nb[ic]"
        name = f"{self._impl.filename_base}.{self._digest}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self._digest)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # On a full disk the kernel still runs, and the next process compiles it again.
            for path in Path(self.cache_path).glob(self._all_versions):
                if self._digest not in path.name:
                    path.unlink(missing_ok=True)
            super().save_overload(signature, compiled)


def _compiled(function: _Function, **options: Any) -> _Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """Compile a function at its first call, and cache it on disk until any source that it depends on changes."""
    return _compiled(function)


def lean_kernel(function: _Function) -> _Function:
    """A kernel that makes no array. It skips reference counting, which costs more than the work in a short loop."""
    return _compiled(function, _nrt=False)


def inlined(function: _Function) -> _Function:
    """A short piece of other kernels, which is compiled with each of them."""
    return cast(_Function, numba.njit(inline="always")(function))


def _prefetch(_typing: Any, array: Any, _row: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        instruction = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(instruction, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, into every cache, as data

    return types.void(array, types.int64), emit


signed = cast(Callable[[Any], int], np.int64)
"""In a kernel: an int64. Mixed with an unsigned integer, it would otherwise become a float."""

prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""In a kernel: start loading a row of an array. A row past the end is harmless."""
