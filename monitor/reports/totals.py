"""The running totals of what a report counted, and of what it kept apart."""

from collections.abc import Sequence

from monitor.reports.wording import counted, length
from store.journal.tallies import CATEGORIES, Category


class Totals:
    def __init__(self, min_music_s: float) -> None:
        self._plays = dict.fromkeys(CATEGORIES, 0)
        self._seconds = dict.fromkeys(CATEGORIES, 0.0)
        self._wording: dict[Category, str] = {
            "cut_short": "spots cut short",
            "at_connect": "spots heard just after connecting",
            "outside_dates": "spots outside their valid days",
            "overlapped": "spots with another on top",
            "interrupted": "spots interrupted by an outage of the monitoring",
            "within_spot": "music within a spot",
            "too_short": f"music under {min_music_s:g} s",
        }

    def add(self, category: Category, plays: int, seconds: float) -> None:
        self._plays[category] += plays
        self._seconds[category] += seconds

    def statement(self, apart: Sequence[Category]) -> list[str]:
        others = "; ".join(f"{self._wording[category]}, {self._amount(category, 'play')}" for category in apart)
        return [f"Counted: {self._amount('counted', 'final play')}.", f"Totalled apart: {others}."]

    def _amount(self, category: Category, noun: str) -> str:
        plays = self._plays[category]
        return f"{counted(plays, noun)} ({length(self._seconds[category])})" if plays else counted(0, noun)
