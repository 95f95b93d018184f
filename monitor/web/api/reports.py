"""The reports, in the command line's formats and as one JSON document."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from aiohttp import web
from msgspec import Meta, Struct

from monitor.base.text import checked_encoding
from monitor.config import Config
from monitor.config.reports import dayparts_of
from monitor.reports import CUSTOMERS_KINDS, Options
from monitor.reports.dates import DateOrder
from monitor.reports.report import By
from monitor.runtime.status import DaemonSnapshot
from monitor.web import tasks
from monitor.web.backend import Backend
from monitor.web.downloads import MEDIA_TYPES, download
from monitor.web.file_names import disposition, listing_name
from monitor.web.filters import Columns, Filters, column_names
from monitor.web.problems import Problem
from monitor.web.routing import Routes
from monitor.web.tasks import ReportFormat
from monitor.web.uploads import Filename, Upload
from monitor.web.visitor import Visitor

routes = Routes()

SUMMARIES = {
    "airplay": "Plays and seconds for each reference and stream.",
    "proof": "Each airing of an advertiser's or a campaign's spots.",
    "reconcile": "A schedule of orders against what was on the air.",
    "cue-sheet": "The music of a stretch of time, in order.",
    "uptime": "Monitored time, outages and dead air for each stream.",
    "content": "Music, speech and the rest of each stream's air, and how much of it is unidentified.",
    "relays": "The stretches in which two streams carried one programme.",
    "changes": "The plays of closed days that were found, amended or withdrawn since.",
}

_USUAL = Options()


class ReportData(Struct):
    title: str
    columns: list[str]
    items: list[dict[str, Any]]
    statement: Annotated[list[str], Meta(description="What was counted, and the time that was not monitored.")]


class EvidenceHeld(Struct):
    holds: Annotated[int, Meta(description="How many holds cover the air of the missed orders.")]


class ReportKind(Struct):
    kind: str
    summary: str


class ReportKinds(Struct):
    items: list[ReportKind]


class BundleQuery(Filters, frozen=True, kw_only=True):
    columns: Columns = ""


class CommonQuery(BundleQuery, frozen=True, kw_only=True):
    format: Annotated[ReportFormat, Meta(description="`html` is a printable page.")] = "json"
    group: Annotated[
        tuple[str, ...], Meta(description="Fields or tags, which make airplay a chart. Other reports take only tags.")
    ] = ()
    layout: Annotated[str, Meta(description="The name of a `[[layout]]` in the config.")] = ""

    def common_options(self, config: Config) -> Options:
        return Options(
            filter=self.filter(),
            columns=column_names(self.columns),
            group=column_names(",".join(self.group)),
            layout=config.layout(self.layout) if self.layout else None,
            dayparts=dayparts_of(config.dayparts),
        )


class ReportQuery(CommonQuery, frozen=True, kw_only=True):
    by: (
        Annotated[By, Meta(description="By default `day` for airplay without `group`, and otherwise `total`.")] | None
    ) = None
    min_seconds: Annotated[float, Meta(ge=0, le=86400, description="Shorter music is totalled apart.")] = (
        _USUAL.min_seconds
    )
    detail: Annotated[bool, Meta(description="For uptime and content: a row for each stretch of time.")] = False
    top: Annotated[int, Meta(ge=1, description="The most rows of a chart for each period.")] | None = None

    def options(self, config: Config) -> Options:
        common = self.common_options(config)
        return replace(common, by=self.by, min_seconds=self.min_seconds, detail=self.detail, top=self.top)


class ReconcileQuery(CommonQuery, frozen=True, kw_only=True):
    filename: Filename = ""
    encoding: Annotated[str, Meta(description="Of a schedule in CSV. By default the likeliest.")] = ""
    date_order: Annotated[DateOrder, Meta(description="How to read a date such as 03/04/2026.")] | None = None
    tolerance: Annotated[
        float, Meta(ge=0, le=1440, description="Minutes that a spot may be from a time that has no window.")
    ] = _USUAL.tolerance_minutes

    def options(self, config: Config, schedule: Path) -> Options:
        return replace(
            self.common_options(config),
            schedule=schedule,
            encoding=checked_encoding(self.encoding) if self.encoding else None,
            date_order=self.date_order,
            tolerance_minutes=self.tolerance,
        )


_FORMS = {200: (ReportData, *(media for format, media in MEDIA_TYPES.items() if format != "json"))}


@routes("GET", "/api/v1/reports", role="customer")
async def list_reports(visitor: Visitor) -> ReportKinds:
    """List the kinds of report that the token can ask for."""
    return ReportKinds([ReportKind(*kind) for kind in summaries_for(visitor).items()])


@routes(
    "POST", "/api/v1/reports/reconcile", role="viewer", answers=_FORMS, upload="The schedule, as CSV, xlsx, xls or ods."
)
async def reconcile(
    request: web.Request, backend: Backend, upload: Upload, live: DaemonSnapshot, query: ReconcileQuery
) -> web.StreamResponse:
    """Compare a schedule of orders with the air.

    The schedule is not stored.
    """
    return await _send(
        request, backend, "reconcile", query.options(live.config, upload.path), query, Path(upload.name).stem
    )


@routes("POST", "/api/v1/reports/reconcile/hold", role="operator", upload="The schedule, as CSV, xlsx, xls or ods.")
async def hold_missed_orders(
    backend: Backend, author: str, upload: Upload, live: DaemonSnapshot, query: ReconcileQuery
) -> EvidenceHeld:
    """Keep the air in the windows of a schedule's missed orders past its expiry, as evidence."""
    job = partial(tasks.hold_missed_orders, backend.data_dir, query.options(live.config, upload.path), author)
    return EvidenceHeld(await backend.jobs.run(job))


@routes("GET", "/api/v1/reports/proof/bundle", role="customer", answers={200: "application/zip"}, errors=(422,))
async def get_proof_bundle(backend: Backend, visitor: Visitor, query: BundleQuery) -> web.StreamResponse:
    """Download proof of play for a customer: the page, a clip of each airing, and their checksums.

    It needs an `advertiser`, a `campaign` or a `reference`, and is refused if that fits the spots of two advertisers.
    An advertiser's own token needs no filter.
    """
    filter = query.filter()
    if not (filter.advertisers or filter.campaigns or filter.references or visitor.scope.advertisers):
        raise Problem(400, "a bundle is for one customer: give an advertiser, a campaign or a reference")
    options = Options(filter=filter, columns=column_names(query.columns))
    path = await backend.scratch.file(object(), partial(tasks.bundle_proof, backend.data, options))
    name = f"{listing_name('proof', query)}.zip"
    return web.FileResponse(path, headers={"Content-Disposition": disposition("attachment", name)})


@routes("GET", "/api/v1/reports/{report}", role="customer", answers=_FORMS, errors=(405,))
async def get_report(
    request: web.Request,
    backend: Backend,
    report: Literal["airplay", "proof", "cue-sheet", "uptime", "content", "relays", "changes"],
    live: DaemonSnapshot,
    query: ReportQuery,
) -> web.StreamResponse:
    """Make a report.

    Only final plays count. Days are those of each stream's zone. `csv` and `jsonl` hold the rows alone, and the
    other formats also the statement of what was counted.
    """
    if known_report(report) == "reconcile":
        raise Problem(405, "reconcile needs a schedule: send it with POST", {"Allow": "POST"})
    return await _send(request, backend, report, query.options(live.config), query)


def summaries_for(visitor: Visitor) -> dict[str, str]:
    return {kind: summary for kind, summary in SUMMARIES.items() if not visitor.scope or kind in CUSTOMERS_KINDS}


def known_report(kind: str) -> str:
    if kind not in SUMMARIES:
        raise Problem(404, f"there is no report {kind!r}: there are {', '.join(SUMMARIES)}")
    return kind


async def _send(
    request: web.Request, backend: Backend, kind: str, options: Options, query: CommonQuery, source: str = ""
) -> web.StreamResponse:
    job = partial(tasks.export_report, backend.data, kind, options, query.format)
    return await download(request, backend, job, listing_name(kind, query, source), query.format)
