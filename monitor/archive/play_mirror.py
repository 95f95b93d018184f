"""A copy of the recent plays that lies beside the recorded air, so that they keep their ids when a backup is restored.

A restored journal lacks what webhooks were told since the backup. Found again in the air, those airings would get new
ids and be billed twice. So a journal that has gone back in time first gets its plays back from this copy.
"""

import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec

from monitor.archive.folders import DAY_S, archive_folder
from monitor.config.archive import ArchiveConfig
from monitor.ledger.play_writer import PlayWriter
from store.journal import Journal
from store.journal.database import Database
from store.journal.records import Amendment, Event, Play

MIRROR_FILE = "plays.sqlite"

_FIRST = """
CREATE TABLE plays (id TEXT PRIMARY KEY, told_at REAL NOT NULL, told BLOB NOT NULL);
CREATE INDEX plays_by_age ON plays (told_at);
-- Its one row is the last event that was copied. A journal that does not have that event is an older one.
CREATE TABLE progress (number INTEGER NOT NULL, id TEXT NOT NULL);
"""
_SPARE_DAYS = 1  # Plays outlast their air by this much.


class _Told(msgspec.Struct):
    """A play, its history, and the last event that told of it. Its fields are a stored format."""

    play: Play
    amendments: list[Amendment]
    event: Event


def mirror_plays(journal: Journal, data_dir: Path, config: ArchiveConfig) -> int:
    """Bring the copy up to date. If the journal was restored, first give it back its plays, and say how many.

    Call it before anything can write plays to a journal that may have been restored, and soon after plays are written.
    """
    if not config.enabled:
        return 0
    with closing(Database(archive_folder(data_dir) / MIRROR_FILE, (_FIRST,))) as mirror, mirror.transaction():
        progress = mirror.execute("SELECT number, id FROM progress").fetchone()
        restored, number = 0, journal.events.last_number()
        if progress and progress == _progress_at(journal, progress[0]):
            number = progress[0]
        elif progress:
            with journal.transaction():
                rows = mirror.rows("SELECT told FROM plays ORDER BY told_at")
                restored = sum(_restore(journal, msgspec.msgpack.decode(told, type=_Told)) for (told,) in rows)
        while events := journal.events.after(number):
            number = events[-1].number
            for event in {event.subject: event for event in events if event.type.startswith("play.")}.values():
                _copy(journal, mirror, event)
        if (reached := _progress_at(journal, number)) != progress:
            mirror.execute("DELETE FROM progress")
            mirror.execute("INSERT INTO progress VALUES (?, ?)", *reached)
            days = max(map(config.air_days_of, [None, *journal.streams.retentions().values()]))
            mirror.execute("DELETE FROM plays WHERE told_at < ?", time.time() - (days + _SPARE_DAYS) * DAY_S)
        return restored


def _progress_at(journal: Journal, number: int) -> tuple[int, str]:
    events = journal.events.after(number - 1, 1)
    return number, events[0].id if events and events[0].number == number else ""


def _copy(journal: Journal, mirror: Database, event: Event) -> None:
    if play := journal.plays.get(event.subject):
        told = msgspec.msgpack.encode(_Told(play, journal.plays.amendments(play.id), event))
        mirror.execute("REPLACE INTO plays VALUES (?, ?, ?)", play.id, event.at, told)


def _restore(journal: Journal, told: _Told) -> bool:
    """Whether the journal lacked this state of a play. Its event is raised again, in case it was never delivered."""
    play, stored = told.play, journal.plays.get(told.play.id)
    if stored and (play.status == "open" or stored.revision > play.revision):
        return False
    if stored and stored.status != "open" and stored.revision == play.revision:
        if differs := (stored.status, stored.reference.id) != (play.status, play.reference.id):
            # The restored journal has given this revision another meaning, which a receiver would ignore.
            PlayWriter(journal).amend(stored, play, "improved", "it was so before a backup was restored")
        return differs
    journal.streams.ensure(play.stream)
    journal.plays.drop_pieces(play.id)
    journal.plays.replace_amendments(play.id, told.amendments)
    if play.status == "open":  # The daemon was killed while it sounded.
        PlayWriter(journal).announce("play.ended", replace(play, status="final", interrupted=True))
    else:
        journal.plays.save(play)
        journal.events.append(told.event)
    return True
