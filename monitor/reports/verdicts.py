"""Judging one station's order lines against its air."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from typing import Literal

from monitor.base.instants import day_of, instant_of, local
from monitor.reports.assignment import Pairing, best_assignment
from monitor.reports.schedule import OrderLine
from monitor.reports.spots import OrderedSpot
from monitor.reports.wording import length
from store.intervals import Interval
from store.journal import Journal
from store.journal.records import Play
from store.journal.streams import Zone

Result = Literal["as_ordered", "outside_window", "wrong_version", "cut_short", "missed", "extra", "unknown"]

_GRACE_S = 2.0
"""Play times are good to this."""
_NEAR_S = 3600.0
"""An airing outside its window is on the window's day, or this near to it."""

_WORTH: dict[Result, float] = {"as_ordered": 1e6, "cut_short": 1e4, "wrong_version": 1e2, "outside_window": 2}
"""Each is worth far more than the next, so that no line is let down for the sake of lesser matches."""
_WORTH_OF_CERTAINTY = 0.5
"""Of two lines that want one airing, the one that would otherwise be called missed gets it."""
_WORTH_OF_NEARNESS = 0.1


@dataclass(frozen=True, slots=True)
class Order:
    """An order line, placed on a stream and in time."""

    line: OrderLine
    spot: OrderedSpot
    windows: tuple[Interval, ...]


@dataclass(frozen=True, slots=True)
class Verdict:
    """On one airing that was ordered, or on one that was not."""

    result: Result
    order: Order | None
    play: Play | None = None
    cause: str | None = None


def placed_windows(line: OrderLine, zone: Zone) -> tuple[Interval, ...]:
    """Where the clocks show a time twice or skip it, the window is the widest that it could mean."""
    return tuple(
        Interval(
            min(instant_of(start.replace(fold=fold), zone) for fold in (0, 1)),
            max(instant_of(end.replace(fold=fold), zone) for fold in (0, 1)),
        )
        for start, end in line.windows
    )


class Station:
    def __init__(self, journal: Journal, stream: str, orders: Sequence[Order], day_start: time, now: float) -> None:
        self._journal = journal
        self._stream = stream
        self._zone = journal.streams.zone(stream)
        self._day_start = day_start
        self._now = now
        self._orders = sorted(orders, key=lambda order: (order.windows[0].start, order.windows[-1].end))
        days = [self._days(order) for order in orders]
        self.days = Interval(min(day.start for day in days), max(day.end for day in days))
        """The whole days from the first order to the last."""
        wanted = {id for spot in {id(o.spot): o.spot for o in orders}.values() for id in spot.ids | spot.versions}
        self._airings = journal.plays.of_references(stream, wanted, self.days.start - _NEAR_S, self.days.end + _NEAR_S)
        self._by_reference: dict[str, list[int]] = defaultdict(list)
        for position, play in enumerate(self._airings):
            for reference in wanted.intersection((play.reference.id, *play.copies)):
                self._by_reference[reference].append(position)

    def verdicts(self) -> Iterator[Verdict]:
        doubts = [self._doubt(order) for order in self._orders]
        results: dict[Pairing, Result] = {}
        for number, order in enumerate(self._orders):
            for airing, result, off_s in self._candidates(order):
                if result != "outside_window" or not doubts[number]:
                    worth = _WORTH[result] + _WORTH_OF_CERTAINTY * (not doubts[number])
                    results[Pairing(number, airing, worth + _WORTH_OF_NEARNESS / (1 + off_s / _NEAR_S))] = result
        chosen = best_assignment(list(results), [order.line.count for order in self._orders])
        serving: dict[int, list[Pairing]] = defaultdict(list)
        for pairing in sorted(chosen, key=lambda pairing: pairing.airing):
            serving[pairing.line].append(pairing)

        for number, order in enumerate(self._orders):
            for pairing in serving[number]:
                yield self._served(order, self._airings[pairing.airing], results[pairing], doubts[number])
            for _ in range(order.line.count - len(serving[number])):
                yield Verdict("unknown" if doubts[number] else "missed", order, cause=doubts[number])
        used = {pairing.airing for pairing in chosen}
        for position in sorted({p for positions in self._by_reference.values() for p in positions} - used):
            play = self._airings[position]
            if _counts(play) and play.start in self.days:
                yield Verdict("extra", None, play)

    def at_connect(self) -> list[Play]:
        return [
            play for play in self._airings if play.at_connect and play.status == "final" and play.start in self.days
        ]

    def _served(self, order: Order, play: Play, result: Result, doubt: str | None) -> Verdict:
        if result in ("cut_short", "wrong_version") and play.interrupted and not play.complete:
            return Verdict("unknown", order, play, "an outage interrupted the airing")
        if result != "as_ordered" and doubt:
            return Verdict("unknown", order, play, doubt)
        return Verdict(result, order, play)

    def _candidates(self, order: Order) -> Iterator[tuple[int, Result, float]]:
        """Each airing that could serve the order, with the result and how far it is from the middle of a window."""
        days = self._days(order)
        reach = Interval(
            min(days.start, order.windows[0].start - _NEAR_S), max(days.end, order.windows[-1].end + _NEAR_S)
        )
        own = self._airings_of(order.spot.ids, reach)
        hours = Interval(order.windows[0].start - _GRACE_S, order.windows[-1].end + _GRACE_S)
        for position in sorted(own | self._airings_of(order.spot.versions, hours)):
            play = self._airings[position]
            if not _counts(play):
                continue
            off_s = min(abs(play.start - (window.start + window.end) / 2) for window in order.windows)
            if _is_inside(play, order):
                yield (
                    position,
                    "wrong_version" if position not in own else "as_ordered" if play.complete else "cut_short",
                    off_s,
                )
            elif position in own:
                yield position, "outside_window", off_s

    def _airings_of(self, references: frozenset[str], window: Interval) -> set[int]:
        found: set[int] = set()
        for reference in references:
            positions = self._by_reference.get(reference, [])
            first, last = (
                bisect_left(positions, at, key=lambda p: self._airings[p].start) for at in (window.start, window.end)
            )
            found.update(positions[first:last])
        return found

    def _doubt(self, order: Order) -> str | None:
        """Why the order may have aired as it should, whatever the journal shows."""
        spot, air = order.spot, self._journal.air
        if spot.doubt:
            return spot.doubt
        if order.windows[-1].end > self._now:
            return "its window has not ended yet"
        outages = [outage for window in order.windows for outage in air.outages(self._stream, window.start, window.end)]
        if outages:
            lost_s, since = sum(outage.end - outage.start for outage in outages), local(outages[0].start, self._zone)
            return f"{length(lost_s)} of its window was not monitored, from {since:%H:%M:%S}: {outages[0].cause}"
        if spot.number is None:
            return "the spot is no longer in the catalogue, so its window may not have been searched for it"
        for window in order.windows:
            for span in air.monitored(self._stream, window.start + _GRACE_S, window.end - _GRACE_S):
                if span.searched_below <= spot.number:
                    return "its window was not searched for this spot, which was added later: run `airtally rescan`"
        hours = Interval(order.windows[0].start - _GRACE_S, order.windows[-1].end + _GRACE_S)
        for play in (self._airings[position] for position in sorted(self._airings_of(spot.ids, hours))):
            if not _counts(play) and _is_inside(play, order):
                if play.status == "open":
                    return "an airing in its window is not final yet"
                return "it was heard just after connecting, when a server may play it to one listener alone"
        return None

    def _days(self, order: Order) -> Interval:
        first, last = (
            day_of(at, self._zone, self._day_start) for at in (order.windows[0].start, order.windows[-1].end - 1)
        )
        return Interval(*(instant_of(day, self._zone, self._day_start) for day in (first, last + timedelta(days=1))))


def _counts(play: Play) -> bool:
    return play.status == "final" and not play.at_connect


def _is_inside(play: Play, order: Order) -> bool:
    return any(window.start - _GRACE_S <= play.start <= window.end + _GRACE_S for window in order.windows)
