"""Rows of cells, from the worksheets of an xlsx, xls or ods workbook."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from monitor.sheets.grids import Grid, check_size
from store.errors import AirtallyError

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ODS_CONTENT = "content.xml"

_Merge = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last of some merged cells, each as a row and a column counted from 0."""


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _COMPOUND_FILE))


def worksheets(content: bytes) -> Iterator[tuple[str, Grid | None]]:
    """Each worksheet's name, and its rows unless it is hidden."""
    with _reading():
        ods_merges = None
        if content.startswith(_ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            check_size(sum(member.file_size for member in archive.infolist()))
            if _ODS_CONTENT in archive.namelist():
                ods_merges = _ods_merges(archive.read(_ODS_CONTENT))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for worksheet in workbook.sheets_metadata:
        if worksheet.typ == SheetTypeEnum.WorkSheet:
            visible = worksheet.visible == SheetVisibleEnum.Visible
            yield worksheet.name, _rows(workbook, worksheet.name, ods_merges) if visible else None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise AirtallyError("the workbook has a password: save it without one") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, expat.ExpatError, RuntimeError, ValueError) as error:
        raise AirtallyError(f"it cannot be read as an xlsx, xls or ods workbook: {error}") from error


def _rows(workbook: CalamineWorkbook, name: str, ods_merges: dict[str, list[_Merge]] | None) -> Grid:
    """A cell that is merged down over several rows holds its value in each of them, as a reader sees it."""
    with _reading():
        worksheet = workbook.get_sheet_by_name(name, load_merged_cells=ods_merges is None)
        first_column = worksheet.start[1] if worksheet.start else 0
        merged_from: dict[int, list[tuple[int, int]]] = defaultdict(list)
        merges: list[_Merge] = worksheet.merged_cell_ranges if ods_merges is None else ods_merges[name]
        for (top, left), (bottom, _) in merges:
            merged_from[top].append((left - first_column, bottom))
        carried: dict[int, tuple[str, int]] = {}
        rows: Iterator[Sequence[object]] = worksheet.iter_rows(preserve_errors=True)
        for row, values in enumerate(rows):
            cells = [value if isinstance(value, str) else _text(value) for value in values]
            if any(cells):  # Rows that hold nothing of their own only make a merged row taller.
                for column, (text, bottom) in carried.items():
                    if row <= bottom:
                        cells[column] = text
            for column, bottom in merged_from.get(row, ()):
                if 0 <= column < len(cells):
                    carried[column] = cells[column], bottom
            yield row + 1, cells


def _ods_merges(content: bytes) -> dict[str, list[_Merge]]:
    """The cells that are merged over rows, by worksheet. calamine gives them for Excel's formats alone."""
    merges: dict[str, list[_Merge]] = defaultdict(list)
    worksheet, row, next_row, column = "", 0, 0, 0

    def start(element: str, attributes: dict[str, str]) -> None:
        nonlocal worksheet, row, next_row, column
        if element == "table:table":
            worksheet, next_row = attributes.get("table:name", ""), 0
        elif element == "table:table-row":
            row, column = next_row, 0
            next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif element in ("table:table-cell", "table:covered-table-cell"):
            if (rows := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                merges[worksheet].append(((row, column), (row + rows - 1, column)))
            column += int(attributes.get("table:number-columns-repeated", 1))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(content, True)
    return merges


def _text(value: object) -> str:
    match value:
        case CellError():
            return value.value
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
