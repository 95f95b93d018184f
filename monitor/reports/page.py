"""A report as one printable page that needs no other file."""

import re
import time
from collections.abc import Iterator

from monitor.instants import local
from monitor.reports.report import Report
from monitor.tabular import cell_text

_INSTANT = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.\d+)?([+-]\d\d:\d\d)")
_HEADINGS = {"ad_id": "Ad-ID", "isrc": "ISRC", "stream": "Station", "aired_reference": "Aired", "coverage": "Heard"}


def printable_page(report: Report) -> Iterator[str]:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Slow to import, and only this format needs it.

    environment = Environment(
        loader=PackageLoader("monitor.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=cell_text, instant=lambda value: _INSTANT.fullmatch(str(value)))
    headings = [_HEADINGS.get(name) or name[:1].upper() + name[1:].replace("_", " ") for name in report.brief_columns]
    stream = environment.get_template("report.html").stream(
        report=report, headings=headings, made=local(time.time(), None)
    )
    stream.enable_buffering(2000)
    return stream
