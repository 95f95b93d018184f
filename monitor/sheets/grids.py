"""Rows of cells, from text with separators, and the limits that hold for every kind of file."""

import csv
import io
from collections.abc import Iterator

from store.errors import AirtallyError

MAX_BYTES = 256 << 20
MAX_ROWS = 1_048_576  # As many as a spreadsheet holds.
MAX_COLUMNS = 1000
SEPARATORS = ",;\t|"

Grid = Iterator[tuple[int, list[str]]]
"""Rows of cells, each with the number of the line on which it starts."""


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise AirtallyError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")


def separated(text: str, separator: str) -> Grid:
    """The rows of a CSV file that has this separator."""
    lines = io.StringIO(text, newline="")
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from lines
        ended = True

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if ended:  # The reader ran out of text inside a cell, which has swallowed every later row.
                raise AirtallyError(f"line {line} opens a quotation mark that is never closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise AirtallyError(f"line {line}: {error}") from None
