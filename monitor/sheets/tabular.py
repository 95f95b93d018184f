"""Rows as text: an aligned table, JSON Lines, or CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from types import NoneType
from typing import Any, Literal, get_args

import msgspec
from rich.cells import cell_len

Format = Literal["table", "jsonl", "csv"]
FORMATS: tuple[Format, ...] = get_args(Format)
Row = Mapping[str, Any]
Batch = Mapping[str, list[Any]]
"""Some rows, by column."""

BYTE_ORDER_MARK = "\ufeff"
"""Excel reads a CSV file as UTF-8 only if it starts with this."""

_BATCH_ROWS = 500
_NUMBERS = frozenset({int, float, NoneType})
_FORMULA = re.compile(r"\0(?:[\t\r]|\s*[=+\-@])")
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
"""Spreadsheets in many countries also split at semicolons and tabs, which could lay a formula bare."""
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_json = msgspec.json.Encoder()


class ByColumn(Iterator[Row]):
    """Rows that were made a batch of columns at a time. They go into a table or CSV without ever being rows."""

    def __init__(self, batches: Iterator[Batch]) -> None:
        self._batches = batches
        self._rows = (
            dict(zip(batch, row, strict=True)) for batch in batches for row in zip(*batch.values(), strict=True)
        )

    def __next__(self) -> Row:
        return next(self._rows)

    def picked(self, columns: Sequence[str]) -> Iterator[list[list[Any]]]:
        """In place of reading the rows. Small batches are joined, since a table takes its widths from the first."""
        values: list[list[Any]] = [[] for _ in columns]
        for batch in self._batches:
            for column, gathered in zip(columns, values, strict=True):
                gathered += batch[column]
            if len(values[0]) >= _BATCH_ROWS:
                yield values
                values = [[] for _ in columns]
        if values[0]:
            yield values


def render(rows: Iterable[Row], columns: Sequence[str], format: Format, separator: str = ",") -> Iterator[str]:
    """The text in pieces of whole lines, in constant memory. JSON Lines hold whole rows, the others `columns`."""
    remaining = iter(rows)
    groups = iter(lambda: list(islice(remaining, _BATCH_ROWS)), [])
    if format == "jsonl":
        return (_json.encode_lines(group).decode() for group in groups)
    # Whole columns can be checked and converted at once, which is several times faster than cell by cell.
    if isinstance(rows, ByColumn):
        batches = rows.picked(columns)
    else:
        batches = ([[row.get(column) for row in group] for column in columns] for group in groups)
    return _csv(batches, columns, separator) if format == "csv" else _table(batches, columns)


def cell_text(value: object) -> str:
    """A value as a table or a page shows it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple):
        return "; ".join(map(cell_text, value))
    return str(value)


def plain_line(text: str) -> str:
    """Text that cannot break a line or command a terminal."""
    return _CONTROLS.sub(" ", text)


def _texts(values: list[Any], types: set[type]) -> list[str]:
    if types <= _NUMBERS:
        return _json.encode(values)[1:-1].decode().replace("null", "").split(",")
    if types <= {str, NoneType}:
        return [value or "" for value in values]
    return list(map(cell_text, values))


def _csv(batches: Iterable[list[list[Any]]], columns: Sequence[str], separator: str) -> Iterator[str]:
    """RFC 4180. The `csv` module would look at every character, and take a fifth of a large report's time."""
    for batch in chain([[[column] for column in columns]], batches):
        lines = zip(*map(_csv_cells, batch), strict=True)
        yield "".join([(separator.join(line) or '""') + "\r\n" for line in lines])


def _csv_cells(values: list[Any]) -> list[str]:
    if len(values) > 1 and values[0] == values[-1] and values.count(values[0]) == len(values):
        return _csv_cells(values[:1]) * len(values)  # In a report, many columns hold one value for long stretches.
    types = set(map(type, values))
    texts = _texts(values, types)
    if types <= _NUMBERS:
        return texts
    together = "\0" + "\0".join(texts)
    if _FORMULA.search(together):  # A spreadsheet takes it for text if an apostrophe comes first.
        texts = [f"'{text}" if _FORMULA.match(f"\0{text}") else text for text in texts]
    if _NEEDS_QUOTES.search(together):
        texts = ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts]
    return texts


def _table(batches: Iterable[list[list[Any]]], columns: Sequence[str]) -> Iterator[str]:
    """The first batch sets the widths and the alignment. No rows give no header."""
    widths: list[int] = []
    numeric: list[bool] = []
    for values in batches:
        cells = [_texts(column, set(map(type, column))) for column in values]
        if not widths:
            cells = [[column, *texts] for column, texts in zip(columns, cells, strict=True)]
            widths = [max(cell_len(plain_line(text)) for text in texts) for texts in cells]
            numeric = [not {int, float}.isdisjoint(map(type, column)) for column in values]
        lines = zip(*map(_padded, cells, widths, numeric), strict=True)
        yield "".join(["  ".join(line).rstrip() + "\n" for line in lines])


def _padded(texts: list[str], width: int, to_the_right: bool) -> list[str]:
    pad = str.rjust if to_the_right else str.ljust
    together = "".join(texts)
    if together.isascii() and together.isprintable():
        return list(map(pad, texts, repeat(width)))
    return [pad(text, width + len(text) - cell_len(text)) for text in map(plain_line, texts)]
