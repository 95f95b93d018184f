"""Hours, dayparts, days, weeks and months, in each stream's own zone."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import count, pairwise
from math import inf

from monitor.base.instants import day_of, instant_of, local
from monitor.config.reports import Dayparts
from monitor.queries import Selection
from monitor.reports.report import By
from store.intervals import Interval
from store.journal.streams import Zone

_DAY = timedelta(days=1)
_STEPS = {"hour": timedelta(hours=1), "daypart": _DAY, "day": _DAY, "week": 7 * _DAY}


def periods(
    selection: Selection, windows: dict[str, Interval], by: By, extent: Interval | None, dayparts: Dayparts
) -> Iterator[tuple[str | None, str, Interval]]:
    """The name of each period that touches `extent`, with each stream and the part of its window in that period.

    Weeks start on Monday, and are named by it. Hours and dayparts follow the clock, so on the night when that is put
    back, one hour lasts two.
    """
    if extent is None:
        return
    if by == "total":
        yield from ((None, stream, window) for stream, window in windows.items())
        return
    day_start, zones = selection.filter.day_start, {selection.zones[stream] for stream in windows}
    first = min((day_of(extent.start, zone, day_start) for zone in zones), default=date.max)
    last = max((day_of(extent.end, zone, day_start) for zone in zones), default=date.min)
    reached = dict.fromkeys(zones, -inf)  # A time that the clocks skip must not make two periods overlap.
    for (name, begins), (_, ends) in pairwise(_beginnings(by, first, day_start, dayparts)) if zones else ():
        if begins >= datetime.combine(last + _DAY, day_start):
            return
        spans = {zone: (max(reached[zone], instant_of(begins, zone)), instant_of(ends, zone)) for zone in zones}
        reached = {zone: max(span) for zone, span in spans.items()}
        for stream, window in windows.items():
            start, end = spans[selection.zones[stream]]
            if max(start, window.start) < min(end, window.end):
                yield name, stream, Interval(max(start, window.start), min(end, window.end))


def period_before(window: Interval, whole: Interval, by: By, zone: Zone, day_start: time) -> Interval | None:
    """The same part of the period before, where `window` is a part of a period and `whole` is all the chosen time.

    A daypart goes back a day. A total goes back by its own length, which is in months if it is made of whole months.
    """
    if by == "total" and not -inf < whole.start < whole.end < inf:
        return None
    offset = timedelta(hours=day_start.hour, minutes=day_start.minute)

    def on_the_clock(span: Interval) -> list[datetime]:
        return [local(instant, zone).replace(tzinfo=None, fold=0) - offset for instant in span]

    months, step = int(by == "month"), _STEPS.get(by, _DAY)
    if by == "total":
        first, last = on_the_clock(whole)
        step = last - first
        if first == _month(first, 0) and last == _month(last, 0):
            months = 12 * (last.year - first.year) + last.month - first.month

    def earlier(moment: datetime) -> datetime:
        if not months:
            return moment - step
        return min(_month(moment, -months) + (moment - _month(moment, 0)), _month(moment, 1 - months))

    return Interval(*(instant_of(earlier(moment) + offset, zone) for moment in on_the_clock(window)))


def _beginnings(by: By, first: date, day_start: time, dayparts: Dayparts) -> Iterator[tuple[str, datetime]]:
    """Each period's name and when it begins on the clock, without end, from one that holds the start of a day."""
    origin = datetime.combine(first, day_start)
    for number in count():
        match by:
            case "hour":
                hour = origin.replace(minute=0) + timedelta(hours=number)
                yield hour.isoformat(timespec="minutes"), hour
            case "daypart":
                day = first + (number - 1) * _DAY
                for start, name in dayparts:
                    yield f"{day - _DAY * (start < day_start)} {name}", datetime.combine(day, start)
            case "month":
                month = datetime.combine(_month(origin, number), day_start)
                yield f"{month:%Y-%m}", month
            case _:
                begins = origin - _DAY * first.weekday() * (by == "week") + number * _STEPS[by]
                yield begins.date().isoformat(), begins


def _month(moment: datetime, later: int) -> datetime:
    """The beginning of the month that comes so many after a moment's own."""
    year, month = divmod(12 * moment.year + moment.month - 1 + later, 12)
    return datetime(year, month + 1, 1)
