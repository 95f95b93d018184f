"""Holds and closings, as the command line, the API and the dashboard choose and show them."""

import time
from typing import TypedDict

from monitor.base.instants import rfc3339
from monitor.queries.filter import Filter
from store.errors import UsageError
from store.journal import Journal
from store.journal.closings import Closing
from store.journal.holds import Hold


class HoldData(TypedDict):
    """A stretch of recorded air that is kept past its expiry."""

    id: int
    stream: str
    start: str
    end: str
    seconds: float
    reason: str
    author: str
    held_at: str


class ClosingData(TypedDict):
    """It closes all days up to and including `day`, on one stream or, where that is null, on all."""

    day: str
    day_start: str
    stream: str | None
    closed_at: str
    author: str
    reason: str
    reopened_at: str | None
    reopened_by: str | None
    reopened_for: str | None


def hold_data(journal: Journal, hold: Hold) -> HoldData:
    zone = journal.streams.zone(hold.stream)
    return {
        "id": hold.number,
        "stream": hold.stream,
        "start": rfc3339(hold.start, zone),
        "end": rfc3339(hold.end, zone),
        "seconds": round(hold.end - hold.start, 3),
        "reason": hold.reason,
        "author": hold.author,
        "held_at": rfc3339(hold.at, zone),
    }


def closing_data(closing: Closing) -> ClosingData:
    return {
        "day": closing.day.isoformat(),
        "day_start": f"{closing.day_start:%H:%M}",
        "stream": closing.stream,
        "closed_at": rfc3339(closing.at, None),
        "author": closing.author,
        "reason": closing.reason,
        "reopened_at": None if closing.reopened_at is None else rfc3339(closing.reopened_at, None),
        "reopened_by": closing.reopened_by,
        "reopened_for": closing.reopened_for,
    }


def chosen_holds(journal: Journal, filter: Filter) -> list[Hold]:
    """The holds in force that lie wholly within a filter's streams and times."""
    windows = {stream: filter.window(zone) for stream, zone in journal.streams.zones().items()}
    return [
        hold
        for hold in journal.holds.in_force()
        if hold.stream in (filter.streams or windows)
        and windows[hold.stream].start <= hold.start
        and hold.end <= windows[hold.stream].end
    ]


def place_holds(journal: Journal, filter: Filter, reason: str, author: str) -> list[Hold]:
    """Hold the time that a filter chooses on each of its streams."""
    if not (filter.streams and filter.start and filter.end):
        raise UsageError("a hold needs a stream, a time from which it runs, and a time to which it runs")
    holds: list[Hold] = []
    with journal.transaction():
        for stream in dict.fromkeys(filter.streams):
            window = filter.window(journal.streams.zone(stream))
            if window.start > time.time():
                raise UsageError(f"{filter.start.isoformat()} is yet to come on {stream}")
            holds += journal.holds.place(stream, [window], reason, author)
    return holds
