"""The air in which a spot could have run unnoticed. Each stretch of it excuses only as many airings as fit in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from operator import itemgetter

from monitor.base.instants import local
from monitor.reports.spots import Doubt
from monitor.reports.wording import length
from store.intervals import Interval, gaps, merged, within
from store.journal import Journal

_EDGE_S = 3.0
"""This much of a spot may stick out at each end of an outage, and still be too little to be recognised."""
_NOT_SEARCHED = Doubt("its window was not searched for this spot, which was added later", "run `airtally rescan`")


class Excuses:
    """One stream's air that was not monitored, or not searched for a spot. `number` is the spot's in the catalogue."""

    def __init__(self, journal: Journal, stream: str, days: Interval) -> None:
        self._air = journal.air
        self._stream = stream
        self._zone = journal.streams.zone(stream)
        self._spans = journal.air.monitored(stream, *days)
        self._marks = sorted({span.searched_below for span in self._spans})
        self._gaps = gaps(((span.start, span.end) for span in self._spans), *days)
        self._unmonitored = _Room(self._gaps)
        self._by_mark: dict[int, tuple[list[Interval], _Room]] = {}
        self._outage = cache(self._describe)

    def without_limit(self, windows: Sequence[Interval], number: int) -> Doubt | None:
        """The doubt, if none of these windows' air was searched for the spot. Then nothing is known of any airing."""
        searched, unsearched = self._of_spot(number)
        if any(_overlaps(searched, window) for window in windows):
            return None
        return _NOT_SEARCHED if unsearched.find(windows, 0) else self._outage(windows[0])

    def has_room(self, windows: Sequence[Interval], number: int, duration_s: float) -> bool:
        return any(room.find(windows, duration_s) for room in (self._unmonitored, self._of_spot(number)[1]))

    def take(self, windows: Sequence[Interval], number: int, duration_s: float) -> Doubt | None:
        """Use up the room for one airing that starts in one of the windows, if there is any left."""
        if self._of_spot(number)[1].take(windows, duration_s):
            return _NOT_SEARCHED
        if taken := self._unmonitored.take(windows, duration_s):
            window, start = taken
            gap = self._gaps[max(0, bisect_right(self._gaps, start + _EDGE_S + 0.001, key=itemgetter(0)) - 1)]
            return self._outage(next(iter(within([gap], *window)), gap))
        return None

    def occupy(self, airing: Interval) -> None:
        """Leave no room where an airing is known to have run on into an outage."""
        self._unmonitored.remove(airing)

    def _of_spot(self, number: int) -> tuple[list[Interval], "_Room"]:
        """The air that was searched for a spot, and the room in the rest of what was monitored."""
        mark = bisect_right(self._marks, number)
        if mark not in self._by_mark:
            searched = merged((s.start, s.end) for s in self._spans if s.searched_below > number)
            others = merged((s.start, s.end) for s in self._spans if s.searched_below <= number)
            self._by_mark[mark] = searched, _Room(others)
        return self._by_mark[mark]

    def _describe(self, lost: Interval) -> Doubt:
        outages = self._air.outages(self._stream, *lost)
        reason = f"{length(lost.end - lost.start)} of its window was not monitored"
        return Doubt(
            f"{reason}, from {local(lost.start, self._zone):%Y-%m-%d %H:%M:%S}", outages[0].cause if outages else ""
        )


class _Room:
    """Stretches of time that airings are laid into, each as early as it can be."""

    def __init__(self, stretches: Iterable[Interval]) -> None:
        self._free = [Interval(start - _EDGE_S, end + _EDGE_S) for start, end in stretches]
        self._too_full: set[tuple[Interval, float]] = set()

    def find(self, windows: Sequence[Interval], duration_s: float) -> tuple[Interval, float] | None:
        """The first window with room, and where in it the airing would start."""
        for window in windows if self._free else ():
            if (window, duration_s) not in self._too_full:
                for at in range(bisect_right(self._free, window.start + _EDGE_S, key=itemgetter(1)), len(self._free)):
                    free = self._free[at]
                    if free.start + _EDGE_S >= window.end:
                        break
                    if (start := max(free.start, window.start)) + duration_s <= free.end:
                        return window, start
                self._too_full.add((window, duration_s))
        return None

    def take(self, windows: Sequence[Interval], duration_s: float) -> tuple[Interval, float] | None:
        """The window and the start of an airing that was laid in."""
        if not (found := self.find(windows, duration_s)):
            return None
        self.remove(Interval(found[1], found[1] + duration_s))
        return found

    def remove(self, used: Interval) -> None:
        first = bisect_right(self._free, used.start, key=itemgetter(1))
        last = bisect_left(self._free, used.end, first, key=itemgetter(0))
        if first < last:
            left = Interval(self._free[first].start, used.start), Interval(used.end, self._free[last - 1].end)
            self._free[first:last] = [part for part in left if part.end - part.start > _EDGE_S]


def _overlaps(stretches: list[Interval], window: Interval) -> bool:
    at = bisect_right(stretches, window.start, key=itemgetter(1))
    return at < len(stretches) and stretches[at].start < window.end
