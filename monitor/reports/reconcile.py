"""The order against the air."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import get_args

from monitor.base.instants import local, rfc3339
from monitor.queries import Selection
from monitor.reports.coverage import Coverage
from monitor.reports.report import Report, Request
from monitor.reports.schedule import read_schedule
from monitor.reports.spots import Spots
from monitor.reports.verdicts import Order, Result, Station, Verdict, placed_windows
from monitor.reports.wording import counted
from monitor.sheets import column_key
from monitor.sheets.tabular import Row
from store.errors import UsageError
from store.index import Index
from store.index.records import Reference
from store.intervals import Interval
from store.journal.streams import Zone

_ORDERED = ("line", "order", "stream", "reference", "ad_id", "title", "advertiser", "window_start", "window_end")
_AIRED = ("start", "seconds", "aired_reference", "complete", "play")
_BRIEF = ("line", "stream", "reference", "window_start", "window_end", "result", "start", "aired_reference", "cause")


def reconcile(request: Request) -> Report:
    if request.options.schedule is None:
        raise UsageError("reconcile needs a schedule: give --schedule FILE")
    reconciliation = _Reconciliation(request)
    return Report(
        title="Orders against the air",
        columns=(*_ORDERED, "result", *_AIRED, "cause"),
        brief_columns=_BRIEF,
        rows=reconciliation.rows(),
        statement=reconciliation.statement,
    )


class _Reconciliation:
    """All of a station's lines are judged together. The filter only chooses which verdicts are shown."""

    def __init__(self, request: Request) -> None:
        options = request.options
        assert options.schedule
        tolerance = timedelta(minutes=options.tolerance_minutes)
        schedule = read_schedule(options.schedule, options.date_order, options.filter.day_start, tolerance)
        lines, self._cautions = schedule.lines, schedule.cautions
        self._request = request
        self._filter = options.filter
        self._zones = request.journal.streams.zones()
        spots = Spots(Index(request.data_dir).snapshot(), request.journal)
        streams = {name: self._stream_named(name) for name in {line.stream for line in lines}}
        self._orders: dict[str, list[Order]] = defaultdict(list)
        for line in lines:
            stream = streams[line.stream]
            if not self._filter.streams or stream in self._filter.streams:
                self._orders[stream].append(Order(line, spots.of(line), placed_windows(line, self._zones.get(stream))))
        self._selection = Selection(request.journal, replace(self._filter, streams=tuple(self._orders)))
        self._results: Counter[Result] = Counter()
        self._at_connect = 0
        self._days: dict[str, Interval] = {}

    def rows(self) -> Iterator[Row]:
        for stream, orders in sorted(self._orders.items()):
            zone = self._zones.get(stream)
            shown = self._filter.window(zone)
            if stream in self._zones:
                station = Station(self._request.journal, stream, orders, self._filter.day_start, time.time())
                verdicts = list(station.verdicts())
                self._at_connect += sum(play.start in shown for play in station.at_connect())
                self._days[stream] = Interval(max(station.days.start, shown.start), min(station.days.end, shown.end))
            else:
                cause = f"the station {stream!r} is not known"
                verdicts = [Verdict("unknown", order, cause=cause) for order in orders for _ in range(order.line.count)]
            for verdict in sorted(verdicts, key=_time):
                if _time(verdict) in shown and self._filter.admits(_reference(verdict)):
                    self._results[verdict.result] += 1
                    yield _row(verdict, stream, zone)

    def statement(self) -> list[str]:
        results = self._results
        outcome = ", ".join(f"{results[result]:,} {result.replace('_', ' ')}" for result in get_args(Result))
        return [
            f"Counted: {counted(results.total() - results['extra'], 'ordered airing')} against the final plays, on the "
            f"schedule's stations and days: {outcome}.",
            f"Totalled apart: spots heard just after connecting, {counted(self._at_connect, 'play')}.",
            *self._cautions,
            *Coverage(self._selection, self._days).statement(),
        ]

    def _stream_named(self, name: str) -> str:
        """`Radio 1` is the stream `radio-1`, unless that could be two streams."""
        alike = [stream for stream in self._zones if column_key(stream) == column_key(name)]
        return alike[0] if len(alike) == 1 and name not in self._zones else name


def _time(verdict: Verdict) -> float:
    if verdict.order:
        return verdict.order.windows[0].start
    assert verdict.play
    return verdict.play.start


def _reference(verdict: Verdict) -> Reference:
    """The spot that was ordered, or for an extra airing the one that aired."""
    order, play = verdict.order, verdict.play
    if order is None:
        assert play
        return play.reference
    served = [reference for reference in order.spot.references if play and reference.id == play.reference.id]
    advertiser = {"advertiser": order.line.advertiser} if order.line.advertiser else {}
    return (*served, *order.spot.references, Reference(order.line.spot_names[0], "spot", 0.0, advertiser))[0]


def _row(verdict: Verdict, stream: str, zone: Zone) -> Row:
    order, play, reference = verdict.order, verdict.play, _reference(verdict)
    return {
        "line": order.line.line if order else None,
        "order": order.line.order if order else None,
        "stream": stream,
        "reference": reference.id,
        **{name: reference.metadata.get(name) for name in ("ad_id", "title", "advertiser")},
        "window_start": local(order.windows[0].start, zone).isoformat() if order else None,
        "window_end": local(order.windows[-1].end, zone).isoformat() if order else None,
        "result": verdict.result,
        "start": rfc3339(play.start, zone) if play else None,
        "seconds": round(play.end - play.start, 3) if play else None,
        "aired_reference": play.reference.id if play else None,
        "complete": play.complete if play else None,
        "play": play.id if play else None,
        "cause": verdict.cause,
        "metadata": reference.metadata,
    }
