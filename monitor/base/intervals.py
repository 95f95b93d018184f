"""Stretches of time, as pairs of instants."""

from collections.abc import Iterable

Interval = tuple[float, float]

SEAM_S = 0.01
"""Stretches this close are one. Names of files round to the millisecond."""


def merged(spans: Iterable[Interval]) -> list[Interval]:
    """The fewest spans that cover the same time, in order."""
    result: list[Interval] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1] + SEAM_S:
            result[-1] = (result[-1][0], max(result[-1][1], end))
        else:
            result.append((start, end))
    return result


def within(spans: Iterable[Interval], start: float, end: float) -> list[Interval]:
    """The parts of the spans that lie in a stretch of time."""
    return [(max(low, start), min(high, end)) for low, high in spans if max(low, start) < min(high, end)]


def gaps(spans: Iterable[Interval], start: float, end: float) -> list[Interval]:
    """The parts of a stretch of time that merged spans leave out."""
    edges = [start, *(edge for span in within(spans, start, end) for edge in span), end]
    return [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if high - low > SEAM_S]


def seconds(spans: Iterable[Interval]) -> float:
    return sum(end - start for start, end in spans)
