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

BYTE_ORDER_MARK = "\ufeff"
"""Excel reads a CSV file as UTF-8 only if it starts with this."""

_BATCH_ROWS = 500
_NUMBERS = frozenset({int, float, NoneType})
_FORMULA = re.compile(r"\0(?:[\t\r]|\s*[=+\-@])")
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
"""Spreadsheets in many countries also split at semicolons and tabs, which could lay a formula bare."""
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_json = msgspec.json.Encoder()


def render(rows: Iterable[Row], columns: Sequence[str], format: Format) -> Iterator[str]:
    """The text in pieces of whole lines, in constant memory. JSON Lines hold whole rows, the others `columns`."""
    remaining = iter(rows)
    batches = iter(lambda: list(islice(remaining, _BATCH_ROWS)), [])
    if format == "jsonl":
        return (_json.encode_lines(batch).decode() for batch in batches)
    return _csv(batches, columns) if format == "csv" else _table(batches, columns)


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


def _by_column(batch: list[Row], columns: Sequence[str]) -> list[list[Any]]:
    """Whole columns can be checked and converted at once, which is several times faster than cell by cell."""
    return [[row.get(column) for row in batch] for column in columns]


def _texts(values: list[Any], types: set[type]) -> list[str]:
    if types <= _NUMBERS:
        return _json.encode(values)[1:-1].decode().replace("null", "").split(",")
    if types <= {str, NoneType}:
        return [value or "" for value in values]
    return list(map(cell_text, values))


def _csv(batches: Iterable[list[Row]], columns: Sequence[str]) -> Iterator[str]:
    """RFC 4180. The `csv` module would look at every character, and take a fifth of a large report's time."""
    header: list[Row] = [{column: column for column in columns}]
    for batch in chain([header], batches):
        lines = zip(*map(_csv_cells, _by_column(batch, columns)), strict=True)
        yield "".join([(",".join(line) or '""') + "\r\n" for line in lines])


def _csv_cells(values: list[Any]) -> list[str]:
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


def _table(batches: Iterable[list[Row]], columns: Sequence[str]) -> Iterator[str]:
    """The first batch sets the widths and the alignment. No rows give no header."""
    widths: list[int] = []
    numeric: list[bool] = []
    for batch in batches:
        values = _by_column(batch, columns)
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
