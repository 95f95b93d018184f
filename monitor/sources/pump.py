"""Bringing what a blocking library produces into the event loop."""

import threading
from collections.abc import AsyncGenerator, Generator
from contextlib import closing
from typing import TypeVar

from monitor.sources.transport import POLL_S, Attempt, SourceError

_Item = TypeVar("_Item")
_MOST_ITEMS = 20_000  # This is several minutes of compressed packets, or a few seconds of a television multiplex.


async def pumped(attempt: Attempt, items: Generator[_Item, None, None]) -> AsyncGenerator[list[_Item], None]:
    """Run a generator in a thread, and give what has gathered at each poll. The thread ends at its next item."""
    gathered: list[_Item] = []
    failures: list[Exception] = []
    stop = threading.Event()

    def work() -> None:
        try:
            with closing(items):
                for item in items:
                    gathered.append(item)
                    while len(gathered) > _MOST_ITEMS and not stop.wait(POLL_S):
                        pass
                    if stop.is_set():
                        return
            raise SourceError("the stream ended")
        except Exception as error:
            failures.append(error)

    threading.Thread(target=work, name="receiver", daemon=True).start()
    try:
        while True:
            await attempt.next_poll()
            failed, batch = bool(failures), gathered[:]
            del gathered[: len(batch)]
            if batch:
                yield batch
            if failed:
                raise failures[0]
    finally:
        stop.set()
