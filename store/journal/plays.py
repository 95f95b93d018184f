"""Storing plays, the pieces of those that are open, and their amendments."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from store.index.manifest import folded
from store.index.records import Kind, Reference
from store.journal.database import Database
from store.journal.records import Action, Amendment, Piece, Play
from store.journal.streams import STREAM_NUMBER
from store.journal.tallies import tally

_FLAGS = ("complete", "at_connect", "interrupted", "found_later", "manual", "corrected")
_VALUES = (
    *("status", "start", "end", "within", "alerted_at", "reference_start", "reference_end", "coverage"),
    *("speed", "pitch", "confidence", "revision", "run", "sighting"),
)
_FIELDS = _FLAGS + _VALUES
_fields_of = attrgetter(*_FIELDS)
_SAVE = (
    f"REPLACE INTO plays (stream, id, kind, reference, edition, copies, {', '.join(_FIELDS)}) "
    f"VALUES ({STREAM_NUMBER}{', ?' * (5 + len(_FIELDS))})"
)
_SELECT = (
    f"SELECT p.id, s.name, e.id, e.kind, e.duration_s, e.metadata, p.copies, p.{', p.'.join(_FIELDS)} "
    "FROM plays p {index} CROSS JOIN streams s ON s.number = p.stream "
    "CROSS JOIN editions e ON e.number = p.edition WHERE "
)
_PLAY_ID = re.compile(r"pl_([0-7][0-9a-f]{15})")
_LONGEST_PLAY_S = 6 * 3600
"""How far back to look for plays that reach into a stretch of time."""

_sorted_json = msgspec.json.Encoder(order="sorted")


def play_id(key: int) -> str:
    return f"pl_{key:016x}"


def play_key(id: str) -> int:
    """The number under which a play is stored, or -1 for text that is no play's id."""
    match = _PLAY_ID.fullmatch(id)
    return int(match[1], 16) if match else -1


def searched_text(reference: Reference) -> bytes:
    return folded(" ".join([reference.id, *reference.metadata.values()]))


@lru_cache(maxsize=4096)
def stored_reference(id: str, kind: Kind, duration_s: float, metadata: str) -> Reference:
    return Reference(id, kind, duration_s, msgspec.json.decode(metadata))


class Plays:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, play: Play) -> None:
        """Store a play, in the place of the one with its id."""
        copies = msgspec.json.encode(play.copies).decode() if play.copies else None
        key = play_key(play.id)
        with self._database.transaction():
            numbers = self.edition(play.reference)
            tally(self._database, -1, "p.id = ?", key)
            self._database.execute(_SAVE, play.stream, key, play.reference.kind, *numbers, copies, *_fields_of(play))
            tally(self._database, +1, "p.id = ?", key)

    def edition(self, reference: Reference) -> tuple[int, int]:
        """The numbers of a reference's first edition and of its present one, which is stored if it is new."""
        database = self._database
        row = (reference.id, reference.kind, reference.duration_s, _sorted_json.encode(reference.metadata).decode())
        sql = "SELECT reference, number FROM editions WHERE (id, kind, duration_s, metadata) = (?, ?, ?, ?)"
        numbers: tuple[int, int] | None = database.execute(sql, *row).fetchone()
        if numbers:
            return numbers
        edition = 1 + (database.value("SELECT max(number) FROM editions") or 0)
        first = database.value("SELECT reference FROM editions WHERE id = ?", reference.id) or edition
        database.execute("INSERT INTO editions VALUES (?, ?, ?, ?, ?, ?)", edition, first, *row)
        database.execute("INSERT INTO edition_words VALUES (?, ?, ?)", edition, first, searched_text(reference))
        for name in reference.metadata:
            database.execute("INSERT OR IGNORE INTO metadata_names VALUES (?)", name)
        return first, edition

    def metadata_names(self) -> list[str]:
        return [name for (name,) in self._database.rows("SELECT name FROM metadata_names")]

    def get(self, id: str) -> Play | None:
        return next(self.where("p.id = ?", play_key(id)), None)

    def overlapping(self, stream: str, start: float, end: float, *, akin_to: Play | None = None) -> list[Play]:
        """A stream's plays of any status that reach into a stretch of time, in order.

        `akin_to` leaves out those that are closed and came from another sighting of that play's run.
        """
        condition = f"p.stream = {STREAM_NUMBER} AND p.start BETWEEN ? AND ? AND p.end >= ?"
        parameters: tuple[object, ...] = stream, start - _LONGEST_PLAY_S, end, start
        if akin_to:
            condition += " AND (p.run IS NOT ? OR p.sighting = ? OR +p.status = 'open')"
            parameters += akin_to.run, akin_to.sighting
        return list(self.where(f"{condition} ORDER BY p.start", *parameters))

    def of_references(self, stream: str, ids: Collection[str], start: float, end: float) -> list[Play]:
        """A stream's open and final plays of these references or of their copies, in order."""
        named = "SELECT value FROM json_each(?4)"
        condition = (
            f"p.stream = {STREAM_NUMBER} AND p.start BETWEEN ?2 AND ?3 AND +p.status IN ('open', 'final') "
            f"AND (+p.reference IN (SELECT reference FROM editions WHERE id IN ({named})) OR (p.copies IS NOT NULL "
            f"AND EXISTS (SELECT 1 FROM json_each(p.copies) WHERE value IN ({named})))) ORDER BY p.start"
        )
        return list(self.where(condition, stream, start, end, msgspec.json.encode(list(ids)).decode()))

    def editions(self, numbers: Sequence[int]) -> tuple[list[str], list[Kind], list[dict[str, str]]]:
        """The reference's id, the kind and the metadata of each of these editions, in order."""
        sql = (
            "SELECT json_group_array(e.id), json_group_array(kind), printf('[%s]', group_concat(metadata)) "
            "FROM json_each(?) CROSS JOIN editions e ON number = value"
        )
        ids, kinds, metadata = next(self._database.rows(sql, msgspec.json.encode(numbers).decode()))
        return msgspec.json.decode(ids), msgspec.json.decode(kinds), msgspec.json.decode(metadata)

    def references(self, kind: Kind) -> Iterator[Reference]:
        """Every edition of one kind that has played, the oldest first."""
        sql = "SELECT id, kind, duration_s, metadata FROM editions WHERE kind = ? ORDER BY number"
        return (stored_reference(*row) for row in self._database.rows(sql, kind))

    def open(self) -> list[Play]:
        return list(self.where("p.status = 'open' ORDER BY p.start", index="plays_by_time"))

    def where(self, condition: str, *parameters: object, index: str | None = None) -> Iterator[Play]:
        """The plays that meet a condition in SQL, in which they are `p`."""
        select = _SELECT.format(index=f"INDEXED BY {index}" if index else "")
        return map(_play, self._database.rows(select + condition, *parameters))

    def piece(self, run: str, sighting: int) -> Piece | None:
        text = self._database.value("SELECT piece FROM pieces WHERE run = ? AND sighting = ?", run, sighting)
        return msgspec.json.decode(text, type=Piece) if text else None

    def pieces(self, id: str) -> list[Piece]:
        rows = self._database.rows("SELECT piece FROM pieces WHERE play = ?", play_key(id))
        return sorted((msgspec.json.decode(text, type=Piece) for (text,) in rows), key=attrgetter("heard.start"))

    def save_piece(self, piece: Piece, due: float) -> None:
        heard = piece.heard
        row = (heard.run, heard.sighting, play_key(heard.id), due, msgspec.json.encode(piece).decode())
        self._database.execute("REPLACE INTO pieces VALUES (?, ?, ?, ?, ?)", *row)

    def drop_piece(self, run: str, sighting: int) -> None:
        self._database.execute("DELETE FROM pieces WHERE run = ? AND sighting = ?", run, sighting)

    def drop_pieces(self, id: str) -> None:
        self._database.execute("DELETE FROM pieces WHERE play = ?", play_key(id))

    def overdue(self, now: float) -> list[str]:
        """The ids of the open plays whose every piece is past its due time."""
        rows = self._database.rows("SELECT play FROM pieces GROUP BY play HAVING max(due) <= ?", now)
        return [play_id(key) for (key,) in rows]

    def add_amendment(self, before: Play, at: float, action: Action, reason: str, author: str) -> None:
        sql = "INSERT INTO amendments (play, at, action, reason, before, author) VALUES (?, ?, ?, ?, ?, ?)"
        self._database.execute(
            sql, play_key(before.id), at, action, reason, msgspec.json.encode(before).decode(), author
        )

    def mark_undone(self, amendment: Amendment) -> None:
        self._database.execute("UPDATE amendments SET undone = 1 WHERE number = ?", amendment.number)

    def amendments(self, id: str) -> list[Amendment]:
        """A play's history, oldest first."""
        sql = "SELECT number, at, action, reason, before, undone, author FROM amendments WHERE play = ? ORDER BY number"
        return [
            Amendment(number, at, action, reason, msgspec.json.decode(before, type=Play), bool(undone), author)
            for number, at, action, reason, before, undone, author in self._database.rows(sql, play_key(id))
        ]


def _play(row: Sequence[Any]) -> Play:
    fields = dict(zip(_FIELDS, row[7:], strict=True))
    for flag in _FLAGS:
        fields[flag] = bool(fields[flag])
    copies = tuple(msgspec.json.decode(row[6])) if row[6] else ()
    return Play(id=play_id(row[0]), stream=row[1], reference=stored_reference(*row[2:6]), copies=copies, **fields)
