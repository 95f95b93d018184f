"""Closing days once they are billed, and reopening them."""

import time
from collections.abc import Sequence
from datetime import date, datetime
from datetime import time as time_of_day

from monitor.base.instants import parse_moment
from store.errors import UsageError
from store.journal import Journal
from store.journal.closings import Closing, end_of_day
from store.journal.streams import Zone


def parse_last_day(text: str) -> date:
    """A day, or a month such as 2026-12, which stands for its last day."""
    try:
        day = parse_moment(text, as_end=True)
    except UsageError:
        day = None
    if day is None or isinstance(day, datetime):
        raise UsageError(f"{text!r} is not a day or a month: write 2026-03-31 or 2026-03")
    return day


def close_days(
    journal: Journal, day: date, day_start: time_of_day, streams: Sequence[str], reason: str, author: str
) -> list[Closing]:
    """Close all days up to and including `day`, on these streams or on all.

    Returns the new closings, which are none where those days are closed already.
    """
    with journal.transaction():
        zones = _zones(journal, streams)
        for stream, zone in zones.items() or [("this machine", None)]:
            if end_of_day(day, day_start, zone) > time.time():
                raise UsageError(f"{day} is not over yet on {stream}")
        standing = [closing for closing in _in_force(journal) if (closing.day, closing.day_start) >= (day, day_start)]
        scopes: list[str | None] = [*dict.fromkeys(streams)] or [None]
        return [
            journal.closings.add(scope, day, day_start, reason, author)
            for scope in scopes
            if not any(closing.stream in (None, scope) for closing in standing)
        ]


def reopen_days(journal: Journal, day: date | None, streams: Sequence[str], reason: str, author: str) -> list[Closing]:
    """Take back every closing that includes `day`, or without one the closing of the latest day. Returns them."""
    with journal.transaction():
        _zones(journal, streams)
        closings = [closing for closing in _in_force(journal) if not streams or closing.stream in (None, *streams)]
        if not closings:
            raise UsageError("no day is closed")
        latest = max(closing.day for closing in closings)
        closings = [closing for closing in closings if closing.day >= (day or latest)]
        if not closings:
            raise UsageError(f"{day} is not closed: the last closed day is {latest}")
        if streams and (shared := next((closing for closing in closings if closing.stream is None), None)):
            raise UsageError(f"{shared.day} was closed for all streams together, and can only be reopened for all")
        return [journal.closings.take_back(closing, reason, author) for closing in closings]


def _in_force(journal: Journal) -> list[Closing]:
    return [closing for closing in journal.closings.history() if closing.reopened_at is None]


def _zones(journal: Journal, streams: Sequence[str]) -> dict[str, Zone]:
    zones = journal.streams.zones()
    for stream in streams:
        if stream not in zones:
            raise UsageError(f"the journal has no stream named {stream!r}")
    return {stream: zones[stream] for stream in streams} or zones
