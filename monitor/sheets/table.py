"""Finding a table's header in a grid, and naming its cells."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from monitor.sheets.grids import MAX_COLUMNS, MAX_ROWS, Grid, grids
from store.errors import AirtallyError

_HEADER_WITHIN_ROWS = 50


@dataclass(frozen=True, slots=True)
class SheetRow:
    line: int
    cells: dict[str, str]
    """By column, without the empty ones. A workbook's dates and times are in ISO 8601."""


@dataclass(frozen=True, slots=True)
class Sheet:
    columns: tuple[str, ...]
    """Known columns under their own names, and others under their headings."""
    rows: tuple[SheetRow, ...]


@dataclass(frozen=True, slots=True)
class _Table:
    columns: list[str]
    known: int
    body: Grid


def column_key(heading: str) -> str:
    """What all spellings of a heading share: `Ad-ID`, `ad_id` and `AD ID` are one."""
    return "".join(letter for letter in unicodedata.normalize("NFKC", heading).casefold() if letter.isalnum())


def read_sheet(path: Path, known: Mapping[str, Collection[str]], required: Collection[Collection[str]]) -> Sheet:
    """Read a CSV or xlsx file, skipping titles above the header, empty rows and repeats of the header.

    `known` gives the other headings under which each known column may appear. The header is a row that has at least
    one column of each group in `required`. In a workbook, the first worksheet with the most known columns is read.
    """
    names = {column_key(heading): name for name, others in known.items() for heading in (name, *others)}
    try:
        table = _best_table(grids(path), names, required)
        return Sheet(tuple(filter(None, table.columns)), tuple(_rows(table, names)))
    except AirtallyError as error:
        raise AirtallyError(f"{path}: {error}") from error
    except OSError as error:
        raise AirtallyError(f"{path}: {error.strerror}") from error


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.replace("\r\n", "\n").replace("\ufeff", "").replace("\xa0", " ").strip())


def _columns(cells: list[str], names: Mapping[str, str]) -> list[str]:
    """Name a header's cells. Where two headings mean one known column, the one that spells its name takes it."""
    spelled = {column_key(cell) for cell in cells}
    columns: list[str] = []
    for cell in cells:
        key = column_key(cell)
        name = names.get(key)
        if name is None or (key != column_key(name) and (column_key(name) in spelled or name in columns)):
            name = _clean(cell)
        columns.append(name)
    return columns


def _best_table(candidates: Iterable[Grid], names: Mapping[str, str], required: Collection[Collection[str]]) -> _Table:
    tables, faults = [], []
    for grid in candidates:
        try:
            if table := _find_header(grid, names, required):
                tables.append(table)
        except AirtallyError as fault:  # It may come only of trying the wrong separator.
            faults.append(fault)
    if tables:
        return max(tables, key=lambda table: (table.known, len(table.columns)))
    wanted = ", and ".join(" or ".join(repr(name) for name in group) for group in required)
    raise AirtallyError(f"it has no header row with the column {wanted}" + (f" ({faults[0]})" if faults else ""))


def _find_header(grid: Grid, names: Mapping[str, str], required: Collection[Collection[str]]) -> _Table | None:
    known = set(names.values())
    for _, cells in islice(grid, _HEADER_WITHIN_ROWS):
        columns = _columns(cells[: MAX_COLUMNS + 1], names)
        if any(columns) and all(set(group) & set(columns) for group in required):
            return _Table(columns, len(known.intersection(columns)), grid)
    return None


def _rows(table: _Table, names: Mapping[str, str]) -> Iterator[SheetRow]:
    if any(table.columns[MAX_COLUMNS:]):
        raise AirtallyError(f"it has more than the limit of {MAX_COLUMNS:,} columns")
    for line, cells in table.body:
        if line > MAX_ROWS:
            raise AirtallyError(f"it has more than the limit of {MAX_ROWS:,} rows")
        if any(map(str.strip, cells[len(table.columns) :])):
            raise AirtallyError(f"line {line} has more cells than the header: is a separator inside a cell unquoted?")
        named: dict[str, str] = {}
        for position, (column, cell) in enumerate(zip(table.columns, map(_clean, cells), strict=False), 1):
            if cell and named.setdefault(column or f"column {position}", cell) != cell:
                raise AirtallyError(f"line {line} has different values in the two columns named {column!r}")
        if named and not all(_is_heading(cell, column, names) for column, cell in named.items()):
            yield SheetRow(line, named)


def _is_heading(cell: str, column: str, names: Mapping[str, str]) -> bool:
    return cell == column or names.get(column_key(cell)) == column
