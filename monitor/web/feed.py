"""Following the journal's events for a visitor, for as long as the visitor is admitted."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from monitor.queries.events import shown_event
from monitor.web.problems import Problem
from monitor.web.readers import Readers
from monitor.web.visitor import Visitor
from store.journal import Journal
from store.journal.records import Event
from store.journal.scope import Scope

_POLL_S = 0.2  # The journal is polled, since other processes write events too.
_MOST_FOLLOWERS = 100
_MOST_OF_A_CUSTOMER = 10  # So that one customer cannot take all the places.


class EventFeed:
    def __init__(self, data_dir: Path) -> None:
        self._reader = Readers(data_dir, threads=1)  # It is apart from the others, and so never waits for a query.
        self._followers: Counter[str] = Counter()
        self._stopping = False

    @contextmanager
    def place(self, visitor: Visitor) -> Iterator[None]:
        """Hold one of the places of those who follow."""
        followers = self._followers
        if followers.total() >= _MOST_FOLLOWERS or (visitor.scope and followers[visitor.name] >= _MOST_OF_A_CUSTOMER):
            raise Problem(429, "too many clients follow the events already", {"Retry-After": "10"})
        followers[visitor.name] += 1
        try:
            yield
        finally:
            followers[visitor.name] -= 1

    async def last_number(self) -> int:
        return await self._reader.read(lambda journal: journal.events.last_number())

    async def batches(self, visitor: Visitor, after: int, follow: bool) -> AsyncIterator[tuple[int, list[Event]]]:
        """For each look at the journal, the number that it reached and the events that the visitor's scope shows."""
        while not self._stopping:
            reached, events = await self._reader.read(partial(_batch, scope=visitor.scope, after=after))
            if not await visitor.still_admitted():
                return
            yield reached, events
            if reached == after:
                if not follow:
                    return
                await asyncio.sleep(_POLL_S)
            after = reached

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        self._reader.close()


def _batch(journal: Journal, scope: Scope, after: int) -> tuple[int, list[Event]]:
    events = journal.events.after(after)
    shown = (shown_event(journal, scope, event) for event in events)
    return events[-1].number if events else after, [event for event in shown if event]
