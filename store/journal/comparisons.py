"""What comparing the streams' words has shown, and how far each kind of comparison has come."""

from dataclasses import dataclass
from math import inf
from typing import Literal

from store.intervals import SEAM_S, Interval, merged
from store.journal.database import Database
from store.journal.streams import STREAM_NUMBER

Comparison = Literal["streams", "recent", "repeats"]
"""New air is compared with the streams at about the same time, with the last hours, and with all that is held."""

OddityKind = Literal["looping", "diverged"]

_SAME_DELAY_S, _BRIDGED_S = 1.5, 6.0
_SHARED = (
    "SELECT a.name, b.name, start, end, delay_s FROM shared_air "
    "JOIN streams a ON a.number = stream JOIN streams b ON b.number = other"
)
_PAIR = f"stream = {STREAM_NUMBER} AND other = {STREAM_NUMBER}"


@dataclass(frozen=True, slots=True)
class SharedAir:
    """A stretch of `stream` that `other` carried too, `delay_s` later."""

    stream: str
    other: str
    start: float
    end: float
    delay_s: float

    def swapped(self) -> "SharedAir":
        return SharedAir(self.other, self.stream, self.start + self.delay_s, self.end + self.delay_s, -self.delay_s)


@dataclass(frozen=True, slots=True)
class Oddity:
    """A time in which a stream was stuck in a loop, or differed from the one that it should equal."""

    start: float
    end: float
    """How far it is known to have lasted."""
    over: bool


class Comparisons:
    def __init__(self, database: Database) -> None:
        self._database = database

    def done(self, comparison: Comparison, model: str, stream: str) -> list[Interval]:
        """The air that was compared by the words of this model, merged and in order."""
        sql = f"SELECT start, end FROM compared WHERE stream = {STREAM_NUMBER} AND comparison = ? AND model = ?"
        return merged(self._database.rows(sql, stream, comparison, model))

    def note_done(self, comparison: Comparison, model: str, stream: str, spans: list[Interval], since: float) -> None:
        """Add to what was compared. What ended before `since` is forgotten, and so are other models."""
        with self._database.transaction():
            spans = merged([*spans, *(span for span in self.done(comparison, model, stream) if span.end >= since)])
            self._database.execute(
                f"DELETE FROM compared WHERE stream = {STREAM_NUMBER} AND comparison = ?", stream, comparison
            )
            for span in spans:
                sql = f"INSERT INTO compared VALUES ({STREAM_NUMBER}, ?, ?, ?, ?)"
                self._database.execute(sql, stream, comparison, *span, model)

    def add_shared(self, new: SharedAir, least_s: float) -> None:
        """Join it with the stretches at the same delay that it touches, of which the longest gives the delay.

        If it touches none, it is kept only if it lasts `least_s`.
        """
        new = new if new.stream < new.other else new.swapped()
        near = self.shared(new.stream, new.other, new.start - _BRIDGED_S, new.end + _BRIDGED_S)
        joined = [each for each in near if abs(each.delay_s - new.delay_s) <= _SAME_DELAY_S]
        known = any(each.start <= new.start + SEAM_S and new.end <= each.end + SEAM_S for each in joined)
        if known or not (joined or new.end - new.start >= least_s):
            return
        with self._database.transaction():
            for each in joined:
                sql = f"DELETE FROM shared_air WHERE {_PAIR} AND end = ? AND delay_s = ?"
                self._database.execute(sql, each.stream, each.other, each.end, each.delay_s)
            joined.append(new)
            delay_s = max(joined, key=lambda each: each.end - each.start).delay_s
            values = max(each.end for each in joined), delay_s, min(each.start for each in joined)
            sql = f"REPLACE INTO shared_air VALUES ({STREAM_NUMBER}, {STREAM_NUMBER}, ?, ?, ?)"
            self._database.execute(sql, new.stream, new.other, *values)

    def shared(self, stream: str, other: str, start: float, end: float) -> list[SharedAir]:
        """What two streams shared in a stretch of the first one's time, in order."""
        if stream > other:
            near = (each.swapped() for each in self.shared(other, stream, start - 600, end + 600))
            return [each for each in near if each.start <= end and each.end >= start]
        sql = f"{_SHARED} WHERE {_PAIR} AND end >= ? AND start <= ? ORDER BY start"
        return [SharedAir(*row) for row in self._database.rows(sql, stream, other, start, end)]

    def all_shared(self, least_s: float, start: float, end: float) -> list[SharedAir]:
        """The stretches of at least this length that reach into a stretch of time, each from its earlier stream."""
        rows = self._database.rows(f"{_SHARED} WHERE end - start >= ? AND end >= ? AND start <= ?", least_s, start, end)
        return [each if each.delay_s >= 0 else each.swapped() for each in (SharedAir(*row) for row in rows)]

    def forget_shared(self, shorter_than_s: float, before: float) -> None:
        old = "FROM shared_air WHERE end - start < ? AND end < ?"
        if self._database.value(f"SELECT 1 {old}", shorter_than_s, before):  # Looking first holds up no writer.
            self._database.execute(f"DELETE {old}", shorter_than_s, before)

    def save_oddity(self, stream: str, kind: OddityKind, oddity: Oddity) -> None:
        sql = f"REPLACE INTO oddities VALUES ({STREAM_NUMBER}, ?, ?, ?, ?)"
        self._database.execute(sql, stream, kind, oddity.start, oddity.end, oddity.over)

    def oddities(self, stream: str, kind: OddityKind, start: float = -inf, end: float = inf) -> list[Oddity]:
        """Those that reach into a stretch of time or are not over, in order."""
        which = f"stream = {STREAM_NUMBER} AND kind = ? AND (end >= ? OR NOT over) AND start <= ?"
        rows = self._database.rows(
            f"SELECT start, end, over FROM oddities WHERE {which} ORDER BY start", stream, kind, start, end
        )
        return [Oddity(low, high, bool(over)) for low, high, over in rows]
