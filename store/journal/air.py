"""What is known of each stream's air apart from plays: monitored time, outages, silences, content and titles."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from math import inf
from typing import Any

from store.intervals import SEAM_S, gaps, within
from store.journal.database import Database
from store.journal.records import Fault, Monitored, Outage, Silence, Stretch, Title
from store.journal.streams import STREAM_NUMBER

NOT_RUNNING = "the monitor was not running"
NOT_YET_MONITORED = "monitoring had not begun"

_STRETCH_SEAM_S = 0.25  # A stream's time is corrected in steps of 0.1 s, which may come between two stretches.


class Air:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_monitored(self, stream: str, span: Monitored) -> None:
        """Put a span on record. Where it overlaps others, the air was searched for what either was searched for."""
        old = self.monitored(stream, span.start - SEAM_S, span.end + SEAM_S)
        new = _overlaid(old, span)
        key = f"stream = {STREAM_NUMBER} AND start = ?"
        with self._database.transaction():
            for start in {s.start for s in old} - {s.start for s in new}:
                self._database.execute(f"DELETE FROM monitored WHERE {key}", stream, start)
            for s in new:
                if s not in old:
                    self._put("monitored", stream, s.start, s.end, s.searched_below)

    def remove_monitored(self, stream: str, start: float, end: float) -> None:
        """Make a stretch of time an outage again."""
        with self._database.transaction():
            for span in self.monitored(stream, start, end):
                sql = f"DELETE FROM monitored WHERE stream = {STREAM_NUMBER} AND start = ?"
                self._database.execute(sql, stream, span.start)
                for rest in gaps([(start, end)], span.start, span.end):
                    self._put("monitored", stream, *rest, span.searched_below)

    def mark_unsearched(self, stream: str, start: float, end: float) -> None:
        """Have the next look-back search what was monitored of a stretch of time for every reference."""
        with self._database.transaction():
            spans = within(((span.start, span.end) for span in self.monitored(stream, start, end)), start, end)
            self.remove_monitored(stream, start, end)
            for span in spans:
                self._put("monitored", stream, *span, 0)

    def monitored(self, stream: str, start: float = -inf, end: float = inf) -> list[Monitored]:
        """The spans that reach into a stretch of time, in order and not clipped to it."""
        rows = self._from_last_before("monitored", "start, end, searched_below", stream, start, end)
        return [Monitored(*row) for row in rows if row[1] >= start]

    def monitored_until(self, stream: str) -> float | None:
        """The end of the stream's latest monitored span, if it has any."""
        row = self._latest("monitored", "end", stream)
        return row[0] if row else None

    def highest_searched_below(self) -> int:
        """The lowest number in the catalogue for which, as for all higher ones, no air has been searched."""
        return self._database.value("SELECT max(searched_below) FROM monitored") or 0

    def first_on_record(self, stream: str) -> float | None:
        """When the stream was first monitored, or first tried."""
        sql = f"SELECT min(start) FROM {{}} WHERE stream = {STREAM_NUMBER}"
        starts = [self._database.value(sql.format(table), stream) for table in ("monitored", "faults")]
        return min((start for start in starts if start is not None), default=None)

    def outages(self, stream: str, start: float, end: float) -> list[Outage]:
        """All of a stretch of time that was not monitored, in order, clipped to it, and split by cause."""
        missing = gaps(((span.start, span.end) for span in self.monitored(stream, start, end)), start, end)
        if not missing:
            return []
        first = self.first_on_record(stream)
        began = inf if first is None else first
        return [
            outage for low, high in missing for outage in _by_cause(low, high, self.faults(stream, low, high), began)
        ]

    def save_fault(self, stream: str, fault: Fault) -> None:
        self._put("faults", stream, fault.start, fault.end, fault.cause, fault.announced)

    def end_faults(self, stream: str, at: float) -> None:
        """End a stream's faults at `at`. Buffered audio can predate the last failed attempts, which then go."""
        self._database.execute(f"DELETE FROM faults WHERE stream = {STREAM_NUMBER} AND start >= ?", stream, at)
        if (last := self.last_fault(stream)) and (last.end is None or last.end > at):
            self.save_fault(stream, replace(last, end=at))

    def faults(self, stream: str, start: float, end: float) -> list[Fault]:
        """The faults that reach into a stretch of time, in order."""
        rows = self._from_last_before("faults", "start, end, cause, announced", stream, start, end)
        return [Fault(row[0], row[1], row[2], bool(row[3])) for row in rows if row[1] is None or row[1] > start]

    def last_fault(self, stream: str) -> Fault | None:
        row = self._latest("faults", "start, end, cause, announced", stream)
        return Fault(row[0], row[1], row[2], bool(row[3])) if row else None

    def save_silence(self, stream: str, silence: Silence) -> None:
        self._put("silences", stream, silence.start, silence.end)

    def silences(self, stream: str, start: float, end: float) -> list[Silence]:
        rows = self._from_last_before("silences", "start, end", stream, start, end)
        return [Silence(*row) for row in rows if row[1] is None or row[1] > start]

    def last_silence(self, stream: str) -> Silence | None:
        row = self._latest("silences", "start, end", stream)
        return Silence(*row) if row else None

    def add_stretch(self, stream: str, new: Stretch) -> None:
        """Label what has no label yet. A stretch that it goes on from, with the same content, is made longer."""
        start, end = round(new.start, 3), round(new.end, 3)
        known = self.stretches(stream, start - _STRETCH_SEAM_S, end)
        for low, high in gaps(((each.start, each.end) for each in known), start, end):
            if before := next((each for each in known if 0 <= low - each.end <= _STRETCH_SEAM_S), None):
                low = before.start if before.content == new.content else before.end
            self._put("stretches", stream, low, high, new.content)

    def stretches(self, stream: str, start: float, end: float) -> list[Stretch]:
        """The labelled stretches that reach into a stretch of time, in order and not clipped to it."""
        rows = self._from_last_before("stretches", "start, end, content", stream, start, end)
        return [Stretch(*row) for row in rows if row[1] > start]

    def add_connection(self, stream: str, at: float) -> None:
        self._put("connections", stream, at)

    def connected_between(self, stream: str, start: float, end: float) -> bool:
        return any(at >= start for (at,) in self._from_last_before("connections", "start", stream, start, end))

    def add_title(self, stream: str, title: Title) -> None:
        self._put("titles", stream, title.start, title.title)

    def titles(self, stream: str, start: float, end: float) -> list[Title]:
        """The title in force at `start`, and those that followed up to `end`."""
        return [Title(*row) for row in self._from_last_before("titles", "start, title", stream, start, end)]

    def _put(self, table: str, stream: str, *values: object) -> None:
        self._database.execute(f"REPLACE INTO {table} VALUES ({STREAM_NUMBER}{', ?' * len(values)})", stream, *values)

    def _latest(self, table: str, columns: str, stream: str) -> Any:
        sql = f"SELECT {columns} FROM {table} WHERE stream = {STREAM_NUMBER} ORDER BY start DESC LIMIT 1"
        return self._database.execute(sql, stream).fetchone()

    def _from_last_before(self, table: str, columns: str, stream: str, start: float, end: float) -> Iterator[Any]:
        """The rows that start in a stretch of time, and the one before them, which alone can reach into it."""
        of_stream = f"FROM {table} WHERE stream = (SELECT number FROM streams WHERE name = ?1)"
        first = f"coalesce((SELECT max(start) {of_stream} AND start <= ?2), ?2)"
        sql = f"SELECT {columns} {of_stream} AND start BETWEEN {first} AND ?3 ORDER BY start"
        return self._database.rows(sql, stream, start, end)


def _overlaid(old: list[Monitored], span: Monitored) -> list[Monitored]:
    """Merge `span` into the spans that it touches. Where they overlap, the higher `searched_below` holds."""
    edges = sorted({edge for s in [*old, span] for edge in (s.start, s.end)})
    spans: list[Monitored] = []
    below = iter(old)
    under = next(below, None)
    for start, end in pairwise(edges):
        while under and under.end <= start:
            under = next(below, None)
        searched = span.searched_below
        if under and under.start <= start:
            searched = max(under.searched_below, searched if span.start <= start < span.end else 0)
        if spans and spans[-1].searched_below == searched:
            start = spans.pop().start
        spans.append(Monitored(start, end, searched))
    return spans


def _by_cause(start: float, end: float, faults: Iterable[Fault], began: float) -> Iterator[Outage]:
    """Split a gap where its cause changes. A fault explains the gap up to the next one."""
    causes = {start: NOT_RUNNING if start >= began else NOT_YET_MONITORED}
    for fault in faults:
        if fault.start < end - SEAM_S:
            causes[fault.start if fault.start > start + SEAM_S else start] = fault.cause
    changes = [
        (at, cause) for (_, previous), (at, cause) in pairwise([(0.0, ""), *causes.items()]) if cause != previous
    ]
    for (low, cause), (high, _) in pairwise([*changes, (end, "")]):
        yield Outage(low, high, cause)
