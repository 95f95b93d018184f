"""Giving a report the headings, the order and the time formats of a layout."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from monitor.config.reports import LayoutColumn, LayoutConfig
from monitor.queries.columns import projected, resolve_columns
from monitor.reports.report import Report
from monitor.sheets.tabular import Row
from store.errors import UsageError
from store.journal import Journal

_INSTANTS = ("start", "end", "alerted_at", "changed_at", "window_start", "window_end")
_UNITS_S = {"H": 3600, "M": 60, "S": 1}
_DIRECTIVE = re.compile("%(.)")


def laid_out(journal: Journal, report: Report, layout: LayoutConfig) -> Report:
    own, zone = [*report.columns, *report.further_columns], ZoneInfo(layout.timezone) if layout.timezone else None
    try:
        fields = {each.heading: resolve_columns(journal, [each.field], own)[0] for each in layout.columns if each.field}
        cells = {each.heading: _cell_maker(each, fields.get(each.heading, ""), zone) for each in layout.columns}
    except UsageError as error:
        raise UsageError(f"the layout {layout.name!r}: {error}") from None

    def rows() -> Iterator[Row]:
        for row in projected(report.rows, list(fields.values()), journal.streams.tags()):
            yield {heading: cell(row) for heading, cell in cells.items()}

    headings = tuple(cells)
    return replace(
        report, columns=headings, brief_columns=headings, printed_columns=(), separator=layout.separator, rows=rows()
    )


def _cell_maker(column: LayoutColumn, field: str, zone: ZoneInfo | None) -> Callable[[Row], object]:
    if not field:
        return lambda _: column.text
    written: Callable[..., str]
    if field in _INSTANTS:
        written = partial(_instant, column.format, zone)
    elif not column.format:
        return lambda row: row[field]
    elif field == "period":
        written = partial(_period, column.format)
    elif field.endswith("seconds") and set(_DIRECTIVE.findall(column.format)) <= _UNITS_S.keys():
        written = partial(_length, column.format)
    else:
        raise UsageError(f"{column.heading!r}: a format applies to a time, or with %H, %M and %S to a length")
    return lambda row: None if row[field] is None else written(row[field])


def _instant(format: str | None, zone: ZoneInfo | None, text: str) -> str:
    moment = datetime.fromisoformat(text)
    moment = moment.astimezone(zone) if zone else moment
    return moment.strftime(format) if format else moment.isoformat(timespec="milliseconds")


def _period(format: str, name: str) -> str:
    """A month is written as its first day is, and a daypart as its day and then its name."""
    moment, space, daypart = name.partition(" ")
    return (
        datetime.fromisoformat(f"{moment}-01" if moment.count("-") == 1 else moment).strftime(format) + space + daypart
    )


def _length(format: str, seconds: float) -> str:
    """It is rounded to the format's smallest unit, and its largest takes the rest, as in 75:30 for `%M:%S`."""
    units = [unit for unit in _UNITS_S if f"%{unit}" in format]
    smallest_s = _UNITS_S[units[-1]]
    rest, amounts = int(seconds / smallest_s + 0.5) * smallest_s, {}
    for unit in units:
        amounts[unit], rest = divmod(rest, _UNITS_S[unit])
    return _DIRECTIVE.sub(lambda found: f"{amounts[found[1]]:0{2 if len(units) > 1 else 1}}", format)
