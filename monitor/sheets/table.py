"""Finding the tables in a file, naming their cells, and saying what was left out."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from monitor.base.text import decoded
from monitor.sheets.grids import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, SEPARATORS, Grid, check_size, separated
from monitor.sheets.workbooks import is_workbook, worksheets
from store.errors import AirtallyError

_HEADER_WITHIN_ROWS = 50


class SheetPlace(NamedTuple):
    """Where a row is. The worksheet is named only in a workbook that has several."""

    worksheet: str | None
    line: int

    def __str__(self) -> str:
        return listed_places([self])


@dataclass(frozen=True, slots=True)
class SheetRow:
    place: SheetPlace
    cells: dict[str, str]
    """By column, without the empty ones. A workbook's dates and times are in ISO 8601."""


@dataclass(frozen=True, slots=True)
class Table:
    """A header, and the rows under it."""

    place: SheetPlace
    headings: dict[str, str]
    """Each column's heading as it is written. Known columns go by their own names, and others by their headings."""
    rows: list[SheetRow] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Sheet:
    tables: list[Table] = field(default_factory=list)
    titles: list[SheetPlace] = field(default_factory=list)
    """The lines above a worksheet's first header that are not empty."""
    notes: list[str] = field(default_factory=list)
    """Sentences that name the encoding that was taken, unless it is UTF-8, and each worksheet that was left out."""

    @property
    def rows(self) -> list[SheetRow]:
        return [row for table in self.tables for row in table.rows]


@lru_cache(maxsize=4096)
def column_key(heading: str) -> str:
    """What all spellings of a heading share: `Ad-ID`, `ad_id` and `AD ID` are one."""
    return "".join(letter for letter in unicodedata.normalize("NFKC", heading).casefold() if letter.isalnum())


def listed_places(places: Iterable[SheetPlace]) -> str:
    """Places in their order, in words: `lines 2–4, 9 of 'March'; line 2 of 'April'`."""
    parts = []
    for worksheet, alike in groupby(places, lambda place: place.worksheet):
        lines = sorted({place.line for place in alike})
        runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
        numbers = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        parts.append(f"line{'s' if len(lines) > 1 else ''} {numbers}" + (f" of {worksheet!r}" if worksheet else ""))
    return "; ".join(parts)


def read_sheet(
    path: Path,
    known: Mapping[str, Collection[str]],
    required: Collection[Collection[str]],
    encoding: str | None = None,
    respell: Callable[[list[str]], list[str]] = list,
) -> Sheet:
    """Read every table of a CSV file, or of a workbook's visible worksheets. Empty rows are skipped.

    `known` gives the other headings under which each known column may appear. A header is a row that has at least one
    column of each group in `required`. `respell` may rewrite a header whose cells make sense only side by side.
    """
    reader = _Reader(known, required, respell)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        check_size(len(content))
        return reader.workbook(content) if is_workbook(content) else reader.text(content, encoding)
    except AirtallyError as error:
        raise type(error)(f"{path}: {error}") from error
    except OSError as error:
        raise AirtallyError(f"{path}: {error.strerror}") from error


class _Reader:
    def __init__(
        self,
        known: Mapping[str, Collection[str]],
        required: Collection[Collection[str]],
        respell: Callable[[list[str]], list[str]],
    ) -> None:
        self._known = known
        self._names = {column_key(heading): name for name, others in known.items() for heading in (name, *others)}
        self._required = required
        self._respell = respell
        wanted = ", and ".join(" or ".join(repr(name) for name in group) for group in required)
        self._no_header = f"no header row with the column {wanted}"
        self._sheet = Sheet()

    def text(self, content: bytes, encoding: str | None) -> Sheet:
        text, taken = decoded(content, encoding)
        if "\0" in text:
            raise AirtallyError(f"it holds NUL characters when read as {taken}: is that its encoding?")
        if not text.isascii() and not taken.lower().startswith("utf-8"):
            self._sheet.notes.append(f"The text was read as {taken}.")
        text = text.removeprefix("\ufeff")
        self._read(None, separated(text, self._separator(text)))
        return self._sheet

    def workbook(self, content: bytes) -> Sheet:
        found = list(worksheets(content))
        for name, grid in found:
            if grid is None:
                self._sheet.notes.append(f"Not used: the worksheet {name!r}, which is hidden.")
            elif not self._read(name if len(found) > 1 else None, grid):
                self._sheet.notes.append(f"Not used: the worksheet {name!r}, which has {self._no_header}.")
        if not self._sheet.tables:
            raise AirtallyError(f"it has {self._no_header}")
        return self._sheet

    def _separator(self, text: str) -> str:
        """The one under which the first header has the most known columns."""
        merits: dict[str, tuple[int, int]] = {}
        fault = ""
        for separator in SEPARATORS:
            try:
                rows = islice(separated(text, separator), _HEADER_WITHIN_ROWS)
                if columns := next(filter(None, (self._header(cells) for _, cells in rows)), None):
                    merits[separator] = len(self._known.keys() & set(columns)), len(columns)
            except AirtallyError as error:  # It may come only of trying the wrong separator.
                fault = fault or f" ({error})"
        if not merits:
            raise AirtallyError(f"it has {self._no_header}{fault}")
        return max(merits, key=merits.__getitem__)

    def _read(self, worksheet: str | None, grid: Grid) -> bool:
        """Add a grid's tables to the sheet. Returns False if it holds something, but no header."""
        columns: list[str] = []
        titles: list[SheetPlace] = []
        for line, raw in grid:
            if line > MAX_ROWS:
                raise AirtallyError(f"it has more than the limit of {MAX_ROWS:,} rows")
            if not any(raw) or not any(cells := list(map(_clean, raw))):
                continue
            place = SheetPlace(worksheet, line)
            if (header := self._header(cells)) and (not columns or self._begins_a_table(header)):
                if any(header[MAX_COLUMNS:]):
                    raise AirtallyError(f"it has more than the limit of {MAX_COLUMNS:,} columns")
                if header != columns:
                    headings = {name: cell for name, cell in zip(header, cells, strict=False) if name}
                    self._sheet.tables.append(Table(place, headings))
                columns = header
            elif not columns:
                titles.append(place)
                if len(titles) >= _HEADER_WITHIN_ROWS:
                    break
            elif header != columns:
                self._sheet.tables[-1].rows.append(_named(place, columns, cells))
        if columns:
            self._sheet.titles.extend(titles)
        return bool(columns or not titles)

    def _begins_a_table(self, header: list[str]) -> bool:
        """Whether a row below a header begins another table, rather than holding a value that looks like a heading."""
        known = sum(column in self._known for column in header)
        return len(self._required) > 1 or (known >= 2 and 3 * known >= sum(map(bool, header)))

    def _header(self, cells: list[str]) -> list[str] | None:
        """A row's columns, if it is a header. Where two headings mean one column, the one with its name takes it."""
        cells = cells[: MAX_COLUMNS + 1]
        names = set(map(self._names.get, map(column_key, cells)))
        if any(names.isdisjoint(group) for group in self._required):
            return None
        cells = self._respell(list(map(_clean, cells)))
        spelled = set(map(column_key, cells))
        columns: list[str] = []
        for cell in cells:
            key = column_key(cell)
            name = self._names.get(key)
            if name is None or (key != column_key(name) and (column_key(name) in spelled or name in columns)):
                name = cell
            columns.append(name)
        return columns


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.replace("\ufeff", "").replace("\xa0", " "))
    return cell.replace("\r\n", "\n").strip()


def _named(place: SheetPlace, columns: list[str], cells: list[str]) -> SheetRow:
    if any(cells[len(columns) :]):
        raise AirtallyError(f"{place} has more cells than the header: is a separator inside a cell unquoted?")
    named: dict[str, str] = {}
    for position, (column, cell) in enumerate(zip(columns, cells, strict=False), 1):
        if cell and named.setdefault(column or f"column {position}", cell) != cell:
            raise AirtallyError(f"{place} has different values in the two columns named {column!r}")
    return SheetRow(place, named)
