"""Storing plays, the pieces of those that are open, and their amendments."""

import heapq
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from store.index.manifest import folded
from store.index.records import Kind, Reference
from store.journal.closings import Closings
from store.journal.database import Database
from store.journal.records import Action, Amendment, Piece, Play
from store.journal.scope import standard_words
from store.journal.streams import STREAM_NUMBER, Streams
from store.journal.tallies import tally
from store.journal.valid_days import is_outside_dates

_FLAGS = (
    "complete",
    "at_connect",
    "interrupted",
    "found_later",
    "manual",
    "corrected",
    "within_music",
    "outside_dates",
    "overlapped",
)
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
    f"SELECT p.id, s.name, e.id, e.kind, e.duration_s, e.metadata, p.copies, e.recording, p.{', p.'.join(_FIELDS)} "
    "FROM {table} p {index} CROSS JOIN streams s ON s.number = p.stream "
    "CROSS JOIN editions e ON e.number = p.edition WHERE "
)
_AS_THEY_STAND = (("plays", "1"),)
_AS_CLOSED = (("plays", "+p.id NOT IN (SELECT play FROM changes)"), ("closed_plays", "1"))
_PLAY_ID = re.compile(r"pl_([0-7][0-9a-f]{15})")
LONGEST_PLAY_S = 6 * 3600
"""How far back to look for plays that reach into a stretch of time."""
_LONGEST_MIX_S = 12 * 3600
_OVERHANG_S = 600
"""How long before a spot or a mix a play within it can start."""

_sorted_json = msgspec.json.Encoder(order="sorted")


def play_id(key: int) -> str:
    return f"pl_{key:016x}"


def play_key(id: str) -> int:
    """The number under which a play is stored, or -1 for text that is no play's id."""
    match = _PLAY_ID.fullmatch(id)
    return int(match[1], 16) if match else -1


def searched_text(reference: Reference) -> bytes:
    """The text in which a search looks for its words: the id and the metadata, without case and accents."""
    return folded(" ".join([reference.id, *reference.metadata.values()]))


@lru_cache(maxsize=4096)
def stored_reference(id: str, kind: Kind, duration_s: float, metadata: str) -> Reference:
    return Reference(id, kind, duration_s, msgspec.json.decode(metadata))


class Plays:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.as_closed = False
        """Whether the methods that list plays give those of closed days as they were closed."""

    @property
    def sources(self) -> tuple[tuple[str, str], ...]:
        """The tables that together hold the plays to list, each with a condition in SQL on its rows `p`."""
        return _AS_CLOSED if self.as_closed else _AS_THEY_STAND

    def save(self, play: Play) -> Play:
        """Store a play in the place of the one with its id. Returns it with the fields that the journal works out."""
        database, key = self._database, play_key(play.id)
        copies = msgspec.json.encode(play.copies).decode() if play.copies else None
        with database.transaction():
            play = replace(
                play,
                within_music=self._lies_within_music(play),
                outside_dates=is_outside_dates(play.reference, play.start, Streams(database).zone(play.stream)),
                recording=self.recording_of(play),
            )
            first, edition = self.edition(play.reference, play.recording)
            stored_start = database.value("SELECT start FROM plays WHERE id = ?", key)
            Closings(database).note_change(play.stream, key, stored_start, play.start)
            tally(database, -1, "p.id = ?", key)
            database.execute(_SAVE, play.stream, key, play.reference.kind, first, edition, copies, *_fields_of(play))
            tally(database, +1, "p.id = ?", key)
            if copies:
                database.execute("INSERT OR IGNORE INTO copies SELECT value, ? FROM json_each(?)", edition, copies)
        return play

    def edition(self, reference: Reference, recording: str = "") -> tuple[int, int]:
        """The numbers of the first edition with a reference's id and of its own, which is stored if it is new."""
        database = self._database
        metadata = _sorted_json.encode(reference.metadata).decode()
        row = (reference.id, reference.kind, reference.duration_s, metadata, recording)
        columns = "id, kind, duration_s, metadata, recording"
        sql = f"SELECT reference, number FROM editions WHERE ({columns}) = (?, ?, ?, ?, ?)"
        numbers: tuple[int, int] | None = database.execute(sql, *row).fetchone()
        if numbers:
            return numbers
        edition = 1 + (database.value("SELECT max(number) FROM editions") or 0)
        first = database.value("SELECT reference FROM editions WHERE id = ?", reference.id) or edition
        database.execute("INSERT INTO editions VALUES (?, ?, ?, ?, ?, ?, ?)", edition, first, *row)
        words = searched_text(reference), standard_words(reference.id, metadata)
        database.execute("INSERT INTO edition_words VALUES (?, ?, ?, ?)", edition, first, *words)
        for name in reference.metadata:
            database.execute("INSERT OR IGNORE INTO metadata_names VALUES (?)", name)
        return first, edition

    def recording_of(self, play: Play) -> str:
        """The `recording` that a play gets when it is stored. One that keeps its reference keeps its recording."""
        same_reference = "e.id = ?2 AND e.duration_s = ?3"
        stored = "plays p JOIN editions e ON e.number = p.edition WHERE p.id = ?1"
        sql = (
            f"SELECT recording FROM {stored} AND {same_reference} "
            f"UNION ALL SELECT recording FROM editions e WHERE recording = ?4 AND {same_reference}"
        )
        reference = play.reference
        return self._database.value(sql, play_key(play.id), reference.id, reference.duration_s, play.recording) or ""

    def _lies_within_music(self, play: Play) -> bool:
        """The play that it lies within tells. Until that is stored, it is taken for a spot's, which bills nothing."""
        if play.within is None:
            return False
        sql = (
            f"SELECT kind FROM plays WHERE stream = {STREAM_NUMBER} AND start BETWEEN ? AND ? AND end >= ? "
            "AND +reference = (SELECT reference FROM editions WHERE id = ?) ORDER BY start DESC LIMIT 1"
        )
        times = play.start - _LONGEST_MIX_S, play.end, play.start
        return bool(self._database.value(sql, play.stream, *times, play.within) == "music")

    def misfiled_within(self, outer: Play) -> list[Play]:
        """The final plays within this one that were stored as if it were of the other kind."""
        condition = (
            f"p.stream = {STREAM_NUMBER} AND p.start BETWEEN ? AND ? AND p.end >= ? AND p.within = ? "
            "AND +p.status = 'final' AND p.within_music != ?"
        )
        times = outer.start - _OVERHANG_S, outer.end, outer.start
        found = self.where(condition, outer.stream, *times, outer.reference.id, outer.reference.kind == "music")
        return [play for play in found if play.within_music != self._lies_within_music(play)]

    def final_ids(self, id: str, editions: Sequence[int]) -> list[str]:
        """The ids of the final plays of these editions of one reference, oldest first."""
        if not editions:
            return []
        sql = (
            "SELECT id FROM plays WHERE reference = (SELECT reference FROM editions WHERE id = ?) AND status = 'final' "
            "AND +edition IN (SELECT value FROM json_each(?)) ORDER BY start"
        )
        return [play_id(key) for (key,) in self._database.rows(sql, id, msgspec.json.encode(editions).decode())]

    def last_starts(self, ids: Sequence[str]) -> list[float]:
        """When the latest final play of each of these references started, or 0 if it has none."""
        sql = (
            "SELECT (SELECT max(start) FROM plays WHERE status = 'final' "
            "AND reference = (SELECT reference FROM editions e WHERE e.id = value)) FROM json_each(?)"
        )
        return [start or 0.0 for (start,) in self._database.rows(sql, msgspec.json.encode(ids).decode())]

    def metadata_names(self) -> list[str]:
        """The name of every field of metadata that any play has had."""
        return [name for (name,) in self._database.rows("SELECT name FROM metadata_names")]

    def get(self, id: str) -> Play | None:
        """A play as it now stands."""
        return next(self._select("plays", "p.id = ?", play_key(id)), None)

    def as_it_was_closed(self, id: str) -> Play | None:
        """A play as it stood when its day was closed, if it was on record then and has been written since."""
        return next(self._select("closed_plays", "p.id = ?", play_key(id)), None)

    def overlapping(self, stream: str, start: float, end: float, *, akin_to: Play | None = None) -> list[Play]:
        """A stream's plays of any status that reach into a stretch of time, in order.

        `akin_to` leaves out those that are closed and came from another sighting of that play's run, unless they
        may be of its recording or of a version with its length.
        """
        condition = f"p.stream = {STREAM_NUMBER} AND p.start BETWEEN ? AND ? AND p.end >= ?"
        parameters: tuple[object, ...] = stream, start - LONGEST_PLAY_S, end, start
        if akin_to:
            condition += (
                " AND (p.run IS NOT ? OR p.sighting = ? OR +p.status = 'open' OR p.copies IS NOT NULL "
                "OR abs(e.duration_s - ?) <= 1)"
            )
            parameters += akin_to.run, akin_to.sighting, akin_to.reference.duration_s
        return list(self.where(f"{condition} ORDER BY p.start", *parameters))

    def of_references(
        self, stream: str, ids: Collection[str], start: float, end: float, *, late: bool = False
    ) -> list[Play]:
        """A stream's open and final plays of these references or of their copies, in order.

        With `late`, only those that were written after their day was closed, as they now stand.
        """
        named = "SELECT value FROM json_each(?4)"
        condition = (
            f"p.stream = {STREAM_NUMBER} AND p.start BETWEEN ?2 AND ?3 AND +p.status IN ('open', 'final') "
            f"AND (+p.reference IN (SELECT reference FROM editions WHERE id IN ({named})) OR (p.copies IS NOT NULL "
            f"AND EXISTS (SELECT 1 FROM json_each(p.copies) WHERE value IN ({named})))) ORDER BY p.start"
        )
        parameters = stream, start, end, msgspec.json.encode(list(ids)).decode()
        if late:
            return list(self._select("plays", f"+p.id IN (SELECT play FROM changes) AND {condition}", *parameters))
        return list(self.where(condition, *parameters))

    def editions(self, numbers: Sequence[int]) -> tuple[list[str], list[Kind], list[dict[str, str]]]:
        """The reference's id, the kind and the metadata of each of these editions, in order."""
        sql = (
            "SELECT json_group_array(e.id), json_group_array(kind), printf('[%s]', group_concat(metadata)) "
            "FROM json_each(?) CROSS JOIN editions e ON number = value"
        )
        ids, kinds, metadata = next(self._database.rows(sql, msgspec.json.encode(numbers).decode()))
        return msgspec.json.decode(ids), msgspec.json.decode(kinds), msgspec.json.decode(metadata)

    def identities(self, numbers: Sequence[int]) -> list[tuple[str, Kind, str, str]]:
        """The id, the kind, the stored metadata and the `recording` of each of these editions, in order."""
        sql = "SELECT e.id, kind, metadata, recording FROM json_each(?) CROSS JOIN editions e ON number = value"
        return list(self._database.rows(sql, msgspec.json.encode(numbers).decode()))

    def references(self, kind: Kind) -> Iterator[Reference]:
        """Every edition of one kind that has played, the oldest first."""
        sql = "SELECT id, kind, duration_s, metadata FROM editions WHERE kind = ? ORDER BY number"
        return (stored_reference(*row) for row in self._database.rows(sql, kind))

    def open(self) -> list[Play]:
        """The plays that have not ended yet, oldest first."""
        return list(self._select("plays", "p.status = 'open' ORDER BY p.start", index="plays_by_time"))

    def where(self, condition: str, *parameters: object) -> Iterator[Play]:
        """The plays that meet a condition in SQL, in which they are `p`. It may end with `ORDER BY p.start`."""
        found = [self._select(table, f"{rows} AND {condition}", *parameters) for table, rows in self.sources]
        return heapq.merge(*found, key=attrgetter("start"))

    def _select(self, table: str, condition: str, *parameters: object, index: str | None = None) -> Iterator[Play]:
        select = _SELECT.format(table=table, index=f"INDEXED BY {index}" if index else "")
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

    def replace_amendments(self, id: str, history: Sequence[Amendment]) -> None:
        """Give a play the history that it had in another journal."""
        self._database.execute("DELETE FROM amendments WHERE play = ?", play_key(id))
        for entry in history:
            self.add_amendment(entry.before, entry.at, entry.action, entry.reason, entry.author)
            if entry.undone:
                self._database.execute("UPDATE amendments SET undone = 1 WHERE number = last_insert_rowid()")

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
    fields = dict(zip(_FIELDS, row[8:], strict=True))
    for flag in _FLAGS:
        fields[flag] = bool(fields[flag])
    copies = tuple(msgspec.json.decode(row[6])) if row[6] else ()
    return Play(
        id=play_id(row[0]),
        stream=row[1],
        reference=stored_reference(*row[2:6]),
        copies=copies,
        recording=row[7],
        **fields,
    )
