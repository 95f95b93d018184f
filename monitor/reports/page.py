"""A report as one printable page that needs no other file."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from html import escape

from monitor.base.instants import local
from monitor.reports.report import Report
from monitor.reports.wording import length
from monitor.sheets.tabular import Row, cell_text

_INSTANT = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.\d+)?([+-]\d\d:\d\d)")
_HEADINGS = {
    "ad_id": "Ad-ID",
    "isrc": "ISRC",
    "share_of_seconds": "Share of time",
    "stream": "Station",
    "aired_reference": "Aired",
    "coverage": "Heard",
    "order_line": "Order",
    "window_start": "Ordered from",
    "window_end": "Ordered to",
}
_NAMES = frozenset({"stream", "reference", "aired_reference", "order_line", "ad_id"})
_LONGEST_UNBROKEN_NAME = 23


def printable_page(report: Report) -> Iterator[str]:
    """The page in pieces. It may go to a customer, so it holds the report's statement but not its advice."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Slow to import, and only this format needs it.

    environment = Environment(
        loader=PackageLoader("monitor.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    columns = report.printed_columns or report.brief_columns
    headings = [_heading(name) for name in columns]
    rows = ("".join([_cell(name, row.get(name)) for name in columns]) for row in map(_as_measured, report.rows))
    stream = environment.get_template("report.html").stream(
        report=report, headings=headings, rows=rows, made=local(time.time(), None)
    )
    stream.enable_buffering(2000)
    return stream


def _heading(column: str) -> str:
    words = re.sub(r"_seconds$", " time", column).replace("_", " ")
    return _HEADINGS.get(column) or words[:1].upper() + words[1:]


def _as_measured(row: Row) -> Row:
    """Nothing measured how much of a play was heard, if it was entered by ear."""
    return {**row, "coverage": None} if row.get("manual") else row


def _cell(column: str, value: object) -> str:
    """A cell's markup. In the template it would cost five times as much."""
    if value is None:
        return "<td></td>"
    if isinstance(value, str):
        return _text_cell(column, value)
    if isinstance(value, bool) and column == "clip":
        return "<td>held</td>" if value else "<td></td>"
    if type(value) is int or type(value) is float:
        if column in ("share", "share_of_seconds"):
            return f"<td>{value:.1%}</td>"
        if column == "coverage":
            return f"<td>{round(value * 100)}%</td>"
        if column.endswith("_seconds"):
            return f"<td>{length(value)}</td>"
        return f"<td>{round(value, 1) if column == 'seconds' else value}</td>"
    return f"<td>{escape(cell_text(value))}</td>"


@lru_cache(maxsize=1024)
def _text_cell(column: str, value: str) -> str:
    text = escape(value)
    if instant := _INSTANT.fullmatch(text):
        return f'<td><time datetime="{text}">{instant[1]} {instant[2]} <small>{instant[3]}</small></time></td>'
    if column in ("result", "category"):
        return f'<td class="verdict {text}">{text.replace("_", " ")}</td>'
    if (column, value) == ("type", "dead_air"):
        return "<td>dead air</td>"
    if column == "clip" and value.startswith("clips/"):
        return f'<td><a href="{text}">listen</a></td>'
    if column in _NAMES and len(value) <= _LONGEST_UNBROKEN_NAME:
        return f'<td class="name">{text}</td>'
    return f"<td>{text}</td>"
