"""Days, weeks and months, in each stream's own zone."""

from collections.abc import Iterator
from datetime import date, timedelta

from monitor.base.instants import day_of, instant_of
from monitor.queries import Selection
from monitor.reports.report import By
from store.intervals import Interval


def periods(
    selection: Selection, windows: dict[str, Interval], by: By, extent: Interval | None
) -> Iterator[tuple[str | None, str, Interval]]:
    """The name of each period that touches `extent`, with each stream and the part of its window in that period.

    Weeks start on Monday, and are named by it.
    """
    if extent is None:
        return
    if by == "total":
        yield from ((None, stream, window) for stream, window in windows.items())
        return
    day_start, zones = selection.filter.day_start, selection.zones
    first = min(day_of(extent.start, zone, day_start) for zone in set(zones.values()))
    last = max(day_of(extent.end, zone, day_start) for zone in set(zones.values()))
    day = {"day": first, "week": first - timedelta(days=first.weekday()), "month": first.replace(day=1)}[by]
    while day <= last:
        following = _following(day, by)
        name = f"{day:%Y-%m}" if by == "month" else day.isoformat()
        for stream, window in windows.items():
            start, end = (instant_of(edge, zones[stream], day_start) for edge in (day, following))
            if max(start, window.start) < min(end, window.end):
                yield name, stream, Interval(max(start, window.start), min(end, window.end))
        day = following


def _following(day: date, by: By) -> date:
    if by == "month":
        return (day + timedelta(days=31)).replace(day=1)
    return day + timedelta(days=7 if by == "week" else 1)
