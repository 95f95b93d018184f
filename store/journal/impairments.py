"""The times at which a stream hissed, had a dead channel, or cancelled in mono."""

from store.journal.database import Database
from store.journal.records import Impaired, Impairment
from store.journal.streams import STREAM_NUMBER

_SELECT = f"SELECT impairment, start, end, cause FROM impairments WHERE stream = {STREAM_NUMBER}"


class Impairments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, stream: str, time: Impaired) -> None:
        sql = f"REPLACE INTO impairments VALUES ({STREAM_NUMBER}, ?, ?, ?, ?)"
        self._database.execute(sql, stream, time.impairment, time.start, time.end, time.cause)

    def last(self, stream: str, impairment: Impairment) -> Impaired | None:
        rows = self._database.rows(f"{_SELECT} AND impairment = ? ORDER BY start DESC LIMIT 1", stream, impairment)
        return next((Impaired(*row) for row in rows), None)

    def lasting(self) -> dict[str, list[Impaired]]:
        """By stream, those that have not ended."""
        sql = "SELECT name, impairment, start, end, cause FROM impairments JOIN streams ON number = stream"
        found: dict[str, list[Impaired]] = {}
        for stream, *row in self._database.rows(f"{sql} WHERE end IS NULL"):
            found.setdefault(stream, []).append(Impaired(*row))
        return found
