"""Narrowing a large catalogue to the references that some names of files may mean."""

import unicodedata
from collections.abc import Iterable

from store.index import Snapshot


def namesakes(snapshot: Snapshot, names: Iterable[str]) -> list[int]:
    """The numbers of the references whose id or file has one of these names, but for folders, suffixes and case."""
    if not (wanted := {stem for name in names for stem in _stems(name)}):
        return []
    return [
        number
        for number, id, file in snapshot.names()
        if not (wanted.isdisjoint(_stems(file)) and wanted.isdisjoint(_stems(id)))
    ]


def _stems(path: str) -> tuple[str, str]:
    """A path's last part, with its suffix and without."""
    spelled = path.lower() if path.isascii() else unicodedata.normalize("NFKC", path).casefold()
    name = spelled.replace("\\", "/").rstrip("/").rpartition("/")[2]
    return name, name.rpartition(".")[0] or name
