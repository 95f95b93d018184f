"""The reports that people bill from. The command line, the API and the dashboard all call `make_report`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from monitor.queries.columns import projected, resolve_columns
from monitor.queries.fields import resolved
from monitor.reports.airplay import airplay
from monitor.reports.changes import changes
from monitor.reports.content import content
from monitor.reports.grouping import listed_by_group
from monitor.reports.layout import laid_out
from monitor.reports.listings import cue_sheet, proof
from monitor.reports.page import printable_page
from monitor.reports.reconcile import reconcile
from monitor.reports.relays import relays
from monitor.reports.report import Options, Report, Request
from monitor.reports.uptime import uptime
from store.errors import UsageError
from store.journal import Journal
from store.journal.scope import OutOfScopeError

__all__ = ["CUSTOMERS_KINDS", "KINDS", "Options", "Report", "make_report", "printable_page"]

_MAKERS: dict[str, Callable[[Request], Report]] = {
    "airplay": airplay,
    "proof": proof,
    "reconcile": reconcile,
    "cue-sheet": cue_sheet,
    "uptime": uptime,
    "content": content,
    "relays": relays,
    "changes": changes,
}
KINDS = tuple(_MAKERS)
CUSTOMERS_KINDS = ("airplay", "proof", "cue-sheet", "uptime", "changes")
"""The only reports that are made within a scope. `reconcile` is none, since a play outside it can serve an order."""


def make_report(data_dir: Path, journal: Journal, kind: str, options: Options) -> Report:
    """Bad options and a bad schedule are raised here, before any row is made."""
    if kind not in _MAKERS:
        raise UsageError(f"there is no report {kind!r}: there are {', '.join(KINDS)}")
    if journal.scope and kind not in CUSTOMERS_KINDS:
        raise OutOfScopeError
    view = journal if options.filter.include_changes else journal.as_closed()
    if options.top and kind != "airplay":
        raise UsageError(f"top is for airplay, not {kind}")
    request = Request(data_dir, view, replace(options, filter=resolved(journal, options.filter)))
    report = _MAKERS[kind](request)
    sums_its_groups = kind == "airplay" or (kind in ("uptime", "content") and not options.detail)
    if options.group and not sums_its_groups:
        report = listed_by_group(request, report)
    if options.layout:
        return laid_out(journal, report, options.layout)
    if columns := resolve_columns(journal, options.columns, [*report.columns, *report.further_columns]):
        return replace(
            report,
            columns=columns,
            brief_columns=columns,
            printed_columns=(),
            rows=projected(report.rows, columns, journal.streams.tags()),
        )
    return report
