"""Intervals of time, and sets of them. The journal, the recorded air and the reports all use these."""

from collections.abc import Iterable
from typing import NamedTuple

SEAM_S = 0.05
"""Intervals this close are one. Times are rounded when they are stored, and no play could hide in less."""


class Interval(NamedTuple):
    """From `start` up to, and without, `end`."""

    start: float
    end: float

    def __contains__(self, instant: float) -> bool:  # type: ignore[override]
        return self.start <= instant < self.end


def merged(intervals: Iterable[tuple[float, float]]) -> list[Interval]:
    """The fewest intervals that cover the same time, in order."""
    result: list[Interval] = []
    for start, end in sorted(intervals):
        if result and start <= result[-1].end + SEAM_S:
            result[-1] = Interval(result[-1].start, max(result[-1].end, end))
        else:
            result.append(Interval(start, end))
    return result


def within(intervals: Iterable[tuple[float, float]], start: float, end: float) -> list[Interval]:
    """The parts of the intervals that lie between two instants."""
    return [Interval(max(low, start), min(high, end)) for low, high in intervals if max(low, start) < min(high, end)]


def gaps(intervals: Iterable[tuple[float, float]], start: float, end: float) -> list[Interval]:
    """The time between two instants that intervals leave out. They must be in order, and must not overlap."""
    edges = [start, *(edge for interval in within(intervals, start, end) for edge in interval), end]
    return [Interval(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if high - low > SEAM_S]


def seconds(intervals: Iterable[tuple[float, float]]) -> float:
    return sum(end - start for start, end in intervals)
