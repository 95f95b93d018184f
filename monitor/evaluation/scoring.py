"""Comparing reported plays with the truth.

A true play is found when a report of its reference overlaps it, reaches at most 3 s beyond it, and was alerted at most
3 s before it. A report serves one true play. Further reports of a found play are splits, and all others are false.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any

from monitor.evaluation.truth import TruePlay

SLACK_S = 3.0
BETA = 200.0
"""The weight of false alarms in TRECVID's balanced profile."""


@dataclass(frozen=True, slots=True)
class ReportedPlay:
    """A finished play, as a scan gave it."""

    recording: str
    reference: str
    start_s: float
    end_s: float
    alerted_at_s: float
    confidence: float
    reference_start_s: float
    reference_end_s: float


@dataclass(frozen=True, slots=True)
class Hit:
    play: TruePlay
    reports: list[ReportedPlay]
    """The one that overlaps it most, then the splits."""

    @property
    def f1(self) -> float:
        """The harmonic mean of the share of the play that was reported and the share of the report that was true."""
        play, report = self.play, self.reports[0]
        return 2 * _overlap_s(play, report) / (play.end_s - play.start_s + report.end_s - report.start_s)

    @property
    def edge_errors_s(self) -> tuple[float, float]:
        return abs(self.reports[0].start_s - self.play.start_s), abs(self.reports[0].end_s - self.play.end_s)

    @property
    def delay_s(self) -> float:
        return self.reports[0].alerted_at_s - self.play.start_s


@dataclass(frozen=True, slots=True)
class Score:
    hours: float = 0.0
    hits: list[Hit] = field(default_factory=list)
    missed: list[TruePlay] = field(default_factory=list)
    false: list[ReportedPlay] = field(default_factory=list)

    @classmethod
    def total(cls, scores: Iterable["Score"]) -> "Score":
        parts = list(scores)
        return cls(
            sum(part.hours for part in parts),
            [hit for part in parts for hit in part.hits],
            [play for part in parts for play in part.missed],
            [report for part in parts for report in part.false],
        )

    @property
    def plays(self) -> int:
        return len(self.hits) + len(self.missed)

    @property
    def splits(self) -> list[ReportedPlay]:
        return [report for hit in self.hits for report in hit.reports[1:]]

    def ndcr(self, missed: int, false: int, reference_hours: float) -> float:
        """The normalised detection cost rate that these errors would give on these recordings."""
        return missed / max(self.plays, 1) + BETA * false / (reference_hours * self.hours)

    def figures(self, reference_hours: float) -> dict[str, Any]:
        hits = self.hits
        return {
            "hours": round(self.hours, 3),
            "plays": self.plays,
            "found": len(hits),
            "missed": len(self.missed),
            "false": len(self.false),
            "splits": len(self.splits),
            "ndcr": round(self.ndcr(len(self.missed), len(self.false), reference_hours), 3),
            "f1": round(fmean(hit.f1 for hit in hits), 3) if hits else None,
            "edge_error": round(median(error for hit in hits for error in hit.edge_errors_s), 2) if hits else None,
            "delay": round(median(hit.delay_s for hit in hits), 2) if hits else None,
        }


def _overlap_s(play: TruePlay, report: ReportedPlay) -> float:
    return min(play.end_s, report.end_s) - max(play.start_s, report.start_s)


def _within_slack(play: TruePlay, report: ReportedPlay) -> bool:
    return max(play.start_s - min(report.start_s, report.alerted_at_s), report.end_s - play.end_s) <= SLACK_S


class TruePlays:
    """The true plays of one recording, arranged so that those under a report are quick to find."""

    def __init__(self, plays: Iterable[TruePlay]) -> None:
        self.plays = sorted(plays, key=lambda play: play.start_s)
        self._starts_s = [play.start_s for play in self.plays]
        self._longest_s = max((play.end_s - play.start_s for play in self.plays), default=0)

    def under(self, report: ReportedPlay) -> Iterator[TruePlay]:
        first = bisect_left(self._starts_s, report.start_s - self._longest_s)
        near = self.plays[first : bisect_right(self._starts_s, report.end_s)]
        return (play for play in near if _overlap_s(play, report) > 0)

    def score(self, reports: Iterable[ReportedPlay], seconds: float) -> Score:
        served: dict[TruePlay, list[ReportedPlay]] = defaultdict(list)
        false = []
        for report in sorted(reports, key=lambda report: report.start_s):
            fitting = [p for p in self.under(report) if p.reference == report.reference and _within_slack(p, report)]
            if fitting:
                served[max(fitting, key=lambda play: _overlap_s(play, report))].append(report)
            else:
                false.append(report)
        hits = [Hit(play, sorted(own, key=lambda report: -_overlap_s(play, report))) for play, own in served.items()]
        return Score(seconds / 3600, hits, [play for play in self.plays if play not in served], false)
