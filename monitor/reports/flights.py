"""From an order line's dates, hours and counts to the windows in which its spots are due.

What cannot be read raises `ValueError`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from monitor.reports.dates import WEEKDAYS, Clock, DateOrder, is_date, readings, split_cell, weekdays
from monitor.reports.dayparts import Daypart, dayparts, has_hours, weekdays_and_name, with_halves

MAX_FLIGHT_DAYS = 400

TIME_COLUMNS = ("date", "start_date", "end_date", "days", "start", "end", "window")
COUNT_COLUMNS = ("count", "per_day", "per_week", "weeks", *WEEKDAYS)

_DAY = timedelta(days=1)
_MARKS = {"x", "y", "yes", "true", "✓", "✔", "*", "•"}
_BLANKS = {"-", "–", "—", ".", "n", "no", "false"}

Window = tuple[datetime, datetime]
"""Times without an offset are in the stream's zone."""


class Booking(NamedTuple):
    """So many airings, anywhere in these windows, which are in order."""

    windows: tuple[Window, ...]
    airings: int


class DatedCell(NamedTuple):
    """A cell of a grid whose headings are dates."""

    day: str
    is_week: bool
    text: str


@dataclass(frozen=True, slots=True)
class Conventions:
    date_order: DateOrder
    day_start: timedelta
    tolerance: timedelta


class Flight:
    """One line's cells that say when and how often. Its dates stay text until the file's date order is known."""

    def __init__(self, cells: Mapping[str, str], dated: tuple[DatedCell, ...]) -> None:
        self._cells = cells
        self._dated = dated
        self.contradiction: str | None = None
        self.assumptions: list[str] = []
        """Sentences on what was taken for granted."""
        self.parts: tuple[Daypart, ...]
        self._unbroken: bool
        """Whether it is one window from the first day to the last, rather than the same hours on each day."""
        self._read_edges()
        grid = {day: cells[name] for day, name in enumerate(WEEKDAYS) if name in cells}
        self._grid = {day: _grid_count(text) for day, text in grid.items()}
        self._read_weekdays()
        self.dates = [*filter(None, (self._first, self._last, self._within)), *(cell.day for cell in dated)]
        if not (self._first or dated):
            raise ValueError("it has no date")
        for text in self.dates:
            readings(text)

    def bookings(self, conventions: Conventions) -> list[Booking]:
        """Call it once. It may find a contradiction, or make further assumptions."""
        cells, order = self._cells, conventions.date_order
        total, per_day, per_week = (_count(cells[name]) if name in cells else None for name in COUNT_COLUMNS[:3])
        if self._dated:
            counts = list(self._dated_counts(order))
        else:
            span = self._span(order)
            if self._unbroken and self._last and (start := self.parts[0].start) and (end := self.parts[0].end):
                if not (self._days or self._grid or per_day or per_week):
                    window = _unbroken(_at_clock(span[0], start), _at_clock(span[-1], end), conventions.tolerance)
                    return [Booking((window,), 1 if total is None else total)]
                self._unbroken = False
            counts = self._counts(span, total, per_day, per_week)
        booked = sum(count for _, count in counts)
        weekly = sum(filter(None, self._grid.values())) or None
        if total is not None and total not in (booked, weekly):
            self.contradiction = f"its days or weeks add up to {booked:,}, but its total is {total:,}"
        # A date and time in one cell are the calendar's. Apart, the date is a broadcast day, which runs past midnight.
        begins = timedelta() if self._unbroken and self.parts[0].start else conventions.day_start
        return [Booking(self._windows(days, begins, conventions.tolerance), count) for days, count in counts]

    def _read_edges(self) -> None:
        """Sort out the dates and the hours, which may stand in each other's columns."""
        cells = self._cells
        start_text, end_text, hours = cells.get("start"), cells.get("end"), cells.get("window")
        if start_text and end_text:
            start_text, end_text = with_halves(start_text, end_text)
        elif start_text and has_hours(start_text):
            start_text, hours = None, f"{hours or ''} {start_text}" if not has_hours(hours or "") else start_text
        (start_day, start), (end_day, end) = _edge(start_text), _edge(end_text)
        first, *rest = re.split(r" +(?:-|to|thru|through) +| *[–—] *", cells.get("date") or cells.get("start_date", ""))
        day, day_clock = _day(first)
        last_day, last_clock = _day(" ".join(rest) or cells.get("end_date"))
        if not start and day_clock and day_clock.since_midnight:
            start = day_clock
        if not end and last_clock and last_clock.since_midnight:
            end_day, end = last_day, last_clock
        day_label = split_cell(cells["days"])[0] if is_date(cells.get("days", "")) else None
        self._first, self._last = start_day or day or day_label, end_day or last_day
        self._within = None
        """The first day of the flight, on a line that also has a date of its own."""
        if "date" in cells and "start_date" in cells:
            self._within = _day(cells["start_date"])[0]
        self._opens_a_week = bool(start_day and not start) or ("start_date" in cells and "date" not in cells)
        if end_day and start and not end and end_day != self._first:
            end = Clock(timedelta())  # A workbook shows midnight as a bare date.
        if start_day and end and not start:
            start = Clock(timedelta())
        self._unbroken = bool(end_day and end) or bool(start_day and start and not self._last)
        self.parts = self._dayparts(Daypart(start, end), hours)

    def _dayparts(self, stated: Daypart, hours: str | None) -> tuple[Daypart, ...]:
        """Times in columns of their own overrule a daypart's name, and must lie within its hours if it gives any."""
        if not hours:
            return (stated,)
        if stated.start is None and stated.end is None:
            parts = dayparts(hours)
            self.assumptions += [
                f"The daypart {part.name!r} was taken as {part.start} to {part.end}." for part in parts if part.name
            ]
            return parts
        if not has_hours(hours):
            return (stated._replace(days=weekdays_and_name(hours)[0]),)
        parts = dayparts(hours)
        around = [part for part in parts if part.name or _lies_within(stated, part)]
        if not around:
            self.contradiction = f"its times are not within its daypart, {hours}"
        return (stated._replace(days=(around or parts)[0].days),)

    def _read_weekdays(self) -> None:
        self._days: frozenset[int] | None = None
        if (text := self._cells.get("days")) and not is_date(text):
            try:
                self._days = weekdays(text)
            except ValueError:
                if self._last or self._opens_a_week or self._dated:
                    raise
                self.assumptions.append(f"The day {text!r} was not understood, so the line's date alone was used.")
        if all(part.days for part in self.parts):
            of_parts = frozenset[int]().union(*(part.days or () for part in self.parts))
            self._days = of_parts if self._days is None else of_parts & self._days

    def _span(self, order: DateOrder) -> list[date]:
        """Every day from the first to the last. Without a last day, whatever speaks of a week lasts for one."""
        assert self._first
        first, cells = readings(self._first)[order], self._cells
        if self._within:
            if not readings(self._within)[order] <= first <= readings(self._last or self._first)[order]:
                raise ValueError("its date is outside its flight: if it is not the day of airing, rename that column")
            return [first]
        if self._last:
            length = (readings(self._last)[order] - first).days + 1
        elif "weeks" in cells:
            length = 7 * _count(cells["weeks"])
        else:
            weekly = self._grid or "per_week" in cells or (self._opens_a_week and self._days is not None)
            length = 7 if weekly else 1
        if not 0 < length <= MAX_FLIGHT_DAYS + 1:
            raise ValueError(f"its last day must be from 0 to {MAX_FLIGHT_DAYS} days after its first")
        start, end = self.parts[0][:2]
        past_midnight = start and end and timedelta() < end.since_midnight < start.since_midnight
        if length == 2 and past_midnight and not (self._unbroken or self._days or self._grid):
            self.assumptions.append("Hours past midnight between two consecutive dates were taken as one night.")
            length = 1
        return [first + _DAY * step for step in range(length)]

    def _counts(
        self, span: list[date], total: int | None, per_day: int | None, per_week: int | None
    ) -> list[tuple[list[date], int]]:
        """Groups of days, each with the airings that it is to have in all."""
        days, grid = self._chosen(span), self._grid
        if grid:
            marked = [day for day in days if grid.get(day.weekday(), 0) != 0]
            if not marked:
                if any(count != 0 for count in grid.values()):
                    self.contradiction = "none of its days is marked in its grid"
                return [(days, total or int(bool(self.contradiction)))]
            counts = [([day], grid[day.weekday()] or 1) for day in marked]
            weekly = sum(1 if count is None else count for count in grid.values())
            stated = {per_week} - {None} or {total} - {None}
            agrees = per_day is None and stated <= {weekly, sum(count for _, count in counts)}
            if any(count and count > 1 for count in grid.values()):
                if per_week not in (None, weekly):
                    self.contradiction = f"its days add up to {weekly:,} a week, but it orders {per_week:,}"
                return counts
            if agrees and (None not in grid.values() or not stated):
                return counts
            days = marked  # Its ones or crosses only choose the days.
        if per_day is not None:
            return [([day], per_day) for day in days]
        if per_week is None:
            return [(days, 1 if total is None else total)]
        monday = span[0] - _DAY * (span[0].weekday() if len(span) % 7 else 0)
        if len(span) % 7:
            self.assumptions.append("Weeks begin on Monday, and a part of a week was given a whole week's spots.")
        return [(list(week), per_week) for _, week in groupby(days, lambda day: (day - monday).days // 7)]

    def _dated_counts(self, order: DateOrder) -> Iterator[tuple[list[date], int]]:
        for cell in self._dated:
            first, count = readings(cell.day)[order], _grid_count(cell.text)
            if count != 0:
                days = self._chosen([first + _DAY * step for step in range(7 if cell.is_week else 1)])
                marked = [day for day in days if self._grid.get(day.weekday(), 0) != 0]
                yield marked or days, count or 1

    def _chosen(self, span: list[date]) -> list[date]:
        """The days of a span that fall on the line's weekdays."""
        chosen = [day for day in span if self._days is None or day.weekday() in self._days]
        if not chosen:
            self.contradiction = "none of its dates falls on one of its weekdays"
        return chosen or span

    def _windows(self, days: Iterable[date], begins: timedelta, tolerance: timedelta) -> tuple[Window, ...]:
        windows = [
            _window_on(day, part.start, part.end, begins, tolerance)
            for day in days
            for part in self.parts
            if not part.days or day.weekday() in part.days or self.contradiction
        ]
        return tuple(sorted(windows))


def _day(text: str | None) -> tuple[str | None, Clock | None]:
    day, clock = split_cell(text) if text else (None, None)
    if text and day is None:
        raise ValueError(f"{text!r} is not a date: write it like 2026-03-29")
    return day, clock


def _edge(text: str | None) -> tuple[str | None, Clock | None]:
    day, clock = split_cell(text) if text else (None, None)
    if text and not clock and not re.search(r"\d\D+\d+\D+\d|\d{5}|[a-z]{3}\W*\d", text.casefold()):
        raise ValueError(f"{text!r} is not a time of day: write it like 06:30 or 6:30 PM")
    return day, clock


def _lies_within(inner: Daypart, outer: Daypart) -> bool:
    if not outer.start or not outer.end:
        return True
    opens = outer.start.since_midnight
    length = (outer.end.since_midnight - opens) % _DAY or _DAY
    return all((edge.since_midnight - opens) % _DAY <= length + timedelta(minutes=1) for edge in inner[:2] if edge)


def _unbroken(start: datetime, end: datetime, tolerance: timedelta) -> Window:
    if (start.tzinfo is None) != (end.tzinfo is None):
        raise ValueError("give an offset from UTC with both of its times, or with neither")
    if end < start:
        raise ValueError("it ends before it starts")
    return (start, _through(end)) if start < end else (start - tolerance, start + tolerance)


@lru_cache(maxsize=1 << 14)
def _window_on(day: date, start: Clock | None, end: Clock | None, begins: timedelta, tolerance: timedelta) -> Window:
    if start is None:
        start, end = Clock(begins), end or Clock(begins + _DAY)
    elif end == start and start.since_midnight != begins:
        end = None
    opens = _at_clock(day + _DAY if start.since_midnight < begins else day, start)
    if end is None:
        return opens - tolerance, opens + tolerance
    closes = _at_clock(day, Clock(end.since_midnight, start.zone))
    while closes <= opens:
        closes += _DAY
    return opens, _through(closes)


def _at_clock(day: date, clock: Clock) -> datetime:
    return datetime.combine(day, time(), clock.zone) + clock.since_midnight


def _through(end: datetime) -> datetime:
    """A window to 09:59 includes that minute."""
    return end + timedelta(minutes=1) if end.minute == 59 and end.second == 0 else end


def _grid_count(text: str) -> int | None:
    """None for a mark that chooses a day without saying how often."""
    return None if text.casefold() in _MARKS else 0 if text.casefold() in _BLANKS else _count(text)


def _count(text: str) -> int:
    """Three digits after a point or a comma could be thousands, and are refused."""
    number = re.fullmatch(r"(\d{1,6}(?:[.,]\d\d?)?(?:[eE]\+?0?\d)?)(?: ?[x×]| spots?)?", text)
    if number and (count := float(number[1].replace(",", "."))).is_integer():
        return int(count)
    raise ValueError(f"{text!r} is not a number of spots")
