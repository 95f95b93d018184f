"""The pool of processes as an event loop uses it: at a low priority, so that monitoring is never held up."""

import asyncio
import operator
from collections.abc import AsyncGenerator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from monitor.base.processes import ProcessPool, in_one_piece

T = TypeVar("T")

_AT_ONCE = 4
_NICENESS = 10
_END: Any = object()


class Jobs:
    """A job is a function without arguments that can be pickled. One that is given up is killed with its process."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._threads = ThreadPoolExecutor(2 * _AT_ONCE, "job")
        self._pool = ProcessPool[Callable[[], Iterable[Any]], Any](operator.call, _NICENESS)

    async def run(self, job: Callable[[], T]) -> T:
        (result,) = [piece async for piece in self.stream(partial(in_one_piece, job))]
        return result

    async def stream(self, job: Callable[[], Iterable[T]]) -> AsyncGenerator[T, None]:
        """Yield what the job yields. It takes up one of the few processes until the caller has read it all."""
        loop = asyncio.get_running_loop()
        async with self._turns:
            with self._pool.lend() as process:
                pieces = process.pieces(job)
                while (piece := await loop.run_in_executor(self._threads, next, pieces, _END)) is not _END:
                    yield piece

    def close(self) -> None:
        self._pool.close()
        self._threads.shutdown(wait=False)
