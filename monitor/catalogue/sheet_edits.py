"""Joining the rows of a metadata sheet to the references that the catalogue has, without their audio."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from monitor.catalogue.metadata import isrc_code, reference_for
from monitor.catalogue.namesakes import namesakes
from monitor.catalogue.records import Source
from monitor.catalogue.sheet import COLUMNS, described, endings
from monitor.sheets import SheetRow, column_key, read_sheet
from store.errors import AirtallyError
from store.index import Snapshot
from store.index.records import IndexEntry, Reference

_CODES = ("isrc", "ad_id")
_KEYS = ("id", "file", *_CODES)
"""The columns that can name a row's reference. The first one that a row fills is used."""

_IdsByKey = dict[tuple[str, str], set[str]]


@dataclass(frozen=True, slots=True)
class SheetEdit:
    entry: IndexEntry
    reference: Reference
    """What the sheet makes of it."""
    source: Source
    """What the sheet says of it."""


@dataclass(slots=True)
class AppliedSheet:
    """What came of a sheet."""

    updated: int = 0
    unchanged: int = 0
    amended_plays: int = 0
    errors: list[str] = field(default_factory=list)
    """A line for each row that could not be used."""
    notes: list[str] = field(default_factory=list)
    """Warnings, such as that a row names no reference."""


class SheetEdits:
    """`name` stands for the path in messages."""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        try:
            sheet = read_sheet(path, COLUMNS, [_KEYS], encoding)
        except AirtallyError as error:
            raise type(error)(str(error).replace(str(path), name, 1)) from error
        self._rows, self._name = sheet.rows, name
        self.result = AppliedSheet(notes=[f"{name}: {note}" for note in sheet.notes])

    def of(self, snapshot: Snapshot) -> list[SheetEdit]:
        """The edits of a catalogue. The rows that give none are noted in `result`."""
        by_id, ids_by_key = self._look_up(snapshot)
        edits = []
        for id, rows in self._rows_by_id(ids_by_key).items():
            entry = by_id[id]
            try:
                source = described(Source(Path(), id, id), [_without_echoes(row, entry) for row in rows], self._name)
                reference = reference_for(source, entry.origin.tags, entry.reference.duration_s, entry)
                edits.append(SheetEdit(entry, reference, source))
            except AirtallyError as error:
                self.result.errors.append(f"{id}: {error}")
        if not edits and not self.result.errors:
            raise AirtallyError(f"{self._name}: no row names a reference that is in the catalogue")
        return edits

    def _look_up(self, snapshot: Snapshot) -> tuple[dict[str, IndexEntry], _IdsByKey]:
        """Only the entries that the rows may name are read. Returns them by id, and their ids by key."""
        cells = defaultdict(set)
        for column, cell in map(_naming, self._rows):
            cells[column].add(cell)
        by_id = {entry.reference.id: entry for entry in map(snapshot.find, cells["id"] | cells["file"]) if entry}
        codes = (key for name in _CODES for cell in cells[name] for _, key in _keys_of_cell(name, cell))
        coded = [*map(snapshot.entry, snapshot.with_codes(codes))]
        filed = [*map(snapshot.entry, namesakes(snapshot, cells["file"] - by_id.keys()))]
        ids = defaultdict(set, {("id", id): {id} for id in by_id})
        for entries, keys_of in (coded, _code_keys), (filed, _file_keys):
            for entry in entries:
                by_id[entry.reference.id] = entry
                for key in keys_of(entry):
                    ids[key].add(entry.reference.id)
        return by_id, ids

    def _rows_by_id(self, ids_by_key: _IdsByKey) -> dict[str, list[SheetRow]]:
        rows_by_id = defaultdict(list)
        for row in self._rows:
            (column, cell), where = _naming(row), f"{self._name}, {row.place}"
            ids = next(filter(None, map(ids_by_key.get, _keys_of_cell(column, cell))), set())
            if not ids:
                self.result.notes.append(f"{where}: no reference matches {cell}")
            elif column == "file" and len(ids) > 1:
                self.result.errors.append(f"{where}: {cell!r} fits several references: give its folder, or an id")
            else:
                for id in sorted(ids):
                    rows_by_id[id].append(row)
        return rows_by_id


def _naming(row: SheetRow) -> tuple[str, str]:
    """The column and the cell that name a row's reference."""
    return next(((column, row.cells[column]) for column in _KEYS if column in row.cells), ("", "this row"))


def _code_keys(entry: IndexEntry) -> list[tuple[str, str]]:
    metadata = entry.reference.metadata
    return [(name, column_key(metadata[name])) for name in _CODES if name in metadata]


def _file_keys(entry: IndexEntry) -> list[tuple[str, str]]:
    file = Path(entry.origin.file)
    names = file, file.parent / file.stem, Path(entry.reference.id)
    keys = [("ending", ending) for name in names for ending in endings(name)]
    return [*keys, ("path", endings(file)[0] if file.name else "")]


def _keys_of_cell(column: str, cell: str) -> list[tuple[str, str]]:
    """The keys under which a cell may find its references, from the most exact to the least."""
    if column == "file":  # The cell may give less of the path than `add` was given, or more.
        tails = endings(Path(cell.replace("\\", "/")))
        return [("id", cell), ("path", tails[0]), ("ending", tails[0]), *(("path", tail) for tail in tails[1:])]
    return [(column, cell if column == "id" else column_key(isrc_code(cell) or cell))]


def _without_echoes(row: SheetRow, entry: IndexEntry) -> SheetRow:
    """A sheet that began as `list --format csv` has each length, and an apostrophe before what looks like a formula."""
    metadata = entry.reference.metadata
    cells = {
        name: metadata[name] if name in metadata and cell == f"'{metadata[name]}" else cell
        for name, cell in row.cells.items()
        if name != "duration" or name in metadata
    }
    return SheetRow(row.place, cells)
