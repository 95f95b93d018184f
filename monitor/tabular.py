"""Rows as text: an aligned table, JSON Lines, or CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, Literal, get_args

import msgspec
from rich.cells import cell_len

Format = Literal["table", "jsonl", "csv"]
FORMATS: tuple[Format, ...] = get_args(Format)
Row = Mapping[str, Any]

BYTE_ORDER_MARK = "\ufeff"
"""Excel reads a CSV file as UTF-8 only if it starts with this."""

_BATCH_ROWS = 1000
_FORMULA_STARTS = frozenset("=+-@\t\r")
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


def _csv_cell(value: object) -> str:
    text = cell_text(value)
    return f"'{text}" if text[:1] in _FORMULA_STARTS else text


def _csv(batches: Iterable[list[Row]], columns: Sequence[str]) -> Iterator[str]:
    as_they_are = {int, float, type(None)}
    header: list[Row] = [{column: column for column in columns}]
    for batch in chain([header], batches):
        text = io.StringIO()
        csv.writer(text).writerows(
            [
                value
                if type(value) in as_they_are or (type(value) is str and value[:1] not in _FORMULA_STARTS)
                else _csv_cell(value)
                for value in map(row.get, columns)
            ]
            for row in batch
        )
        yield text.getvalue()


def _table(batches: Iterable[list[Row]], columns: Sequence[str]) -> Iterator[str]:
    """The first batch sets the widths and the alignment. No rows give no header."""
    widths: list[int] = []
    numeric: list[bool] = []
    for batch in batches:
        lines = [[plain_line(cell_text(row.get(column))) for column in columns] for row in batch]
        if not widths:
            lines.insert(0, [plain_line(column) for column in columns])
            widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]
            numeric = [any(type(row.get(column)) in (int, float) for row in batch) for column in columns]
        yield "".join("  ".join(map(_padded, line, widths, numeric)).rstrip() + "\n" for line in lines)


def _padded(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - (len(text) if text.isascii() else cell_len(text)))
    return padding + text if to_the_right else text + padding
