"""The order against the air."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, timedelta
from functools import cache, lru_cache
from typing import Any, get_args

from monitor.base.instants import day_of, local, rfc3339
from monitor.queries import Selection
from monitor.reports.coverage import Coverage
from monitor.reports.report import Report, Request
from monitor.reports.schedule import read_schedule
from monitor.reports.spots import Doubt, Spots
from monitor.reports.verdicts import Order, Result, Station, Verdict, placed
from monitor.reports.wording import BY_EAR, counted
from monitor.sheets import SheetPlace, column_key, listed_places
from monitor.sheets.tabular import Row
from store.errors import UsageError
from store.index import Index
from store.index.records import Reference
from store.intervals import Interval, merged
from store.journal.streams import Zone

_ORDERED = ("line", "order", "stream", "reference", "ad_id", "title", "advertiser", "window_start", "window_end")
_AIRED = ("start", "seconds", "aired_reference", "complete", "play")
_BRIEF = ("line", "stream", "reference", "window_start", "window_end", "result", "start", "aired_reference", "cause")
_PRINTED = ("order_line", "stream", "spot", "ad_id", "window_start", "window_end", "result", "start", "remarks")


def reconcile(request: Request) -> Report:
    if request.options.schedule is None:
        raise UsageError("reconcile needs a schedule: give --schedule FILE")
    with _collector_paused():
        reconciliation = _Reconciliation(request)
    several = ("worksheet",) if reconciliation.names_worksheets else ()
    facts = reconciliation.facts()
    return Report(
        title="Orders against the air",
        facts=facts,
        columns=(*_ORDERED, "result", *_AIRED, "cause", "worksheet", "manual"),
        brief_columns=(*several, *_BRIEF),
        printed_columns=(*(["advertiser"] if "Customers" in facts else []), *_PRINTED),
        further_columns=_PRINTED,
        rows=reconciliation.rows(),
        statement=reconciliation.statement,
        advice=reconciliation.advice,
        evidence=reconciliation.evidence,
    )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large schedule is millions of small objects, which the garbage collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Reconciliation:
    """All of a station's lines are judged together. The filter only chooses which verdicts are shown."""

    def __init__(self, request: Request) -> None:
        options = request.options
        assert options.schedule
        self._journal, self._filter = request.journal, options.filter
        tolerance = timedelta(minutes=options.tolerance_minutes)
        schedule = read_schedule(
            options.schedule, options.date_order, options.filter.day_start, tolerance, options.encoding
        )
        self._notes = schedule.notes
        self.names_worksheets = len({line.place.worksheet for line in schedule.lines}) > 1
        self._zones = request.journal.streams.zones()
        spots = Spots(Index(request.data_dir).snapshot(), request.journal)
        stream_named, tags = cache(self._stream_named), request.journal.streams.tags()
        self._orders: dict[str, list[Order]] = defaultdict(list)
        self._hidden: dict[SheetPlace, None] = {}
        """The lines of which the filter leaves out some verdicts, or all."""
        windows: dict[tuple[int, Zone], tuple[Interval, ...]] = {}
        for line in schedule.lines:
            stream = stream_named(line.stream)
            if not self._filter.admits_stream(stream, tags):
                self._hidden[line.place] = None
                continue
            for booking in line.bookings:
                key = id(booking), self._zones.get(stream)  # Lines share their bookings, so each is placed once.
                if key not in windows:
                    windows[key] = tuple(placed(window, key[1]) for window in booking.windows)
                self._orders[stream].append(Order(line, spots.of(line.names), windows[key], booking.airings))
        self._results: Counter[Result] = Counter()
        self._at_connect = 0
        self._days: dict[str, Interval] = {}
        self._missed: dict[str, set[Interval]] = defaultdict(set)

    def facts(self) -> dict[str, str]:
        """Whose orders these are, and the days that they cover."""
        customers, days = set[str](), []
        for stream, orders in self._orders.items():
            zone = self._zones.get(stream)
            period = self._filter.window(zone)
            shown = [o for o in orders if _reaches(o, period) and self._filter.admits(_ordered(o))]
            customers.update(filter(None, (_ordered(order).metadata.get("advertiser") for order in shown)))
            if shown:
                start = max(period.start, min(order.windows[0].start for order in shown))
                end = min(period.end, max(order.windows[-1].end for order in shown))
                days += [day_of(instant, zone, self._filter.day_start) for instant in (start, end - 1)]
        facts = {
            "Customers" if len(customers) > 1 else "Customer": ", ".join(sorted(customers or self._filter.advertisers)),
            "Period": " to ".join(dict.fromkeys(map(str, (min(days), max(days))))) if days else "",
        }
        return {name: value for name, value in facts.items() if value}

    def rows(self) -> Iterator[Row]:
        for stream, orders in sorted(self._orders.items()):
            zone = self._zones.get(stream)
            period = self._filter.window(zone)
            with _collector_paused():
                verdicts = sorted(self._verdicts(stream, orders, period), key=_position)
            for verdict in verdicts:
                reference, order = _reference(verdict), verdict.order
                if _is_in(verdict, period) and self._filter.admits(reference):
                    self._results[verdict.result] += 1
                    if order and verdict.result == "missed":
                        self._missed[stream].update(Interval(a, b + reference.duration_s) for a, b in order.windows)
                    yield _row(verdict, reference, stream, zone)
                elif order:
                    self._hidden[order.line.place] = None

    def statement(self) -> list[str]:
        results = self._results
        outcome = ", ".join(f"{results[result]:,} {result.replace('_', ' ')}" for result in get_args(Result))
        chosen = replace(self._filter, streams=tuple(self._orders))
        self._days = {stream: days for stream, days in self._days.items() if days.start < days.end}
        if edges := [local(edge, UTC) for days in self._days.values() for edge in days]:
            chosen = replace(chosen, start=min(edges), end=max(edges))  # Nothing is said of other days' plays.
        return [
            f"Counted: {counted(results.total() - results['extra'], 'ordered airing')} against the final plays, on the "
            f"schedule's stations and days: {outcome}.",
            f"Totalled apart: spots heard just after connecting, {counted(self._at_connect, 'play')}.",
            *self._notes,
            *Coverage(Selection(self._journal, chosen), self._days).statement(),
        ]

    def advice(self) -> list[str]:
        hidden = listed_places(sorted(self._hidden, key=lambda place: (place.worksheet or "", place.line)))
        return [f"Not shown, or only in part, because of the period or a filter: {hidden}."] if hidden else []

    def evidence(self) -> dict[str, list[Interval]]:
        return {stream: merged(windows) for stream, windows in self._missed.items()}

    def _verdicts(self, stream: str, orders: list[Order], period: Interval) -> list[Verdict]:
        if stream not in self._zones:
            doubt = Doubt(f"the station {stream!r} is not known")
            return [Verdict("unknown", order, None, doubt) for order in orders for _ in range(order.count)]
        station = Station(self._journal, stream, orders, self._filter.day_start, time.time())
        self._at_connect += sum(
            play.start in period and self._filter.admits(play.reference) for play in station.at_connect()
        )
        self._days[stream] = Interval(max(station.days.start, period.start), min(station.days.end, period.end))
        return station.verdicts()

    def _stream_named(self, name: str) -> str:
        """`Radio 1` is the stream `radio-1`, unless that could be two streams."""
        alike = [stream for stream in self._zones if column_key(stream) == column_key(name)]
        return alike[0] if len(alike) == 1 and name not in self._zones else name


def _position(verdict: Verdict) -> tuple[float, int]:
    if verdict.order:
        return verdict.order.windows[0].start, verdict.order.line.place.line
    assert verdict.play
    return verdict.play.start, 0


def _reaches(order: Order, period: Interval) -> bool:
    return any(window.start < period.end and window.end > period.start for window in order.windows)


def _is_in(verdict: Verdict, period: Interval) -> bool:
    """An airing belongs to the period in which it ran, and a shortfall to any period in which it was due."""
    order, play = verdict.order, verdict.play
    if order is None:
        return play is not None and play.start in period
    if play is None:
        return _reaches(order, period)
    return min(max(play.start, order.windows[0].start), order.windows[-1].end - 0.001) in period


def _ordered(order: Order) -> Reference:
    """The spot that was ordered, or else what the line says of it."""
    if order.spot.references:
        return order.spot.references[0]
    names = order.line.names
    said = {"advertiser": names.advertiser, "ad_id": names.ad_id, "title": names.title}
    return Reference(names.name, "spot", 0.0, {field: value for field, value in said.items() if value})


def _reference(verdict: Verdict) -> Reference:
    """The spot that was ordered, under the names that its play has, or for an extra airing the one that aired."""
    order, play = verdict.order, verdict.play
    if order is None:
        assert play
        return play.reference
    return play.reference if play and play.reference.id in order.spot.ids else _ordered(order)


@lru_cache(maxsize=4096)
def _edge(instant: float, zone: Zone) -> str:
    return local(instant, zone).isoformat()


def _remarks(verdict: Verdict) -> str | None:
    """What a customer needs to know of a verdict, without ids or commands."""
    play, remarks = verdict.play, [verdict.doubt.reason] if verdict.doubt else []
    if play and verdict.result == "wrong_version":
        names = filter(None, map(play.reference.metadata.get, ("title", "ad_id")))
        remarks.append(f"aired instead: {', '.join(names) or 'another spot'}")
    if play and verdict.result == "cut_short":
        remarks.append(f"{play.end - play.start:.0f} s of {play.reference.duration_s:.0f} s")
    if play and play.overlapped:
        remarks.append("another spot aired on top of it")
    if play and play.outside_dates:
        remarks.append("aired outside the spot's valid days")
    if play and play.manual:
        remarks.append(BY_EAR)
    return "; ".join(remarks) or None


def _row(verdict: Verdict, reference: Reference, stream: str, zone: Zone) -> dict[str, Any]:
    result, order, play, doubt = verdict
    line, metadata = order.line if order else None, reference.metadata
    return {
        "line": line.place.line if line else None,
        "order": line.order if line else None,
        "stream": stream,
        "reference": reference.id,
        "ad_id": metadata.get("ad_id"),
        "title": metadata.get("title"),
        "advertiser": metadata.get("advertiser"),
        "window_start": _edge(order.windows[0].start, zone) if order else None,
        "window_end": _edge(order.windows[-1].end, zone) if order else None,
        "result": result,
        "start": rfc3339(play.start, zone) if play else None,
        "seconds": round(play.end - play.start, 3) if play else None,
        "aired_reference": play.reference.id if play else None,
        "complete": play.complete if play else None,
        "play": play.id if play else None,
        "cause": ": ".join(filter(None, doubt)) if doubt else None,
        "worksheet": line.place.worksheet if line else None,
        "manual": play.manual if play else None,
        "order_line": line.order or str(line.place) if line else None,
        "spot": metadata.get("title") or (line.names.title or line.names.name if line else None),
        "remarks": _remarks(verdict),
        "metadata": metadata,
    }
