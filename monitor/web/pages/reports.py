"""A page for each report. It is sent at once, and then asks for the report's first rows."""

import time
from functools import partial

from aiohttp import web

from monitor.base.instants import day_of
from monitor.reports import Options
from monitor.web import tasks
from monitor.web.api.reports import SUMMARIES, ReconcileQuery, ReportQuery, known_report
from monitor.web.backend import Backend
from monitor.web.rendering import html_response, page
from monitor.web.routing import Routes, parameters_of
from monitor.web.uploads import Upload
from store.journal import Journal

routes = Routes()


@routes("GET", "/reports")
def show_first_report(journal: Journal, query: ReportQuery) -> web.Response:
    return show_report(journal, "airplay", query)


@routes("GET", "/reports/{report}/preview")
async def preview_report(backend: Backend, report: str, query: ReportQuery) -> web.Response:
    return await _preview(backend, known_report(report), query.options())


@routes("POST", "/reports/reconcile/preview", upload="The schedule.")
async def preview_reconciliation(backend: Backend, upload: Upload, query: ReconcileQuery) -> web.Response:
    return await _preview(backend, "reconcile", query.options(upload.path))


@routes("GET", "/reports/{report}")
def show_report(journal: Journal, report: str, query: ReportQuery) -> web.Response:
    zones, filters = journal.streams.zones(), parameters_of(query, without="format")
    if not filters and report != "reconcile":
        days = [day_of(time.time(), zone) for zone in {*zones.values()} or [None]]
        filters = {"from": min(days).isoformat(), "to": max(days).isoformat()}
    return page(
        "reports.html", kind=known_report(report), summaries=SUMMARIES, query=query, filters=filters, zones=zones
    )


async def _preview(backend: Backend, kind: str, options: Options) -> web.Response:
    return html_response(await backend.jobs.run(partial(tasks.preview_report, backend.data_dir, kind, options)))
