"""Reading an order schedule: which spot is to air how often on which station, and what of the file was not used."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import time, timedelta
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from monitor.reports.dates import WEEKDAYS, DateOrder, is_date, readings, split_cell
from monitor.reports.flights import COUNT_COLUMNS, TIME_COLUMNS, Booking, Conventions, DatedCell, Flight
from monitor.sheets import SheetPlace, SheetRow, Table, column_key, listed_places, read_sheet
from store.errors import AirtallyError

MAX_AIRINGS = 500_000

_OTHER_HEADINGS = {
    "stream": "station, station name, channel, outlet, call letters, call sign",
    "reference": "spot, spot id, reference id, creative, creative id, copy, copy id, material",
    "cart": "cart number, cart no, cart id, cut, cut id, house number",
    "ad_id": "isci, isci code, ad-id code, ad-id/isci, isci/ad-id, clock number",
    "title": "spot title, spot name, creative title, creative name",
    "advertiser": "client, customer, advertiser name, client name",
    "length": "len, duration, dur, spot length, seconds, secs, length (s), length (sec)",
    "date": "air date, broadcast date, dates, air dates, flight dates",
    "start_date": "from date, date from, first day, first date, begin date, flight start, week of, week commencing, "
    "week starting, w/c",
    "end_date": "to date, date to, last day, last date, stop date, finish date, flight end, thru date, through date",
    "days": "day, weekday, weekdays, days of week, day of week",
    "start": "from, time, start time, time from, from time, window start, window from, earliest, air time, scheduled, "
    "scheduled time, ordered time, not before, begin, datetime",
    "end": "to, end time, time to, to time, window end, window to, latest, until, not after, stop, stop time, thru",
    "window": "time window, time range, daypart, time band, slot, times, hours, days/times, time period",
    "count": "spots, number of spots, no of spots, quantity, qty, units, airings, total spots, spots total",
    "per_day": "spots per day, spots/day, spots a day, daily spots",
    "per_week": "spots per week, spots/week, spots/wk, spots per wk, spots a week, weekly spots, per wk, spw",
    "weeks": "number of weeks, no of weeks, wks",
    "status": "line status, order status",
    "cancelled": "canceled, cancel, cxl",
    "order": "order id, order number, order no, order line, line, line id, line number, id",
    **{day: f"{day[:2]}, {day[:3]}, {day[:4]}" for day in WEEKDAYS},
}
_HEADINGS = {column: others.split(", ") for column, others in _OTHER_HEADINGS.items()}
_SPOT_COLUMNS = ("reference", "cart", "ad_id", "title")
_NAME_COLUMNS = frozenset({"stream", "advertiser", *_SPOT_COLUMNS})
_FLIGHT_COLUMNS = (*TIME_COLUMNS, *COUNT_COLUMNS)
_TOTAL = re.compile(r"(grand |sub-?)?totals?\b", re.IGNORECASE)
_CANCELLED = re.compile(r"cancell?ed|cancel|cxl|cxld|void|voided|deleted|annulée?|storniert|cancelad[oa]")
_SPEAKS_OF_CANCELLING = re.compile(r"\b(cancell?ed|cxld?)\b", re.IGNORECASE)
_WEEK_PREFIX = re.compile(r"^(w/?c|wk|week)( of| commencing| starting)?[ .:]+", re.IGNORECASE)
_LENGTH = re.compile(
    r"(?:(\d{0,2}):)?(?:(\d{0,2}):)?(\d{1,4}(?:[.,]\d+)?(?:e\+?0?\d)?) ?(?:s|secs?\.?|seconds?|\"|''|″|”)?"
)


class OrderedNames(NamedTuple):
    """What a line says of its spot."""

    reference: str | None
    cart: str | None
    ad_id: str | None
    title: str | None
    advertiser: str | None
    lengths_s: tuple[float, ...]
    """What its length could mean, if it gives one."""

    @property
    def name(self) -> str:
        return self.reference or self.cart or self.ad_id or self.title or ""


@dataclass(frozen=True, slots=True)
class OrderLine:
    place: SheetPlace
    order: str | None
    stream: str
    names: OrderedNames
    bookings: list[Booking]
    contradiction: str | None
    """Why its days and counts cannot all be true."""
    doubt: str | None
    """Why it may not be an order of its own, so that it is never called missed."""


@dataclass(frozen=True, slots=True)
class Schedule:
    lines: list[OrderLine]
    notes: list[str]
    """Sentences that name every worksheet, column and line that was not used, and all that was assumed."""


def read_schedule(
    path: Path, order: DateOrder | None, day_start: time, tolerance: timedelta, encoding: str | None = None
) -> Schedule:
    """A line that cannot be read is an error that names it. Lines that are no orders are left out, and noted."""
    sheet = read_sheet(path, _HEADINGS, (["stream"], _SPOT_COLUMNS), encoding, _with_weekdays_spelled_out)
    reader = _ScheduleReader()
    reader.left_out["above the header"] += sheet.titles
    try:
        for table in sheet.tables:
            reader.read(table)
        lines = reader.lines(order, timedelta(hours=day_start.hour, minutes=day_start.minute), tolerance)
    except ValueError as error:
        raise AirtallyError(f"{path}: {f'{reader.place}: ' if reader.place else ''}{error}") from None
    return Schedule(lines, [*sheet.notes, *reader.notes()])


class _ScheduleReader:
    def __init__(self) -> None:
        self.place: SheetPlace | None = None
        """The line that is being read, which an error is about."""
        self.left_out: dict[str, list[SheetPlace]] = defaultdict(list)
        self._unused_columns: dict[str, None] = {}
        self._statuses: dict[str, None] = {}
        self._has_counts = False
        self._repeats: list[SheetPlace] = []
        self._rows: list[tuple[SheetRow, Flight]] = []
        self._flights: dict[object, Flight] = {}  # Most lines share their days and hours with many others.
        self._dates: dict[str, SheetPlace] = {}

    def read(self, table: Table) -> None:
        dated = _dated_columns(table)
        if not dated and table.headings.keys().isdisjoint(("date", "start_date", "start", "days")):
            self.left_out["under a header that has no date"] += [table.place, *(row.place for row in table.rows)]
            return
        self._has_counts |= bool(dated or table.headings.keys() & COUNT_COLUMNS)
        used = _HEADINGS.keys() | dated.keys()
        columns = {**table.headings, **{column: column for row in table.rows for column in row.cells.keys() - used}}
        self._unused_columns |= {heading: None for column, heading in columns.items() if column not in used}
        for row in self._orders(table.rows, dated):
            self.place, cells = row.place, row.cells
            if "stream" not in cells or cells.keys().isdisjoint(_SPOT_COLUMNS):
                raise ValueError(f"it names no {'spot' if 'stream' in cells else 'station'}")
            grid = tuple(DatedCell(*dated[column], cells.get(column, "0")) for column in dated)
            key = (*map(cells.get, _FLIGHT_COLUMNS), grid)
            if key not in self._flights:
                self._flights[key] = Flight(cells, grid)
                for text in self._flights[key].dates:
                    self._dates.setdefault(text, row.place)
            self._rows.append((row, self._flights[key]))
            if "status" in cells:
                self._statuses[cells["status"]] = None

    def lines(self, order: DateOrder | None, day_start: timedelta, tolerance: timedelta) -> list[OrderLine]:
        self.place = None
        if not self._rows and not self.left_out["cancelled"]:
            raise ValueError("it has no order lines, each with a station, a spot and a date")
        conventions = Conventions(self._date_order(order), day_start, tolerance)
        booked: dict[Flight, list[Booking]] = {}
        lines, airings = [], 0
        for row, flight in self._rows:
            self.place, cells = row.place, row.cells
            if flight not in booked:
                booked[flight] = flight.bookings(conventions)
            airings += sum(booking.airings for booking in booked[flight])
            if airings > MAX_AIRINGS:
                raise ValueError(f"the schedule orders more than the limit of {MAX_AIRINGS:,} airings")
            reference, cart, ad_id, title = map(cells.get, _SPOT_COLUMNS)
            names = OrderedNames(reference, cart, ad_id, title, cells.get("advertiser"), _lengths(cells.get("length")))
            doubt = "it may have been cancelled" if _may_be_cancelled(cells) else None
            lines.append(
                OrderLine(
                    row.place, cells.get("order"), cells["stream"], names, booked[flight], flight.contradiction, doubt
                )
            )
        return list(self._with_repeats_flagged(lines))

    def notes(self) -> Iterator[str]:
        if columns := self._unused_columns:
            yield f"Not used: the column{'s' if len(columns) > 1 else ''} {', '.join(map(repr, columns))}."
            if assumed := self._defaults():
                yield f"So each line is taken as an order {assumed}."
        yield from (f"Not used, {why}: {listed_places(places)}." for why, places in self.left_out.items() if places)
        if self._repeats:
            yield f"Repeated from another worksheet, and so never called missed: {listed_places(self._repeats)}."
        if self._statuses:
            yield f"Taken as orders: the lines with the status {', '.join(map(repr, self._statuses))}."
        yield from dict.fromkeys(sentence for flight in self._flights.values() for sentence in flight.assumptions)

    def _defaults(self) -> str:
        """What holds for all lines only because no known column says otherwise, though an unused one may."""
        flights = self._flights.values()
        timed, closed = (any(part[edge] for flight in flights for part in flight.parts) for edge in (0, 1))
        defaults = {
            "from the start of the day": not timed and closed,
            "for the whole day": not timed and not closed,
            "for one time, not a window": timed and not closed,
            "for one airing": not self._has_counts,
        }
        return " and ".join(words for words, holds in defaults.items() if holds)

    def _orders(self, rows: list[SheetRow], dated: dict[str, tuple[str, bool]]) -> Iterator[SheetRow]:
        """The rows that are meant as orders: not totals, headings, footers or cancelled lines."""
        telling = {*_FLIGHT_COLUMNS, *dated}
        last = max((at for at, row in enumerate(rows) if not telling.isdisjoint(row.cells)), default=-1)
        for at, row in enumerate(rows):
            cells = row.cells.keys()
            parts = "stream" in cells, not cells.isdisjoint(_SPOT_COLUMNS), not cells.isdisjoint(TIME_COLUMNS)
            says_total = (
                not all(parts) and not (dated and all(parts[:2])) and any(map(_TOTAL.match, row.cells.values()))
            )
            if says_total or not any(parts) or len(cells) == 1 or at > last:
                self.left_out["being totals or remarks"].append(row.place)
            elif _is_cancelled(row.cells):
                self.left_out["cancelled"].append(row.place)
            else:
                yield row

    def _with_repeats_flagged(self, lines: list[OrderLine]) -> Iterator[OrderLine]:
        """A summary worksheet may repeat the others. Within one worksheet, a line that stands twice is two orders."""
        if len({line.place.worksheet for line in lines}) < 2:
            yield from lines
            return
        firsts: dict[object, SheetPlace] = {}
        for line in lines:
            spot = line.names.ad_id or line.names.name
            first = firsts.setdefault((column_key(line.stream), column_key(spot), *line.bookings), line.place)
            if first.worksheet != line.place.worksheet:
                self._repeats.append(line.place)
                line = replace(line, doubt=f"it repeats {first}")
            yield line

    def _date_order(self, given: DateOrder | None) -> DateOrder:
        """The order that the user gave, or the only one in which all of the file's dates exist."""
        dates = self._dates
        telling = {next(iter(readings(text))): text for text in reversed(dates) if len(readings(text)) == 1}
        names = {"dmy": "day-first", "mdy": "month-first"}
        chosen = given or next(iter(telling), None)
        for order, text in telling.items():
            if order != chosen and chosen:
                against = "the date order given" if given else dates[telling[chosen]]
                raise ValueError(f"{dates[text]}: {text!r} is {names[order]}, but {against} is {names[chosen]}")
        for text, place in dates.items():
            if not chosen and len(set(readings(text).values())) > 1:
                day_first, month_first = (f"{day.day} {day:%B}" for day in readings(text).values())
                raise ValueError(
                    f"{place}: the date {text!r} is ambiguous: it could be day-first ({day_first}) or "
                    f"month-first ({month_first}); give --date-order dmy or mdy, or write dates like 2026-03-29"
                )
        return chosen or "dmy"


def _with_weekdays_spelled_out(header: list[str]) -> list[str]:
    """In a grid headed `M T W T F S S`, only its neighbours say which day a letter is."""
    initials = ["" if is_date(cell) else re.sub(r"[\W\d]", "", cell.casefold()) for cell in header]
    for size in 7, 6, 5:
        for at in range(len(header) - size + 1):
            for first in range(7):
                days = [WEEKDAYS[(first + step) % 7] for step in range(size)]
                if all(
                    initial and (day.startswith(initial) or (day, initial) in (("thursday", "r"), ("sunday", "u")))
                    for day, initial in zip(days, initials[at:], strict=False)
                ):
                    return [*header[:at], *days, *header[at + size :]]
    return header


def _dated_columns(table: Table) -> dict[str, tuple[str, bool]]:
    """The columns that are headed by a date, each with that date and whether it stands for a week."""
    bare = {column: _WEEK_PREFIX.sub("", column) for column in table.headings}
    dates = {column: split_cell(text)[0] or "" for column, text in bare.items() if is_date(text)}
    orders: tuple[DateOrder, ...] = ("dmy", "mdy")
    weekly = len(dates) > 1 and any(
        all(
            order in a and order in b and (b[order] - a[order]).days == 7
            for a, b in pairwise(map(readings, dates.values()))
        )
        for order in orders
    )
    return {column: (text, weekly or bare[column] != column) for column, text in dates.items()}


def _is_cancelled(cells: dict[str, str]) -> bool:
    return cells.get("cancelled", "").casefold() in ("x", "y", "yes", "true", "1") or any(
        _CANCELLED.fullmatch(column_key(cell)) for column, cell in cells.items() if column not in _NAME_COLUMNS
    )


def _may_be_cancelled(cells: dict[str, str]) -> bool:
    """Whether it says something such as `cancelled from the 15th`, which is not read."""
    return cells.get("cancelled", "no").casefold() not in ("n", "no", "false", "0", "-") or any(
        _SPEAKS_OF_CANCELLING.search(cell) for column, cell in cells.items() if column not in _NAME_COLUMNS
    )


@lru_cache(maxsize=256)
def _lengths(text: str | None) -> tuple[float, ...]:
    """`30`, `:30`, `0:30` or `00:00:30`. A spreadsheet stores a typed `0:30` as `00:30:00`, so that may be either."""
    if text is None:
        return ()
    match = _LENGTH.fullmatch(text.casefold().lstrip("'"))
    if not match:
        raise ValueError(f"{text!r} is not the length of a spot: write it in seconds, like 30")
    first, second, seconds = int(match[1] or 0), int(match[2] or 0), float(match[3].replace(",", "."))
    if match[2] is None:
        return (60 * first + seconds,)
    return (3600 * first + 60 * second + seconds, *([] if seconds else [60 * first + second]))
