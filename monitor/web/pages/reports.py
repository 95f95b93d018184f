"""A page for each report. It is sent at once, and then asks for the report's first rows."""

import time
from functools import partial
from urllib.parse import urlencode

from aiohttp import web

from monitor.base.instants import day_of
from monitor.reports import Options
from monitor.runtime.status import DaemonSnapshot
from monitor.web import tasks
from monitor.web.api.reports import ReconcileQuery, ReportQuery, known_report, summaries_for
from monitor.web.backend import Backend
from monitor.web.forms import FilterForm, Parameters
from monitor.web.rendering import html_response, page
from monitor.web.routing import Routes, parameter_names
from monitor.web.uploads import Upload
from monitor.web.visitor import Visitor
from store.journal import Journal
from store.journal.scope import OutOfScopeError

routes = Routes()

_IGNORED = {
    "airplay": ("detail",),
    "proof": ("kind", "by", "min_seconds", "detail"),
    "cue-sheet": ("kind", "by", "detail"),
    "relays": ("reference", "kind", "advertiser", "campaign", "search", "min_seconds", "by", "detail"),
    "uptime": ("reference", "kind", "advertiser", "campaign", "search", "min_seconds"),
    "content": ("reference", "kind", "advertiser", "campaign", "search", "min_seconds"),
}
"""The parameters that a report accepts, and that change nothing in it."""


@routes("GET", "/reports", role="customer")
def show_first_report(journal: Journal, live: DaemonSnapshot, visitor: Visitor, parameters: Parameters) -> web.Response:
    return show_report(journal, live, visitor, "airplay", parameters)


@routes("GET", "/reports/{report}/preview", role="customer")
async def preview_report(
    backend: Backend, visitor: Visitor, report: str, live: DaemonSnapshot, query: ReportQuery
) -> web.Response:
    return await _preview(backend, visitor, known_report(report), query.options(live.config))


@routes("POST", "/reports/reconcile/preview", role="viewer", upload="The schedule.")
async def preview_reconciliation(
    backend: Backend, visitor: Visitor, upload: Upload, live: DaemonSnapshot, query: ReconcileQuery
) -> web.Response:
    return await _preview(backend, visitor, "reconcile", query.options(live.config, upload.path))


@routes("GET", "/reports/{report}", role="customer")
def show_report(
    journal: Journal, live: DaemonSnapshot, visitor: Visitor, report: str, parameters: Parameters
) -> web.Response:
    """The filters are checked by the preview, so that a wrong one can be mended in the form."""
    kind, zones = known_report(report), journal.streams.zones()
    if kind not in (summaries := summaries_for(visitor)):
        raise OutOfScopeError
    shown = parameters
    if not parameters and kind not in ("reconcile", "changes"):
        days = [day_of(time.time(), zone) for zone in {*zones.values()} or [None]]
        shown = [("from", min(days).isoformat()), ("to", max(days).isoformat())]
    return page(
        "reports.html",
        kind=kind,
        summaries=summaries,
        form=FilterForm(shown, _unused_by(kind)),
        search=f"?{urlencode(parameters)}" if parameters else "",
        usual=Options(),
        zones=zones,
        tags=sorted({name for tags in journal.streams.tags().values() for name in tags}),
        layouts=[layout.name for layout in live.config.layouts],
    )


def _unused_by(kind: str) -> set[str]:
    """The parameters that only other reports heed."""
    own = parameter_names(ReconcileQuery if kind == "reconcile" else ReportQuery)
    others = {*parameter_names(ReconcileQuery), *parameter_names(ReportQuery)} - {*own}
    return {"format", *others, *_IGNORED.get(kind, ()), *(["top"] if kind != "airplay" else [])}


async def _preview(backend: Backend, visitor: Visitor, kind: str, options: Options) -> web.Response:
    return html_response(
        await backend.jobs.run(partial(tasks.preview_report, backend.data, kind, options, visitor.may("operator")))
    )
