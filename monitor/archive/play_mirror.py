"""A copy of the recent plays that lies beside the recorded air, so that they keep their ids when a backup is restored.

A restored journal lacks what webhooks were told since the backup. Found again in the air, those airings would get new
ids and be billed twice. So a journal that has gone back in time first gets its plays back from this copy. The
closings and the holds come back with them, or else billed days would change and disputed air would expire.
"""

import heapq
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from operator import attrgetter, itemgetter
from pathlib import Path

import msgspec

from monitor.archive.folders import DAY_S, archive_folder
from monitor.config.archive import ArchiveConfig
from monitor.ledger.play_writer import PlayWriter
from store.journal import Journal
from store.journal.closings import Closing
from store.journal.database import Database
from store.journal.holds import Hold
from store.journal.plays import play_key
from store.journal.records import Amendment, Event, Play

MIRROR_FILE = "plays.sqlite"

_FIRST = """
CREATE TABLE plays (id TEXT PRIMARY KEY, told_at REAL NOT NULL, told BLOB NOT NULL);
CREATE INDEX plays_by_age ON plays (told_at);
-- Its one row is the last event that was copied. A journal that does not have that event is an older one.
CREATE TABLE progress (number INTEGER NOT NULL, id TEXT NOT NULL);
"""
_DECISIONS = """
CREATE TABLE decisions (decisions BLOB NOT NULL);
"""
_SPARE_DAYS = 1  # Plays outlast their air by this much.


class _Told(msgspec.Struct):
    """A play, its history, and the last event that told of it. Its fields are a stored format."""

    play: Play
    amendments: list[Amendment]
    event: Event
    is_change: bool = False
    """Whether it was written after its day was closed."""
    as_closed: Play | None = None


class _Decisions(msgspec.Struct):
    """Every closing, and the holds in force. Its fields are a stored format."""

    closings: list[Closing] = []
    holds: list[Hold] = []


def mirror_plays(journal: Journal, data_dir: Path, config: ArchiveConfig) -> int:
    """Bring the copy up to date. If the journal was restored, first give it back its plays, and say how many.

    Call it before anything can write plays to a journal that may have been restored, and soon after plays are written.
    """
    if not config.enabled:
        return 0
    path = archive_folder(data_dir) / MIRROR_FILE
    with closing(Database(path, (_FIRST, _DECISIONS))) as mirror, mirror.transaction():
        progress = mirror.execute("SELECT number, id FROM progress").fetchone()
        stored = mirror.value("SELECT decisions FROM decisions")
        is_older = bool(progress) and progress != _progress_at(journal, progress[0])
        restored, number = 0, progress[0] if progress and not is_older else journal.events.last_number()
        if is_older or stored != _decisions_of(journal):  # Closings and holds raise no event.
            rows = mirror.rows("SELECT told FROM plays ORDER BY told_at") if is_older else ()
            plays = (msgspec.msgpack.decode(told, type=_Told) for (told,) in rows)
            with journal.transaction():
                decisions = msgspec.msgpack.decode(stored, type=_Decisions) if stored else _Decisions()
                restored = _replay(journal, plays, decisions)
            mirror.execute("DELETE FROM decisions")
            mirror.execute("INSERT INTO decisions VALUES (?)", _decisions_of(journal))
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


def _decisions_of(journal: Journal) -> bytes:
    return msgspec.msgpack.encode(_Decisions(journal.closings.history(), journal.holds.in_force()))


def _copy(journal: Journal, mirror: Database, event: Event) -> None:
    if play := journal.plays.get(event.subject):
        is_change, as_closed = journal.closings.is_change(play_key(play.id)), journal.plays.as_it_was_closed(play.id)
        told = _Told(play, journal.plays.amendments(play.id), event, is_change, as_closed)
        mirror.execute("REPLACE INTO plays VALUES (?, ?, ?)", play.id, event.at, msgspec.msgpack.encode(told))


def _replay(journal: Journal, plays: Iterable[_Told], decisions: _Decisions) -> int:
    """Give the journal what it lacks, in the order in which it happened. Returns how many plays that was."""
    for hold in sorted(set(decisions.holds).difference(journal.holds.in_force()), key=attrgetter("number")):
        journal.streams.ensure(hold.stream)
        journal.holds.restore(hold)
    restored, known = 0, {(each.at, each.stream): each for each in journal.closings.history()}
    told_plays: Iterator[tuple[float, _Told | Closing]] = ((told.event.at, told) for told in plays)
    steps = [(at, each) for each in decisions.closings for at in (each.at, each.reopened_at) if at is not None]
    for at, step in heapq.merge(told_plays, sorted(steps, key=itemgetter(0)), key=itemgetter(0)):
        if isinstance(step, Closing):
            known[step.at, step.stream] = _restore_closing(journal, step, known.get((step.at, step.stream)), at)
        elif _restore(journal, step):
            _restore_as_closed(journal, step)
            restored += 1
    return restored


def _restore_closing(journal: Journal, closed: Closing, known: Closing | None, at: float) -> Closing:
    """Place a closing or take it back, whichever happened at this instant. `known` is the journal's record of it."""
    if not known:
        if closed.stream:
            journal.streams.ensure(closed.stream)
        return journal.closings.add(closed.stream, closed.day, closed.day_start, closed.reason, closed.author, at)
    if at == closed.reopened_at and known.reopened_at is None:
        return journal.closings.take_back(known, closed.reopened_for or "", closed.reopened_by or "", at)
    return known


def _restore_as_closed(journal: Journal, told: _Told) -> None:
    """Only a play's last state is copied, so the journal cannot work out which state was billed."""
    key, play = play_key(told.play.id), journal.plays.get(told.play.id)
    if told.as_closed:
        journal.plays.save(told.as_closed)
    journal.closings.forget_change(key)
    if play and told.is_change:
        journal.plays.save(play)
        if not told.as_closed:
            journal.closings.forget_closed_state(key)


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
