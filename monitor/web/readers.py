"""Threads that read the journal, each on its own connection, so that no query runs on the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar

from store.journal import Journal

T = TypeVar("T")


class Readers:
    def __init__(self, data_dir: Path, threads: int) -> None:
        self._data_dir = data_dir
        self._threads = ThreadPoolExecutor(threads, "reader")
        self._idle: SimpleQueue[Journal] = SimpleQueue()

    async def read(self, query: Callable[[Journal], T]) -> T:
        """The query runs in the caller's context, and so knows the request's visitor."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, copy_context().run, self._read, query)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().close()

    def _read(self, query: Callable[[Journal], T]) -> T:
        try:
            journal = self._idle.get_nowait()
        except Empty:
            journal = Journal(self._data_dir)
        try:
            return query(journal)
        finally:
            self._idle.put(journal)
