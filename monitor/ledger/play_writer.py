"""Storing a play together with the event that tells of it."""

import time
from dataclasses import replace
from hashlib import blake2b

from monitor.ledger.naming import with_due_names
from monitor.ledger.play_data import play_data
from store.journal import Journal
from store.journal.plays import play_id
from store.journal.records import LEDGER_AUTHOR, Action, EventType, Play

_HASH_BITS = 30


class PlayWriter:
    def __init__(self, journal: Journal, *, in_recording: bool = False, author: str = LEDGER_AUTHOR) -> None:
        self._author = author
        self._journal = journal
        self._in_recording = in_recording

    def new_id(self, play: Play) -> str:
        """Ids sort by time, and scanning a recording again gives the same ones."""
        digest = blake2b(f"{play.stream}\0{play.reference.id}".encode(), digest_size=4).digest()
        key = max(0, int(play.start)) << _HASH_BITS | int.from_bytes(digest) >> (32 - _HASH_BITS)
        while self._journal.plays.get(play_id(key)):
            key += 1
        return play_id(key)

    def announce(self, type: EventType, play: Play, **more: object) -> Play:
        """Store a play and raise its event. Returns it as it was stored."""
        play = self._journal.plays.save(with_due_names(self._journal, play))
        data = play_data(play, self._journal.streams.zone(play.stream), in_recording=self._in_recording)
        self._journal.events.add(type, time.time(), play.stream, play.reference.kind, play.id, {**data, **more})
        for inner in self._journal.plays.misfiled_within(play):
            self.amend(
                inner,
                inner,
                "improved",
                f"{play.reference.id}, which it lies within, is of the kind {play.reference.kind}",
            )
        return play

    def amend(self, before: Play, after: Play, action: Action, reason: str) -> Play:
        after = replace(after, id=before.id, revision=before.revision + 1)
        self._journal.plays.add_amendment(before, time.time(), action, reason, self._author)
        return self.announce("play.amended", after, action=action, reason=reason)
