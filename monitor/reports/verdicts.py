"""Judging one station's orders against its air."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import time, timedelta
from functools import cache, lru_cache
from operator import attrgetter, itemgetter
from typing import Literal, NamedTuple

from monitor.base.instants import day_of, instant_of
from monitor.reports.assignment import Choice, Claim, Pool, assign
from monitor.reports.excuses import Excuses
from monitor.reports.flights import Window
from monitor.reports.schedule import OrderLine
from monitor.reports.spots import Doubt, OrderedSpot
from monitor.sheets import column_key
from store.intervals import Interval
from store.journal import Journal
from store.journal.records import Play
from store.journal.streams import Zone

Result = Literal[
    "as_ordered", "outside_window", "wrong_version", "cut_short", "missed", "extra", "unknown", "overlapped"
]

_GRACE_S = 2.0
"""Play times are good to this."""
_NEAR_S = 3600.0
"""An airing outside its window is on the window's day, or this near to it."""
_EXCUSED_FIRST: tuple[Result, ...] = ("missed", "outside_window", "wrong_version", "cut_short", "overlapped")
"""Where an outage cannot excuse every shortfall, it excuses the gravest."""


@dataclass(frozen=True, slots=True, eq=False)
class Order:
    """So many airings of an order line, placed on a stream and in time."""

    line: OrderLine
    spot: OrderedSpot
    windows: tuple[Interval, ...]
    count: int


class Verdict(NamedTuple):
    """On one airing that was ordered, or on one that was not."""

    result: Result
    order: Order | None
    play: Play | None = None
    doubt: Doubt | None = None


@lru_cache(maxsize=1 << 14)
def placed(window: Window, zone: Zone) -> Interval:
    """Where the clocks show a time twice or skip it, the window is the widest that it could mean."""
    start, end = window
    return Interval(
        min(instant_of(start, zone), instant_of(start.replace(fold=1), zone)),
        max(instant_of(end, zone), instant_of(end.replace(fold=1), zone)),
    )


class _Group(NamedTuple):
    """Orders that are alike in all that decides a verdict, and so are matched as one."""

    orders: list[Order]
    claim: Claim
    doubt: Doubt | None
    """Why any of its airings may have run as ordered, whatever the journal shows."""


class Station:
    """Holds the airings of one stream that could serve its orders."""

    def __init__(self, journal: Journal, stream: str, orders: Sequence[Order], day_start: time, now: float) -> None:
        self._now = now
        self._orders = orders
        self._pool = cache(self._airings_of)
        self._with_grace = cache(lambda window: Interval(window.start - _GRACE_S, window.end + _GRACE_S))
        first, last = min(o.windows[0].start for o in orders), max(o.windows[-1].end for o in orders)
        self._day_starts = _day_starts(first, last, journal.streams.zone(stream), day_start)
        self.days = Interval(self._day_starts[0], self._day_starts[-1])
        """The whole days from the first order to the last."""
        reach = Interval(self.days.start - _NEAR_S, self.days.end + _NEAR_S)
        wanted = frozenset[str]().union(*{order.spot.versions for order in orders})
        self._airings = journal.plays.of_references(stream, wanted, *reach)
        self._found_late: set[str] = set()
        if journal.plays.as_closed:
            self._admit_late(journal.plays.of_references(stream, wanted, *reach, late=True))
        self._excuses = Excuses(journal, stream, reach)
        self._by_reference: dict[str, list[int]] = defaultdict(list)
        for position, play in enumerate(self._airings):
            for reference in play.reference.id, *play.copies:
                self._by_reference[reference].append(position)

    def verdicts(self) -> list[Verdict]:
        """One for each airing that was ordered, and one for each extra airing. Call it once."""
        alike: dict[object, list[Order]] = defaultdict(list)
        for order in self._orders:
            alike[order.spot, order.windows, order.line.contradiction, order.line.doubt].append(order)
        groups = [self._group(orders) for orders in alike.values()]
        assign([group.claim for group in groups], [play.start for play in self._airings])
        verdicts = [verdict for group in groups for verdict in self._judged(group)]
        self._excuse(verdicts)
        used = {verdict.play.id for verdict in verdicts if verdict.play}
        extra = (play for play in self._airings if _counts(play) and play.start in self.days and play.id not in used)
        return [*verdicts, *(Verdict("extra", None, play) for play in extra)]

    def at_connect(self) -> list[Play]:
        """The airings that are totalled apart, since they were heard just after connecting."""
        return [
            play for play in self._airings if play.at_connect and play.status == "final" and play.start in self.days
        ]

    def _admit_late(self, late: list[Play]) -> None:
        """An airing that was found after its day was closed does not count, but the station did not miss it either."""
        billed = {play.id for play in self._airings}
        found = [replace(play, status="open") for play in late if play.id not in billed]
        self._found_late = {play.id for play in found}
        self._airings = sorted([*self._airings, *found], key=attrgetter("start"))

    def _group(self, orders: list[Order]) -> _Group:
        order, wanted = orders[0], sum(order.count for order in orders)
        spot, line = order.spot, order.line
        if flaw := spot.doubt or (Doubt(line.contradiction) if line.contradiction else None):
            return _Group(orders, Claim(0, ()), flaw)
        doubt = self._doubt(order)
        hours = list(map(self._with_grace, order.windows))
        first, last, days = order.windows[0].start, order.windows[-1].end, self._day_starts
        near = Interval(
            min(days[bisect_right(days, first) - 1], first - _NEAR_S),
            max(days[bisect_left(days, last)], last + _NEAR_S),
        )
        ranks = (
            Choice(self._pool(spot.ids, _is_clean), hours),
            Choice(self._pool(spot.ids, _is_uncertain), hours),
            Choice(self._pool(spot.ids, _counts), hours),
            Choice(self._pool(spot.versions, _counts), hours),
            None if doubt else Choice(self._pool(spot.ids, _counts), [near]),
        )
        # Of two orders that want one airing, the one that would otherwise be called missed gets it.
        priority = 2 if doubt else int(self._excuses.has_room(order.windows, spot.number or 0, _duration_s(order)))
        return _Group(orders, Claim(wanted, ranks, priority), doubt)

    def _doubt(self, order: Order) -> Doubt | None:
        if order.line.doubt:
            return Doubt(order.line.doubt)
        if order.windows[-1].end > self._now:
            return Doubt("its window has not ended yet")
        if order.spot.number is None:
            return Doubt("the spot is no longer in the catalogue, so its window may not have been searched for it")
        return self._excuses.without_limit(order.windows, order.spot.number)

    def _judged(self, group: _Group) -> Iterator[Verdict]:
        """The group's airings go to its orders in the order of their lines, the best first."""
        served = [self._served(group, self._airings[position]) for position in sorted(group.claim.airings)]
        remaining = iter(sorted(served, key=lambda verdict: verdict.result != "as_ordered"))
        unserved = Verdict("unknown" if group.doubt else "missed", None, None, group.doubt)
        for order in group.orders:
            for _ in range(order.count):
                result, _, play, doubt = next(remaining, unserved)
                yield Verdict(result, order, play, doubt)

    def _served(self, group: _Group, play: Play) -> Verdict:
        order = group.orders[0]
        if play.id in self._found_late:
            return Verdict("unknown", order, None, Doubt("an airing in its window was found after its day was closed"))
        if play.status == "open":
            return Verdict("unknown", order, None, Doubt("an airing in its window is not final yet"))
        if play.at_connect:
            reason = "it was heard just after connecting, when a server may play it to one listener alone"
            return Verdict("unknown", order, None, Doubt(reason))
        at = bisect_left(order.windows, play.start - _GRACE_S, key=itemgetter(1))
        if at == len(order.windows) or play.start < order.windows[at].start - _GRACE_S:
            return Verdict("outside_window", order, play)
        is_own = not order.spot.ids.isdisjoint((play.reference.id, *play.copies))
        if play.reference.id in order.spot.ids and _may_be_another_spot(play, order.spot):
            return Verdict("unknown", order, None, Doubt("what aired under this spot's name may be another spot"))
        if is_own and _is_clean(play):
            return Verdict("as_ordered", order, play)
        if doubt := Doubt("an outage interrupted the airing") if _is_uncertain(play) else group.doubt:
            return Verdict("unknown", order, play, doubt)
        return Verdict("wrong_version" if not is_own else "overlapped" if play.complete else "cut_short", order, play)

    def _excuse(self, verdicts: list[Verdict]) -> None:
        """Turn shortfalls into `unknown` while there is room for them, the earliest deadline first."""
        for heard in self._airings:
            if heard.interrupted and not heard.complete:
                start = heard.start - heard.reference_start
                self._excuses.occupy(Interval(start, start + heard.reference.duration_s))
        shortfalls = sorted(
            (_EXCUSED_FIRST.index(verdict.result), verdict.order.windows[-1].end, at)
            for at, verdict in enumerate(verdicts)
            if verdict.order and verdict.result in _EXCUSED_FIRST
        )
        for _, _, at in shortfalls:
            result, order, play, _ = verdicts[at]
            assert order and order.spot.number is not None
            if doubt := self._excuses.take(order.windows, order.spot.number, _duration_s(order)):
                verdicts[at] = Verdict("unknown", order, None if result == "outside_window" else play, doubt)

    def _airings_of(self, references: frozenset[str], fits: Callable[[Play], bool]) -> Pool:
        positions = {position for reference in references for position in self._by_reference.get(reference, ())}
        return Pool(sorted(position for position in positions if fits(self._airings[position])))


def _day_starts(first: float, last: float, zone: Zone, day_start: time) -> list[float]:
    """When each broadcast day begins, from the one that holds `first` to the one after that which holds `last`."""
    day = day_of(first, zone, day_start)
    starts = [instant_of(day, zone, day_start)]
    while len(starts) == 1 or starts[-1] < last:
        starts.append(instant_of(day + timedelta(len(starts)), zone, day_start))
    return starts


def _duration_s(order: Order) -> float:
    return min(reference.duration_s for reference in order.spot.references)


def _may_be_another_spot(play: Play, spot: OrderedSpot) -> bool:
    """Ids are reused. The Ad-IDs tell if both have one, and otherwise a play of the id's earlier audio is in doubt."""
    aired = column_key(play.reference.metadata.get("ad_id", ""))
    ordered = {column_key(reference.metadata.get("ad_id", "")) for reference in spot.references} - {""}
    return aired not in ordered if aired and ordered else bool(play.recording)


def _counts(play: Play) -> bool:
    return play.status == "final" and not play.at_connect


def _is_clean(play: Play) -> bool:
    return play.complete and not play.overlapped and _counts(play)


def _is_uncertain(play: Play) -> bool:
    """Whether the spot may have aired whole, though its play does not prove that."""
    return not _counts(play) or (play.interrupted and not play.complete)
