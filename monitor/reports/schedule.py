"""Reading an order schedule: which spot is to air how often, on which station, and when."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path

from monitor.reports.dates import Clock, DateOrder, readings, split_cell, weekdays
from monitor.sheets import SheetRow, read_sheet
from store.errors import AirtallyError

MAX_AIRINGS = 500_000
MAX_FLIGHT_DAYS = 400

_OTHER_HEADINGS = {
    "stream": "station, station name, channel, outlet, call letters, call sign",
    "reference": "spot, spot id, reference id, creative, creative id, copy, copy id, material, cart",
    "ad_id": "isci, isci code, ad-id/isci, isci/ad-id, clock number",
    "title": "spot title, spot name, creative title, creative name",
    "advertiser": "client",
    "date": "air date, broadcast date, start date, from date, date from, first day",
    "end_date": "to date, date to, last day",
    "days": "day, weekday, weekdays",
    "start": "from, time, start time, time from, from time, window start, window from, earliest, air time, scheduled, "
    "scheduled time, ordered time, not before, begin, datetime",
    "end": "to, end time, time to, to time, window end, window to, latest, until, not after",
    "window": "time window, time range, daypart, time band, slot",
    "count": "spots, number of spots, quantity, qty, units, airings",
    "order": "order id, order number, order no, order line, line, line id, line number, id",
}
_HEADINGS = {column: others.split(", ") for column, others in _OTHER_HEADINGS.items()}
_SPOT_COLUMNS = ("reference", "ad_id", "title")
_REQUIRED = (["stream"], _SPOT_COLUMNS, ["date", "start", "days"])
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class OrderLine:
    line: int
    order: str | None
    stream: str
    spot_names: tuple[str, ...]
    """What the line calls its spot: an id, an Ad-ID or a title."""
    advertiser: str | None
    windows: tuple[tuple[datetime, datetime], ...]
    """In order. Times without an offset are in the stream's zone."""
    count: int


@dataclass(frozen=True, slots=True)
class Schedule:
    lines: list[OrderLine]
    cautions: list[str]
    """Sentences on what was assumed, where a column that was not understood may have said otherwise."""


@dataclass(frozen=True, slots=True)
class _When:
    """A row's cells that say when, with its dates still as text."""

    first_day: str
    last_day: str | None
    start: Clock | None
    end: Clock | None
    unbroken: bool
    """Whether it is one window from the first day to the last, rather than the same hours on each day."""


def read_schedule(path: Path, order: DateOrder | None, day_start: time, tolerance: timedelta) -> Schedule:
    sheet = read_sheet(path, _HEADINGS, _REQUIRED)
    rows = [row for row in sheet.rows if not _is_total(row)]
    if not rows:
        raise AirtallyError(f"{path}: it has no order lines")
    whens: list[_When] = []
    dates: dict[str, int] = {}
    for row in rows:
        with _at(path, row.place.line):
            whens.append(when := _when(row.cells))
            for text in filter(None, (when.first_day, when.last_day)):
                readings(text)
                dates.setdefault(text, row.place.line)
    order = _date_order(path, dates, order)
    lines = []
    for row, when in zip(rows, whens, strict=True):
        with _at(path, row.place.line):
            lines.append(_line(row, tuple(_windows(when, row.cells.get("days"), order, day_start, tolerance))))
    if sum(line.count for line in lines) > MAX_AIRINGS:
        raise AirtallyError(f"{path}: it orders more than the limit of {MAX_AIRINGS:,} airings")
    return Schedule(lines, _cautions(tuple(sheet.tables[0].headings), whens))


def _cautions(columns: tuple[str, ...], whens: list[_When]) -> list[str]:
    unread = ", ".join(repr(column) for column in columns if column not in _HEADINGS)
    timed, closed = any(when.start for when in whens), any(when.end for when in whens)
    assumptions = {
        "from the start of the day": not timed and closed,
        "for the whole day": not timed and not closed,
        "for one time, not a window": timed and not closed,
        "for one airing": "count" not in columns,
    }
    assumed = " and ".join(words for words, holds in assumptions.items() if holds)
    return (
        [f"Not read: the schedule's {unread}. Each line is taken as an order {assumed}."] if unread and assumed else []
    )


@contextmanager
def _at(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise AirtallyError(f"{path}: line {line}: {error}") from None


def _is_total(row: SheetRow) -> bool:
    says_so = re.match(r"(grand |sub-?)?totals?\b", next(iter(row.cells.values())), re.IGNORECASE)
    return bool(says_so) and not all(row.cells.keys() & set(group) for group in _REQUIRED)


def _when(cells: dict[str, str]) -> _When:
    start_text, end_text = cells.get("start"), cells.get("end")
    hours = cells.get("window") if not start_text else None if end_text else start_text
    if hours and (edges := _hours(hours)):
        start_text, end_text = edges
    elif hours and not start_text:
        raise ValueError(f"{hours!r} is not a window of time: write it like 06:00-10:00")

    day, day_clock = split_cell(cells["date"]) if "date" in cells else (None, None)
    if "date" in cells and day is None:
        raise ValueError(f"{cells['date']!r} is not a date: write it like 2026-03-29")
    start_day, start = split_cell(start_text) if start_text else (None, None)
    end_day, end = split_cell(end_text) if end_text else (None, None)
    for text, clock in (start_text, start), (end_text, end):
        if text and not clock and not re.search(r"\d\D+\d+\D+\d|\d{5}|[a-z]{3}\W*\d", text.casefold()):
            raise ValueError(f"{text!r} is not a time of day: write it like 06:30 or 6:30 PM")
    if start is None and day_clock and day_clock.since_midnight:
        start = day_clock
    first_day = start_day or day or (split_cell(cells["days"])[0] if re.search(r"\d", cells.get("days", "")) else None)
    if not first_day:
        raise ValueError("it has no date")
    last_day = end_day or (split_cell(cells["end_date"])[0] or cells["end_date"] if "end_date" in cells else None)
    if end_day and start and not end and end_day != first_day:
        end = Clock(timedelta())  # A workbook shows midnight as a bare date.
    if start_day and end and not start:
        start = Clock(timedelta())
    return _When(first_day, last_day, start, end, unbroken=bool(end_day and end) or bool(start_day and not last_day))


def _hours(text: str) -> tuple[str, str] | None:
    match = re.fullmatch(r"([\w:. ]+?) *(?:[-–—]| to ) *([\w:. ]+)", text)
    return (match[1], match[2]) if match and all(split_cell(edge)[0] is None for edge in match.groups()) else None


def _date_order(path: Path, dates: dict[str, int], given: DateOrder | None) -> DateOrder:
    """The order that the user gave, or the only one in which all of the file's dates exist."""
    telling = {next(iter(readings(text))): text for text in reversed(dates) if len(readings(text)) == 1}
    names = {"dmy": "day-first", "mdy": "month-first"}
    chosen = given or next(iter(telling), None)
    for order, text in telling.items():
        if order != chosen and chosen:
            against = "the date order given" if given else f"line {dates[telling[chosen]]}"
            raise AirtallyError(
                f"{path}: line {dates[text]}: {text!r} is {names[order]}, but {against} is {names[chosen]}"
            )
    for text, line in dates.items():
        if not chosen and len(set(readings(text).values())) > 1:
            day_first, month_first = (f"{day.day} {day:%B}" for day in readings(text).values())
            raise AirtallyError(
                f"{path}: line {line}: the date {text!r} is ambiguous: it could be day-first ({day_first}) or "
                f"month-first ({month_first}); give --date-order dmy or mdy, or write dates like 2026-03-29"
            )
    return chosen or "dmy"


def _windows(
    when: _When, days: str | None, order: DateOrder, day_start: time, tolerance: timedelta
) -> Iterator[tuple[datetime, datetime]]:
    first = readings(when.first_day)[order]
    last = readings(when.last_day)[order] if when.last_day else first
    if not 0 <= (last - first).days <= MAX_FLIGHT_DAYS:
        raise ValueError(f"its last day must be from 0 to {MAX_FLIGHT_DAYS} days after its first")
    if when.unbroken and when.start and when.end and when.last_day:
        start, end = _at_clock(first, when.start), _through(_at_clock(last, when.end))
        if (start.tzinfo is None) != (end.tzinfo is None):
            raise ValueError("give an offset from UTC with both of its times, or with neither")
        if end < start:
            raise ValueError("it ends before it starts")
        yield (start, end) if start < end else (start - tolerance, start + tolerance)
        return
    # A date and time in one cell are the calendar's. Apart, the date is a broadcast day, which runs past midnight.
    begins = timedelta() if when.unbroken and when.start else timedelta(hours=day_start.hour, minutes=day_start.minute)
    chosen = weekdays(days) if days and last > first and not re.search(r"\d[-/. ]\d", days) else range(7)
    if last == first + _DAY and when.start and when.end and when.end.since_midnight < when.start.since_midnight:
        last = first  # One night, whose end is dated.
    flight = [day for step in range((last - first).days + 1) if (day := first + _DAY * step).weekday() in chosen]
    if not flight:
        raise ValueError(f"none of its days is one of {days!r}")
    yield from (_window_on(day, when.start, when.end, begins, tolerance) for day in flight)


def _window_on(
    day: date, start: Clock | None, end: Clock | None, begins: timedelta, tolerance: timedelta
) -> tuple[datetime, datetime]:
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


def _count(text: str) -> int:
    """Three digits after a point or a comma could be thousands, and are refused."""
    if (
        re.fullmatch(r"\d{1,6}([.,]\d\d?)?([eE]\+?0?\d)?", text)
        and (count := float(text.replace(",", "."))).is_integer()
    ):
        return int(count)
    raise ValueError(f"{text!r} is not a number of spots")


def _line(row: SheetRow, windows: tuple[tuple[datetime, datetime], ...]) -> OrderLine:
    cells = row.cells
    names = tuple(cells[column] for column in _SPOT_COLUMNS if column in cells)
    if "stream" not in cells or not names:
        raise ValueError(f"it names no {'spot' if 'stream' in cells else 'station'}")
    identifying = tuple(cells[column] for column in _SPOT_COLUMNS[:2] if column in cells) or names
    return OrderLine(
        row.place.line,
        cells.get("order"),
        cells["stream"],
        identifying,
        cells.get("advertiser"),
        windows,
        _count(cells.get("count", "1")),
    )
