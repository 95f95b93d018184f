"""Discoveries: unknown things that were heard more than once, each with its airings."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from store.errors import AirtallyError
from store.journal.database import Database
from store.journal.streams import STREAM_NUMBER

LONGEST_DISCOVERY_S = 600.0

DiscoveryState = Literal["new", "open", "accepted", "dismissed"]
"""One is `new` until `discovery.found` was raised for it."""

_SELECT = "SELECT id, state, seconds, found_at, reference FROM discoveries"
_AIRINGS = "SELECT discovery, name, start, end, difference FROM repeats JOIN streams ON number = stream"


class UnknownDiscoveryError(AirtallyError):
    """No discovery has this id."""


@dataclass(frozen=True, slots=True)
class Discovery:
    id: str
    state: DiscoveryState
    seconds: float
    found_at: float
    reference: str | None
    """The id under which it was accepted."""


@dataclass(frozen=True, slots=True)
class Repeat:
    """One airing of a discovery."""

    discovery: str
    stream: str
    start: float
    end: float
    difference: float
    """The least share of bits by which its words differed from another airing's. The cleanest airing has the least."""


class Discoveries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, seconds: float, model: str, codes: bytes, state: DiscoveryState = "new") -> str:
        """`codes` are the words of one airing, by which it is still known when its air has expired."""
        id = f"dis_{secrets.token_hex(5)}"
        with self._database.transaction():
            self._database.execute("INSERT INTO discoveries VALUES (?, ?, ?, ?, NULL)", id, state, seconds, time.time())
            self.set_words(id, seconds, model, codes)
        return id

    def get(self, id: str) -> Discovery:
        if row := self._database.execute(f"{_SELECT} WHERE id = ?", id).fetchone():
            return Discovery(*row)
        raise UnknownDiscoveryError(f"there is no discovery {id!r}")

    def in_state(self, *states: DiscoveryState) -> list[Discovery]:
        marks = ", ".join("?" * len(states))
        return [Discovery(*row) for row in self._database.rows(f"{_SELECT} WHERE state IN ({marks})", *states)]

    def set_state(self, id: str, state: DiscoveryState) -> None:
        self._database.execute("UPDATE discoveries SET state = ? WHERE id = ?", state, id)

    def accept(self, id: str, reference: str) -> None:
        """From now on the recogniser finds it, so its words and its airings go."""
        with self._database.transaction():
            self._database.execute(
                "UPDATE discoveries SET state = 'accepted', reference = ? WHERE id = ?", reference, id
            )
            self._database.execute("DELETE FROM discovery_words WHERE discovery = ?", id)
            self.remove_repeats(id)

    def merge(self, id: str, into: str) -> None:
        """Give a discovery's airings to another, and delete it."""
        with self._database.transaction():
            self._database.execute("UPDATE OR REPLACE repeats SET discovery = ? WHERE discovery = ?", into, id)
            self._database.execute("DELETE FROM discovery_words WHERE discovery = ?", id)
            self._database.execute("DELETE FROM discoveries WHERE id = ?", id)

    def set_words(self, id: str, seconds: float, model: str, codes: bytes) -> None:
        self._database.execute("UPDATE discoveries SET seconds = ? WHERE id = ?", seconds, id)
        self._database.execute("REPLACE INTO discovery_words VALUES (?, ?, ?)", id, model, codes)

    def words(self, id: str) -> tuple[str, bytes]:
        """The digest of their model, and the codes."""
        row = self._database.execute("SELECT model, codes FROM discovery_words WHERE discovery = ?", id).fetchone()
        return (row[0], row[1]) if row else ("", b"")

    def all_words(self, model: str) -> Iterator[tuple[str, bytes]]:
        return self._database.rows("SELECT discovery, codes FROM discovery_words WHERE model = ?", model)

    def without_words(self, model: str) -> list[str]:
        """The discoveries whose words are of another model."""
        return [id for (id,) in self._database.rows("SELECT discovery FROM discovery_words WHERE model != ?", model)]

    def save_repeat(self, repeat: Repeat) -> None:
        values = repeat.stream, repeat.start, repeat.discovery, repeat.end, repeat.difference, time.time()
        self._database.execute(f"REPLACE INTO repeats VALUES ({STREAM_NUMBER}, ?, ?, ?, ?, ?)", *values)

    def remove_repeats(self, id: str) -> None:
        self._database.execute("DELETE FROM repeats WHERE discovery = ?", id)

    def repeats_of(self, id: str) -> list[Repeat]:
        return [Repeat(*row) for row in self._database.rows(f"{_AIRINGS} WHERE discovery = ? ORDER BY start, name", id)]

    def repeats_on(self, stream: str, start: float, end: float) -> list[Repeat]:
        """The airings that reach into a stretch of time, in order."""
        sql = f"{_AIRINGS} WHERE name = ? AND start BETWEEN ? AND ? AND end > ? ORDER BY start"
        return [Repeat(*row) for row in self._database.rows(sql, stream, start - 2 * LONGEST_DISCOVERY_S, end, start)]

    def counts(self) -> dict[str, int]:
        """How many airings each discovery has."""
        return dict(self._database.rows("SELECT discovery, count(*) FROM repeats GROUP BY discovery"))

    def successions(self, seam_s: float) -> list[tuple[str, str, int]]:
        """Two undecided discoveries, and how often the second began within `seam_s` of the end of the first."""
        undecided = "(SELECT id FROM discoveries WHERE state IN ('new', 'open'))"
        sql = f"""
            SELECT a.discovery, b.discovery, count(*) FROM repeats a CROSS JOIN repeats b
            ON b.stream = a.stream AND b.start BETWEEN a.end - ?1 AND a.end + ?1 AND b.discovery != a.discovery
            GROUP BY 1, 2 HAVING a.discovery IN {undecided} AND b.discovery IN {undecided}
        """
        return list(self._database.rows(sql, seam_s))

    def expire(self, stream: str, held_from: float, noted_before: float) -> None:
        """Forget a stream's old airings whose air is gone."""
        sql = f"DELETE FROM repeats WHERE stream = {STREAM_NUMBER} AND start < ?2 AND end <= ?2 AND noted_at < ?3"
        self._database.execute(sql, stream, held_from, noted_before)

    def forget_those_without_airings(self) -> None:
        """Those that were dismissed stay, so that they are never listed again."""
        gone = "SELECT id FROM discoveries WHERE state IN ('new', 'open') AND id NOT IN (SELECT discovery FROM repeats)"
        if self._database.value(gone):
            with self._database.transaction():
                self._database.execute(f"DELETE FROM discovery_words WHERE discovery IN ({gone})")
                self._database.execute(f"DELETE FROM discoveries WHERE id IN ({gone})")
