"""What a higher threshold would have missed, and which false plays it would have spared."""

from bisect import bisect_left
from dataclasses import dataclass

from monitor.evaluation.scoring import Score


@dataclass(frozen=True, slots=True)
class Point:
    threshold: float
    missed: int
    false: int


def tradeoff(score: Score, scanned_at: float) -> list[Point]:
    """From the threshold of the scan upwards, each at which something changes. A play counts by its final confidence.

    The last threshold is infinite, and misses everything.
    """
    found = sorted(max(report.confidence for report in hit.reports) for hit in score.hits)
    false = sorted(report.confidence for report in score.false)
    higher = sorted(confidence for confidence in {*found, *false, float("inf")} if confidence > scanned_at)
    return [Point(scanned_at, len(score.missed), len(false))] + [
        Point(t, len(score.missed) + bisect_left(found, t), len(false) - bisect_left(false, t)) for t in higher
    ]


def least_cost(score: Score, points: list[Point], reference_hours: float) -> Point:
    """The point with the minimum NDCR."""
    return min(points, key=lambda point: score.ndcr(point.missed, point.false, reference_hours))


def lowest_threshold(score: Score, points: list[Point], false_per_hour: float) -> Point:
    """The point that misses least while it keeps to a rate of false plays."""
    return next(point for point in points if point.false <= false_per_hour * score.hours)
