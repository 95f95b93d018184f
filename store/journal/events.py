"""The ordered log of events, from which live feeds and webhooks both read."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec

from store.index.records import Kind
from store.journal.database import Database
from store.journal.records import Event, EventType

_PRUNE_BATCH = 5000


class Events:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, type: EventType, at: float, stream: str, kind: Kind | None, subject: str, data: Mapping[str, object]
    ) -> None:
        timestamp = datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
        body = msgspec.json.encode({"type": type, "timestamp": timestamp, "data": data})
        self.append(Event(0, f"msg_{secrets.token_hex(12)}", type, at, stream, kind, subject, body))

    def append(self, event: Event) -> None:
        """Raise an event under the next number. It keeps its id, so a receiver that has had it before ignores it."""
        row = (event.id, event.type, event.at, event.stream, event.kind, event.subject, event.body)
        self._database.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)

    def after(self, number: int, limit: int = 1000) -> list[Event]:
        sql = "SELECT * FROM events WHERE number > ? ORDER BY number LIMIT ?"
        return [Event(*row) for row in self._database.rows(sql, number, limit)]

    def references_played(self, after: int, last: int) -> list[str]:
        """The ids of the music whose plays ended or were amended in the events after one number, up to another."""
        sql = (
            "SELECT DISTINCT json_extract(CAST(body AS TEXT), '$.data.reference') FROM events "
            "WHERE number > ? AND number <= ? AND kind = 'music' AND type IN ('play.ended', 'play.amended')"
        )
        return [id for (id,) in self._database.rows(sql, after, last)]

    def start_of(self, play_id: str) -> Event | None:
        """The `play.started` of a play, while it is kept."""
        sql = "SELECT * FROM events WHERE subject = ? AND type = 'play.started' ORDER BY number DESC"
        row = self._database.execute(sql, play_id).fetchone()
        return Event(*row) if row else None

    def last_number(self) -> int:
        return self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0

    def forget_up_to(self, number: int) -> None:
        self._database.execute("DELETE FROM events WHERE number <= ?", number)

    def prune(self, before: float) -> int:
        """Forget a batch of old events that no webhook still needs, and say how many. Their plays stay."""
        sql = """
            DELETE FROM events WHERE number IN (
                SELECT number FROM (
                    SELECT number, at FROM events
                    WHERE number <= coalesce((SELECT min(collected) FROM webhooks), number)
                        AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = number)
                    ORDER BY number LIMIT ?
                ) WHERE at < ?
            )"""
        return self._database.execute(sql, _PRUNE_BATCH, before).rowcount
