"""The one thread that writes the daemon's journal, so that waiting for the disk never holds up the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from store.journal import Journal
from store.journal.reserve import Reserve

T = TypeVar("T")


class JournalThread:
    """Work that finds the disk full is given room from `reserve`, and is run again."""

    def __init__(self, journal: Journal, reserve: Reserve | None = None) -> None:
        self._journal, self._reserve = journal, reserve
        self._thread = ThreadPoolExecutor(1, "journal")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        if self._reserve:
            self._reserve.shrink()

    async def call(self, work: Callable[[Journal], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, work)

    async def refill_reserve(self) -> None:
        if self._reserve:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._reserve.refill)

    def _run(self, work: Callable[[Journal], T]) -> T:
        return self._reserve.drawing(lambda: work(self._journal)) if self._reserve else work(self._journal)
