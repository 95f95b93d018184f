"""The streams that the journal knows, with their time zones, tags and retention."""

import json
from collections.abc import Mapping
from datetime import tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from store.journal.database import Database

Zone = tzinfo | None
"""A time zone. None stands for the machine's own, as it does in `datetime`."""

STREAM_NUMBER = "(SELECT number FROM streams WHERE name = ?)"


class Retention(NamedTuple):
    """How long a stream's air and its spots' clips are kept. None leaves it to the archive's own setting."""

    air_days: float | None = None
    clip_days: float | None = None


class Streams:
    def __init__(self, database: Database) -> None:
        self._database = database

    def declare(
        self, name: str, timezone: str | None, tags: Mapping[str, str] | None = None, retention: Retention | None = None
    ) -> None:
        """Add a stream, or change what is known of it. Its zone is an IANA name, or None for the machine's."""
        self._database.execute(
            "INSERT INTO streams (name, timezone, tags, archive_days, clip_days) VALUES (?1, ?2, ?3, ?4, ?5) "
            "ON CONFLICT (name) DO UPDATE SET timezone = ?2, tags = ?3, archive_days = ?4, clip_days = ?5",
            name,
            timezone,
            json.dumps(tags or {}),
            *(retention or Retention()),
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

    def tags(self) -> dict[str, dict[str, str]]:
        """The tags of each stream that has any, as they are now or were when it was removed."""
        rows = self._database.rows("SELECT name, tags FROM streams WHERE tags != '{}'")
        return {name: json.loads(tags) for name, tags in rows}

    def retentions(self) -> dict[str, Retention]:
        """That of each stream which has its own."""
        sql = "SELECT name, archive_days, clip_days FROM streams WHERE coalesce(archive_days, clip_days) IS NOT NULL"
        return {name: Retention(*days) for name, *days in self._database.rows(sql)}

    def numbers(self) -> dict[str, int]:
        return dict(self._database.rows("SELECT name, number FROM streams"))

    def count_ended_play(self, name: str) -> None:
        self._database.execute("UPDATE streams SET plays_ended = plays_ended + 1 WHERE name = ?", name)

    def plays_ended(self) -> dict[str, int]:
        """How many plays have ever ended on each stream. No later correction lowers it."""
        return dict(self._database.rows("SELECT name, plays_ended FROM streams"))


def _zone(timezone: str | None) -> Zone:
    return ZoneInfo(timezone) if timezone else None
