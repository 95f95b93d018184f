"""A stream's day, hour by hour, in its own time zone."""

import time
from datetime import timedelta
from math import inf
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from monitor.added_streams.listing import settings_of
from monitor.base.instants import day_of, instant_of, local
from monitor.queries import Filter
from monitor.queries.content import content_seconds, stretches_within
from monitor.queries.timeline import clipped, seconds_of, timeline
from monitor.runtime.status import DaemonSnapshot
from monitor.web import recorded
from monitor.web.api.streams import known_zone
from monitor.web.filters import day_named, time_of
from monitor.web.on_air import plays_on_air
from monitor.web.rendering import page
from monitor.web.routing import Input, Routes
from store.journal import Journal

routes = Routes()

_HOUR_S = 3600
_TROUBLES_A_PAGE = 50


class DayQuery(Input, frozen=True, kw_only=True):
    date: str | None = None
    listen: str | None = None
    minutes: Annotated[int, Meta(ge=1, le=180)] = 5
    before: float = inf
    """The list of outages and silences goes on with those that began before this instant."""


@routes("GET", "/streams/{name}", role="customer")
def show_day(journal: Journal, live: DaemonSnapshot, name: str, query: DayQuery) -> web.Response:
    zone, now = known_zone(journal, name), time.time()
    today = day_of(now, zone)
    listen = instant_of(time_of(query.listen), zone) if query.listen else None
    day = day_named(query.date) if query.date else day_of(listen or now, zone)
    window = Filter(start=day, end=day).window(zone)
    status = live.streams.get(name)
    settings = None if journal.scope else settings_of(journal, live.config.streams, name)
    on_air = plays_on_air(journal, [status] if status else []).get(name, ())
    stretches = timeline(journal, name, window.start, window.end, on_air)
    troubles = sorted((s for s in stretches if s.content in ("outage", "silence")), key=lambda s: -s.start)
    skipped = sum(trouble.start >= query.before for trouble in troubles)
    hours = range(round(window.start), round(window.end), _HOUR_S)
    return page(
        "day.html",
        name=name,
        status=status,
        window=window,
        source=settings and (settings.url or settings.local_source),
        zone=zone,
        zone_name=str(zone) if zone else local(window.start, zone).tzname(),
        day=day,
        today=today,
        one_day=timedelta(days=1),
        minutes=query.minutes,
        listen=listen,
        clip=recorded.clip_of(live.air, name, listen, listen + 60 * query.minutes) if listen else None,
        hours={start: clipped(stretches, start, start + _HOUR_S) for start in hours},
        sounds={start: stretches_within(journal, name, start, start + _HOUR_S) for start in hours},
        sound_seconds=content_seconds(journal, name, *window),
        seconds=seconds_of(stretches),
        plays=[s.play for s in stretches if s.play and s.play.start in window],
        troubles=troubles[skipped : skipped + _TROUBLES_A_PAGE],
        troubles_skipped=skipped,
        troubles_total=len(troubles),
    )
