"""The streams that the journal knows, with their time zones."""

from datetime import tzinfo
from zoneinfo import ZoneInfo

from store.journal.database import Database

Zone = tzinfo | None
"""A time zone. None stands for the machine's own, as it does in `datetime`."""

STREAM_NUMBER = "(SELECT number FROM streams WHERE name = ?)"


class Streams:
    def __init__(self, database: Database) -> None:
        self._database = database

    def declare(self, name: str, timezone: str | None) -> None:
        """Add a stream, or change its zone: an IANA name, or None for the machine's."""
        self._database.execute(
            "INSERT INTO streams (name, timezone) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET timezone = ?2",
            name,
            timezone,
        )

    def ensure(self, name: str) -> None:
        """Add a stream in the machine's zone, unless it is known."""
        self._database.execute("INSERT OR IGNORE INTO streams (name) VALUES (?)", name)

    def zone(self, name: str) -> Zone:
        return _zone(self._database.value("SELECT timezone FROM streams WHERE name = ?", name))

    def zones(self) -> dict[str, Zone]:
        """Every stream that was ever monitored, in the order of their names."""
        rows = self._database.rows("SELECT name, timezone FROM streams ORDER BY name")
        return {name: _zone(timezone) for name, timezone in rows}

    def numbers(self) -> dict[str, int]:
        return dict(self._database.rows("SELECT name, number FROM streams"))

    def count_ended_play(self, name: str) -> None:
        self._database.execute("UPDATE streams SET plays_ended = plays_ended + 1 WHERE name = ?", name)

    def plays_ended(self) -> dict[str, int]:
        """How many plays have ever ended on each stream. No later correction lowers it."""
        return dict(self._database.rows("SELECT name, plays_ended FROM streams"))


def _zone(timezone: str | None) -> Zone:
    return ZoneInfo(timezone) if timezone else None
