"""The journal's parts behind one connection."""

import copy
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from store.journal.added_streams import AddedStreams
from store.journal.air import Air
from store.journal.closings import Closings
from store.journal.comparisons import Comparisons
from store.journal.database import Database, JournalFullError, create_private
from store.journal.discoveries import Discoveries
from store.journal.events import Events
from store.journal.holds import Holds
from store.journal.impairments import Impairments
from store.journal.names import Names
from store.journal.outbox import Outbox
from store.journal.plays import Plays
from store.journal.promotions import Promotions
from store.journal.receipts import Receipts
from store.journal.reserve import Reserve
from store.journal.scope import EVERYTHING
from store.journal.streams import Streams
from store.journal.tokens import Tokens

JOURNAL_FILE = "journal.sqlite"


class Journal:
    """One connection, for one thread at a time. Any number may be open at once, also in other processes.

    Without a `data_dir` the journal is private and vanishes when it is closed. So does the empty one that stands in
    for a missing journal when `create` is false.
    """

    def __init__(self, data_dir: Path | None, *, create: bool = True) -> None:
        path = data_dir / JOURNAL_FILE if data_dir else None
        if path and (create or path.exists()):
            # Even a reader needs room for SQLite's shared memory, unless another process has the journal open.
            self.database = Reserve(path.parent).drawing(lambda: Database(path))
        else:
            self.database = Database(None)
        self.scope = EVERYTHING
        """Any other is that of a view, which `scoped.within` makes."""
        self.streams = Streams(self.database)
        self.added_streams = AddedStreams(self.database)
        self.plays = Plays(self.database)
        self.air = Air(self.database)
        self.impairments = Impairments(self.database)
        self.names = Names(self.database)
        self.closings = Closings(self.database)
        self.holds = Holds(self.database)
        self.discoveries = Discoveries(self.database)
        self.comparisons = Comparisons(self.database)
        self.promotions = Promotions(self.database)
        self.events = Events(self.database)
        self.outbox = Outbox(self.database, self.events)
        self.receipts = Receipts(self.database)
        self.tokens = Tokens(self.database)

    def transaction(self) -> AbstractContextManager[None]:
        """All that is written inside is stored together or not at all. Only the outermost one waits for the disk."""
        return self.database.transaction()

    def as_closed(self) -> Self:
        """A view on the same connection, in which the plays of closed days are listed as they were closed."""
        view = copy.copy(self)
        view.plays = copy.copy(self.plays)
        view.plays.as_closed = self.closings.any_in_force()
        return view

    def back_up(self, data_dir: Path) -> None:
        """Write a consistent copy into another folder, while others go on writing."""
        create_private(data_dir / JOURNAL_FILE)
        try:
            self.database.execute("VACUUM INTO ?", str(data_dir / JOURNAL_FILE))
        except JournalFullError as error:  # It names this journal, though it is the copy that has no room.
            raise JournalFullError(f"{data_dir}: the disk is full") from error

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
