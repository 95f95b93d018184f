"""Closed days, and the plays that have changed since their day was closed.

The table `plays` always holds a play as it now stands. The first time that a play of a closed day is written, it is
listed in `changes`, and the row that it had until then is copied to `closed_plays`.
"""

import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from datetime import time as time_of_day
from math import inf
from typing import Any

from store.journal.database import Database
from store.journal.streams import STREAM_NUMBER, Streams, Zone

_SELECT = (
    "SELECT c.number, name, day, day_start, at, author, reason, reopened_at, reopened_by, reopened_for "
    "FROM closings c LEFT JOIN streams s ON s.number = c.stream"
)


@dataclass(frozen=True, slots=True)
class Closing:
    """It closes all days up to and including `day`, on one stream or, without a `stream`, on all."""

    number: int
    stream: str | None
    day: date
    day_start: time_of_day
    at: float
    author: str
    reason: str
    reopened_at: float | None
    reopened_by: str | None
    reopened_for: str | None
    """The reason for which it was taken back."""


def end_of_day(day: date, day_start: time_of_day, zone: Zone) -> float:
    return datetime.combine(day + timedelta(days=1), day_start, zone).timestamp()


class Closings:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._streams = Streams(database)

    def add(
        self, stream: str | None, day: date, day_start: time_of_day, reason: str, author: str, at: float | None = None
    ) -> Closing:
        columns = "stream, day, day_start, at, author, reason"
        values = (stream, day.isoformat(), f"{day_start:%H:%M}", at or time.time(), author, reason)
        sql = f"INSERT INTO closings ({columns}) VALUES ({STREAM_NUMBER}, ?, ?, ?, ?, ?)"
        return self._get(self._database.execute(sql, *values).lastrowid)

    def take_back(self, closing: Closing, reason: str, author: str, at: float | None = None) -> Closing:
        """Reopen the days that no other closing covers. Their changes then count like any other play."""
        sql = "UPDATE closings SET reopened_at = ?, reopened_by = ?, reopened_for = ? WHERE number = ?"
        with self._database.transaction():
            self._database.execute(sql, at or time.time(), author, reason, closing.number)
            for stream in self._streams.numbers():
                self._forget_open_changes(self.closed_until(stream), f"stream = {STREAM_NUMBER}", stream)
        return self._get(closing.number)

    def history(self) -> list[Closing]:
        """Every closing, also those that were taken back, oldest first."""
        return [_closing(row) for row in self._database.rows(f"{_SELECT} ORDER BY c.number")]

    def any_in_force(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM closings WHERE reopened_at IS NULL"))

    def closed_until(self, stream: str) -> float:
        """The instant at which a stream's last closed day ends, or minus infinity if none is closed."""
        latest = "ORDER BY day DESC, day_start DESC LIMIT 1"
        sql = f"{_SELECT} WHERE reopened_at IS NULL AND (c.stream IS NULL OR name = ?) {latest}"
        if row := self._database.execute(sql, stream).fetchone():
            closing = _closing(row)
            return end_of_day(closing.day, closing.day_start, self._streams.zone(stream))
        return -inf

    def note_change(self, stream: str, key: int, stored_start: float | None, start: float) -> None:
        """Call it before a play is written. `stored_start` is that of the row that is about to be replaced."""
        until, database = self.closed_until(stream), self._database
        if until == -inf:
            return
        if not self.is_change(key):
            if min(start, inf if stored_start is None else stored_start) >= until:
                return
            database.execute("INSERT INTO closed_plays SELECT * FROM plays WHERE id = ? AND status != 'open'", key)
        database.execute(f"REPLACE INTO changes VALUES (?, {STREAM_NUMBER}, ?)", key, stream, start)
        self._forget_open_changes(until, "play = ?", key)

    def is_change(self, key: int) -> bool:
        """Whether a play was written after its day was closed."""
        return bool(self._database.value("SELECT 1 FROM changes WHERE play = ?", key))

    def forget_change(self, key: int) -> None:
        """Take a play, as it now stands, for what was billed."""
        self.forget_closed_state(key)
        self._database.execute("DELETE FROM changes WHERE play = ?", key)

    def forget_closed_state(self, key: int) -> None:
        """Take a changed play for one that was not on record when its day was closed."""
        self._database.execute("DELETE FROM closed_plays WHERE id = ?", key)

    def _forget_open_changes(self, until: float, condition: str, parameter: object) -> None:
        """A play is no change if it lies in open time, both as it stands and as it was closed."""
        was_closed = "EXISTS (SELECT 1 FROM closed_plays WHERE id = play AND closed_plays.start < ?2)"
        open_changes = f"FROM changes WHERE {condition} AND start >= ?2 AND NOT {was_closed}"
        self._database.execute(f"DELETE FROM closed_plays WHERE id IN (SELECT play {open_changes})", parameter, until)
        self._database.execute(f"DELETE {open_changes}", parameter, until)

    def _get(self, number: int | None) -> Closing:
        return _closing(self._database.execute(f"{_SELECT} WHERE c.number = ?", number).fetchone())


def _closing(row: Any) -> Closing:
    return Closing(row[0], row[1], date.fromisoformat(row[2]), time_of_day.fromisoformat(row[3]), *row[4:])
