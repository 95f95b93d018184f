"""Holds: stretches of recorded air that are kept past their expiry, as evidence in a dispute."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from store.errors import UsageError
from store.intervals import Interval, merged
from store.journal.database import Database
from store.journal.streams import STREAM_NUMBER

LONGEST_HOLD_DAYS = 400

_SELECT = "SELECT h.number, name, start, end, reason, author, at FROM holds h JOIN streams s ON s.number = h.stream"
_INSERT = f"INSERT INTO holds (stream, start, end, reason, author, at) VALUES ({STREAM_NUMBER}, ?, ?, ?, ?, ?)"


@dataclass(frozen=True, slots=True)
class Hold:
    number: int
    stream: str
    start: float
    end: float
    reason: str
    author: str
    at: float
    """When it was placed."""


class Holds:
    def __init__(self, database: Database) -> None:
        self._database = database

    def place(self, stream: str, windows: Iterable[tuple[float, float]], reason: str, author: str) -> list[Hold]:
        """Hold these windows of a stream's air, and return the holds that cover them.

        Windows that touch become one hold. A window that a hold already covers gets no second one.
        """
        with self._database.transaction():
            if self._database.value(f"SELECT {STREAM_NUMBER}", stream) is None:
                raise UsageError(f"the journal has no stream named {stream!r}")
            return list(dict.fromkeys(self._cover(stream, window, reason, author) for window in merged(windows)))

    def release(self, numbers: Iterable[int], author: str) -> None:
        """Let the air of these holds expire. Their rows stay, with who released them and when."""
        sql = "UPDATE holds SET released_at = ?, released_by = ? WHERE number = ? AND released_at IS NULL"
        with self._database.transaction():
            for number in numbers:
                self._database.execute(sql, time.time(), author, number)

    def restore(self, hold: Hold) -> None:
        """Take in a hold from another journal, unless this one has it, in force or released."""
        same = f"SELECT 1 FROM holds WHERE stream = {STREAM_NUMBER} AND start = ? AND at = ?"
        if not self._database.value(same, hold.stream, hold.start, hold.at):
            self._database.execute(_INSERT, hold.stream, hold.start, hold.end, hold.reason, hold.author, hold.at)

    def in_force(self) -> list[Hold]:
        """The holds that have not been released, by stream and then by time."""
        return [Hold(*row) for row in self._database.rows(f"{_SELECT} WHERE released_at IS NULL ORDER BY name, start")]

    def spans(self) -> dict[str, list[Interval]]:
        """The time that is on hold on each stream, merged and in order."""
        by_stream = defaultdict(list)
        for hold in self.in_force():
            by_stream[hold.stream].append((hold.start, hold.end))
        return {stream: merged(spans) for stream, spans in by_stream.items()}

    def _cover(self, stream: str, window: Interval, reason: str, author: str) -> Hold:
        if not 0 < window.end - window.start <= LONGEST_HOLD_DAYS * 86400:
            raise UsageError(f"a hold must end after it starts, and within {LONGEST_HOLD_DAYS} days")
        covering = f"{_SELECT} WHERE name = ? AND start <= ? AND end >= ? AND released_at IS NULL"
        if row := self._database.execute(covering, stream, *window).fetchone():
            return Hold(*row)
        values = (stream, *window, reason, author, time.time())
        number = self._database.execute(_INSERT, *values).lastrowid
        assert number
        return Hold(number, *values)
