"""From a file to grids of text: one for each way in which the file could be meant."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from store.errors import AirtallyError

MAX_BYTES = 256 << 20
MAX_ROWS = 1_048_576  # As many as a spreadsheet holds.
MAX_COLUMNS = 1000

Grid = Iterator[tuple[int, list[str]]]
"""Rows of cells, each with the number of the line on which it starts."""


def grids(path: Path) -> Iterator[Grid]:
    """Each worksheet of a workbook, or a text file under each separator."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    _check_size(len(content))
    if content.startswith(b"PK\x03\x04"):
        yield from _worksheets(content)
        return
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise AirtallyError(f'line {line} is not UTF-8 text: save the sheet as "CSV UTF-8" or xlsx') from None
    if "\0" in text:
        raise AirtallyError('it holds NUL characters, so it is not plain text: save the sheet as "CSV UTF-8" or xlsx')
    for separator in ",;\t|":
        yield _separated(text, separator)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise AirtallyError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")


def _separated(text: str, separator: str) -> Grid:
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


def _worksheets(content: bytes) -> Iterator[Grid]:
    import openpyxl  # Slow to import.

    def rows(worksheet: Any) -> Grid:
        worksheet.reset_dimensions()  # Some programs state a smaller size than they wrote.
        try:
            for line, values in enumerate(worksheet.iter_rows(values_only=True), 1):
                yield line, [_text(value) for value in values]
        except Exception as error:
            raise AirtallyError(f"the workbook is damaged: {error}") from error

    try:
        _check_size(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, not values.
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except AirtallyError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise AirtallyError(f"it is not an xlsx workbook: {error}") from error
    return (rows(worksheet) for worksheet in workbook.worksheets if worksheet.sheet_state == "visible")


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(value.total_seconds(), 60)
            return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:02g}"
        case float():
            return f"{value:.15g}"
    return str(value)
