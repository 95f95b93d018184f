"""The catalogue, and a page for each reference with its airings by day and station."""

import time
from collections import Counter
from datetime import date, timedelta

from aiohttp import web

from monitor.base.instants import day_of
from monitor.catalogue.finding import AUDIO_SUFFIXES
from monitor.queries import Filter, Selection
from monitor.queries.references import References
from monitor.runtime.status import DaemonSnapshot
from monitor.web.api.references import ReferenceQuery
from monitor.web.filters import day_named
from monitor.web.forms import FilterForm, Parameters
from monitor.web.pages.plays import PAGE_ROWS
from monitor.web.rendering import page
from monitor.web.routing import Input, Routes
from store.index.records import STANDARD_METADATA
from store.journal import Journal
from store.journal.valid_days import VALID_DAY_FIELDS

routes = Routes()

_DAYS = 14


class AiringsQuery(Input, frozen=True, kw_only=True):
    to: str | None = None


@routes("GET", "/catalogue", role="customer")
def show_catalogue(
    references: References, live: DaemonSnapshot, query: ReferenceQuery, parameters: Parameters
) -> web.Response:
    found = references.page(query.search, query.kind, query.cursor, PAGE_ROWS + 1)
    return page(
        "catalogue.html",
        query=query,
        filters=FilterForm(parameters).filters,
        references=found.references[:PAGE_ROWS],
        more=len(found.references) > PAGE_ROWS,
        total=found.total,
        max_upload_mb=live.config.http.max_upload_mb,
        audio_suffixes=sorted(AUDIO_SUFFIXES),
    )


@routes("GET", "/catalogue/{id}", role="customer")
def show_reference(references: References, journal: Journal, id: str, query: AiringsQuery) -> web.Response:
    reference = references.get(id)
    selection = Selection(journal, Filter(references=(id,), present_recordings=True))
    today = max(day_of(time.time(), zone) for zone in {*selection.zones.values()} or [None])
    last = day_named(query.to) if query.to else today
    days = [last - timedelta(days=back) for back in reversed(range(_DAYS))]
    counts = selection.daily_counts(days)
    by_day: Counter[date] = Counter()
    by_stream: Counter[str] = Counter()
    for (day, stream), count in counts.items():
        by_day[day] += count
        by_stream[stream] += count
    return page(
        "reference.html",
        reference=reference,
        fields=dict.fromkeys([*STANDARD_METADATA, *(VALID_DAY_FIELDS if reference.kind == "spot" else ())], "")
        | reference.metadata,
        days=days,
        earlier=last - timedelta(days=_DAYS),
        later=last + timedelta(days=_DAYS) if last < today else None,
        cautions=selection.cautions() if counts else [],
        counts=counts,
        by_day=by_day,
        by_stream=by_stream,
    )
