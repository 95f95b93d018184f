"""The settings of the streams that are not in the config. They hold passwords and keys."""

import time
from dataclasses import dataclass

from store.journal.database import Database

_SELECT = "SELECT name, settings, author, at FROM added_streams"


@dataclass(frozen=True, slots=True, repr=False)
class AddedStream:
    name: str
    settings: str
    """A JSON object with the keys of a `[[stream]]` section."""
    author: str
    at: float
    """When it was last changed."""


class AddedStreams:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[AddedStream]:
        """In the order of their names."""
        return [AddedStream(*row) for row in self._database.rows(f"{_SELECT} ORDER BY name")]

    def get(self, name: str) -> AddedStream | None:
        row = self._database.execute(f"{_SELECT} WHERE name = ?", name).fetchone()
        return AddedStream(*row) if row else None

    def save(self, name: str, settings: str, author: str) -> None:
        sql = "INSERT OR REPLACE INTO added_streams (name, settings, author, at) VALUES (?, ?, ?, ?)"
        self._database.execute(sql, name, settings, author, time.time())

    def remove(self, name: str) -> None:
        self._database.execute("DELETE FROM added_streams WHERE name = ?", name)

    def revision(self) -> tuple[int, int]:
        """A value that differs whenever the streams do, since each saving gives its row a number never used before."""
        sql = "SELECT (SELECT count(*) FROM added_streams), (SELECT coalesce(max(number), 0) FROM added_streams)"
        count, newest = self._database.execute(sql).fetchone()
        return count, newest
