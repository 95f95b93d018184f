"""A week's top songs, and advertisers' share of voice. The page is sent at once, and then asks for each picture."""

import time
from dataclasses import replace
from datetime import timedelta
from functools import partial

from aiohttp import web

from monitor.base.instants import day_of
from monitor.reports import Options
from monitor.web import tasks
from monitor.web.backend import Backend
from monitor.web.filters import Filters, day_named
from monitor.web.forms import FilterForm, Parameters
from monitor.web.problems import Problem
from monitor.web.rendering import html_response, page
from monitor.web.routing import Input, Routes
from store.index.records import Kind
from store.journal import Journal

routes = Routes()

_TOP = 20
_PICTURES: dict[str, tuple[Kind, str]] = {"songs": ("music", "reference"), "advertisers": ("spot", "advertiser")}


class ChartsQuery(Input, frozen=True, kw_only=True):
    week: str = ""
    """Its first day. By default, this week's Monday."""
    stream: str = ""
    where: str = ""


@routes("GET", "/charts", role="customer")
def show_charts(journal: Journal, query: ChartsQuery) -> web.Response:
    zones = journal.streams.zones()
    today = min(day_of(time.time(), zone) for zone in {*zones.values()} or [None])
    first = day_named(query.week) if query.week else today - timedelta(days=today.weekday())
    last = first + timedelta(days=6)
    return page(
        "charts.html",
        query=query,
        first=first,
        last=last,
        today=today,
        week=timedelta(days=7),
        zones=zones,
        tags=sorted(
            {f"tag:{name}={value}" for tags in journal.streams.tags().values() for name, value in tags.items()}
        ),
        filters={"from": first, "to": last, "stream": query.stream, "where": query.where},
    )


@routes("GET", "/charts/{picture}", role="customer")
async def draw_chart(backend: Backend, picture: str, parameters: Parameters, query: Filters) -> web.Response:
    if picture not in _PICTURES:
        raise Problem(404, f"there is no chart of {picture!r}")
    kind, field = _PICTURES[picture]
    options = Options(filter=replace(query.filter(), kind=kind), group=(field,), top=_TOP)
    return html_response(
        await backend.jobs.run(partial(tasks.draw_chart, backend.data, options, FilterForm(parameters).filters))
    )
