"""Joining the rows of a metadata sheet to recordings, by file or else by ISRC."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from monitor.catalogue.finding import Recording, printable
from monitor.catalogue.metadata import FIELDS, checked_kind, cleaned, isrc_code
from monitor.catalogue.records import Source
from monitor.sheets import SheetRow, column_key, read_sheet
from store.errors import AirtallyError

COLUMNS = {
    "file": ("file name", "path", "file path", "audio file"),
    "id": ("reference", "reference id"),
    "kind": (),
    **FIELDS,
}


class MetadataSheet:
    def __init__(self, path: Path, recordings: Sequence[Recording], encoding: str | None = None) -> None:
        self._path = path
        sheet = read_sheet(path, COLUMNS, [["file", "isrc"]], encoding)
        rows, self.notes = sheet.rows, [f"{path}: {note}" for note in sheet.notes]
        self._unmatched = {row.place: row for row in rows}
        self._by_file: dict[Path, list[SheetRow]] = defaultdict(list)
        self._by_isrc: dict[str | None, list[SheetRow]] = defaultdict(list)
        self._ambiguous: dict[Path, SheetRow] = {}
        names = _Names(recordings)
        for row in rows:
            files = names.lookup(row.cells["file"], path.parent) if "file" in row.cells else set()
            for file in files:
                if len(files) == 1:
                    self._by_file[file].append(row)
                else:
                    self._ambiguous[file] = row
                self._unmatched.pop(row.place, None)
            if not files and (code := isrc_code(row.cells.get("isrc", ""))):
                self._by_isrc[code].append(row)

    def apply(self, source: Source, isrc: str | None) -> Source:
        """The source with what its row says, if it has one."""
        file = _absolute(source.audio) if isinstance(source.audio, Path) else Path()
        if file in self._ambiguous and file not in self._by_file:
            row = self._ambiguous[file]
            raise AirtallyError(f"{self._path}, {row.place}: {row.cells['file']!r} fits several files: give its folder")
        rows = self._by_file.get(file) or self._by_isrc.get(isrc)
        if not rows:
            return source
        for row in rows:
            self._unmatched.pop(row.place, None)
        return described(source, rows, str(self._path))

    def unmatched(self) -> list[str]:
        """A line for each row that has not been joined to a file."""
        return [
            f"{self._path}, {place}: no file matches {row.cells.get('file') or row.cells.get('isrc') or 'this row'}"
            for place, row in self._unmatched.items()
        ]


def described(source: Source, rows: Sequence[SheetRow], sheet_name: str) -> Source:
    """A source with what the rows that name it say. They must all say the same."""
    cells = _said(rows[0])
    for row in rows:
        if _said(row) != cells:
            raise AirtallyError(f"{sheet_name}: {rows[0].place} and {row.place} both fit it, and they differ")
    try:
        kind = checked_kind(column_key(cells.pop("kind"))) if "kind" in cells else None
        cleaned(cells)
    except AirtallyError as error:
        raise AirtallyError(f"{sheet_name}, {rows[0].place}: {error}") from error
    kind = "spot" if source.kind == "spot" else kind or source.kind
    return replace(source, id=cells.pop("id", source.id), kind=kind, metadata={**source.metadata, **cells})


def endings(path: Path) -> list[str]:
    """A path and each of its tails, the longest first, in a spelling that ignores case."""
    parts = _spelled(path).casefold().split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


def _said(row: SheetRow) -> dict[str, str]:
    return {column: cell for column, cell in row.cells.items() if column != "file"}


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _spelled(path: Path) -> str:
    return unicodedata.normalize("NFKC", printable(path))


class _Names:
    """The ways in which a cell can name a recording, from the most exact to the least."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._exact: dict[str, set[Path]] = defaultdict(set)
        self._loose: dict[str, set[Path]] = defaultdict(set)
        for recording in recordings:
            file = _absolute(recording.path)
            for name in (recording.below, recording.below.with_suffix(""), file):
                self._exact[_spelled(name)].add(file)
            for whole in (file, file.with_suffix("")):
                for ending in endings(whole):
                    self._loose[ending].add(file)

    def lookup(self, cell: str, sheet_folder: Path) -> set[Path]:
        name = Path(cell.replace("\\", "/"))
        exact = self._exact.get(_spelled(name), set())
        if len(exact) == 1:
            return exact
        beside = self._exact.get(_spelled(_absolute(sheet_folder / name)))
        return beside or exact or self._loose.get(_spelled(name).casefold(), set())
