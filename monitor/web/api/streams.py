"""Each stream's state, what it is playing, and its outages."""

import time
from collections.abc import Sequence
from math import inf
from typing import Annotated

from msgspec import Meta, Struct

from monitor.base.instants import rfc3339
from monitor.ledger.play_data import PlayData, play_data
from monitor.queries.timeline import outages
from monitor.runtime.status import DaemonSnapshot, StreamState, StreamStatus
from monitor.web.filters import IntervalQuery
from monitor.web.on_air import plays_on_air, state_since
from monitor.web.problems import Problem
from monitor.web.routing import Cursor, Input, Instant, Limit, Routes
from store.journal import Journal
from store.journal.records import Impairment
from store.journal.streams import Zone

routes = Routes()

_HOUR_S = 3600


class OutageData(Struct):
    """Time that was not monitored."""

    start: Instant
    end: Instant
    seconds: float
    cause: str
    ongoing: Annotated[bool, Meta(description="Whether it still lasts. Then `end` is only the present.")]


class StreamData(Struct):
    """A stream that is monitored, as it is now."""

    name: str
    timezone: Annotated[str | None, Meta(description="Null is the machine's.")]
    tags: dict[str, str]
    state: Annotated[StreamState, Meta(description="`silent` is dead air.")]
    since: Annotated[Instant, Meta(description="When the state began. Without audio, when it was last heard.")]
    cause: Annotated[str | None, Meta(description="Why it is not up.")]
    level_db: Annotated[float | None, Meta(description="Against full scale.")]
    lag_s: Annotated[float | None, Meta(description="How far recognition is behind the audio that has arrived.")]
    reconnections: Annotated[int, Meta(description="Since the daemon started.")]
    title: Annotated[str | None, Meta(description="What the station itself says is playing.")]
    node: Annotated[str | None, Meta(description="In a cluster, the node that listens to it.")]
    now_playing: Annotated[
        list[PlayData], Meta(description="Its open plays, and interrupted ones that are heard again.")
    ]
    outages: Annotated[list[OutageData], Meta(description="Those of the last hour.")]
    impairments: Annotated[list[Impairment], Meta(description="What was wrong with its sound when it was last heard.")]


class StreamPage(Struct):
    items: list[StreamData]
    next_cursor: str | None


class Outages(Struct):
    items: list[OutageData]


class StreamQuery(Input, frozen=True, kw_only=True):
    state: StreamState | None = None
    limit: Limit = 1000
    cursor: Cursor = ""


@routes("GET", "/api/v1/streams", role="customer")
def list_streams(journal: Journal, live: DaemonSnapshot, query: StreamQuery) -> StreamPage:
    """List the streams, in the order of their names.

    Paused streams are left out.
    """
    names = sorted(s.name for s in live.streams.values() if s.name > query.cursor and query.state in (None, s.state))
    items = _data(journal, [live.streams[name] for name in names[: query.limit]])
    return StreamPage(items, items[-1].name if len(names) > query.limit else None)


@routes("GET", "/api/v1/streams/{name}/outages", role="customer")
def list_outages(journal: Journal, name: str, query: IntervalQuery) -> Outages:
    """List a stream's outages, clipped to a stretch of time.

    That ends now unless `to` is given, and is a day long unless `from` is given.
    """
    zone = known_zone(journal, name)
    window = query.span().window(zone)
    start = window.start if query.start else min(window.end, time.time()) - 24 * _HOUR_S
    return Outages(_outages(journal, name, zone, start, window.end))


@routes("GET", "/api/v1/streams/{name}", role="customer")
def get_stream(journal: Journal, live: DaemonSnapshot, name: str) -> StreamData:
    """Get one stream."""
    if name not in live.streams:
        raise Problem(404, f"no stream named {name!r} is monitored")
    return _data(journal, [live.streams[name]])[0]


def known_zone(journal: Journal, name: str) -> Zone:
    """The zone of a stream that is monitored, or once was."""
    zones = journal.streams.zones()
    if name not in zones:
        raise Problem(404, f"no stream is named {name!r}")
    return zones[name]


def _data(journal: Journal, statuses: Sequence[StreamStatus]) -> list[StreamData]:
    zones, playing, now = journal.streams.zones(), plays_on_air(journal, statuses), time.time()
    tags = journal.streams.tags()
    impaired = journal.impairments.lasting()
    return [
        StreamData(
            name=status.name,
            timezone=str(zone) if zone else None,
            tags=tags.get(status.name, {}),
            state=status.state,
            since=rfc3339(state_since(journal, status), zone),
            cause=status.cause,
            level_db=status.level_db and round(status.level_db, 1),
            lag_s=status.lag_s and round(status.lag_s, 3),
            reconnections=status.reconnections,
            title=status.title,
            node=status.node,
            now_playing=[play_data(play, zone) for play in playing.get(status.name, ())],
            outages=_outages(journal, status.name, zone, now - _HOUR_S, inf),
            impairments=[each.impairment for each in impaired.get(status.name, ())],
        )
        for status in statuses
        for zone in [zones.get(status.name)]
    ]


def _outages(journal: Journal, name: str, zone: Zone, start: float, end: float) -> list[OutageData]:
    return [
        OutageData(
            rfc3339(gap.start, zone),
            rfc3339(gap.end, zone),
            round(gap.end - gap.start, 3),
            gap.cause or "",
            gap.ongoing,
        )
        for gap in outages(journal, name, start, end)
    ]
