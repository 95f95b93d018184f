"""Heavy work in other processes, at a low priority, so that it never holds up the daemon or its workers."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import traceback
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from store.errors import AirtallyError

T = TypeVar("T")

_AT_ONCE = 4
_IDLE_S = 120  # A process that has loaded numba holds over 130 MB, and starting another takes about a second.


class Jobs:
    """A job is a function without arguments that can be pickled. One that is given up is killed with its process."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._threads = ThreadPoolExecutor(2 * _AT_ONCE, "job")
        self._idle: list[tuple[_Process, asyncio.TimerHandle]] = []

    async def run(self, job: Callable[[], T]) -> T:
        (result,) = [piece async for piece in self.stream(partial(_alone, job))]
        return result

    async def stream(self, job: Callable[[], Iterable[T]]) -> AsyncGenerator[T, None]:
        """What the job yields. It runs no further ahead than a socket's buffer holds."""
        loop = asyncio.get_running_loop()
        async with self._turns:
            process = self._take()
            try:
                answer = await loop.run_in_executor(self._threads, process.ask, job)
                while isinstance(answer, tuple):
                    yield answer[0]
                    answer = await loop.run_in_executor(self._threads, process.ask, None)
            except BaseException:
                process.kill()
                raise
            self._idle.append((process, loop.call_later(_IDLE_S, self._retire)))
            if answer:
                raise answer

    def close(self) -> None:
        while self._idle:
            self._retire()
        self._threads.shutdown(wait=False)

    def _take(self) -> "_Process":
        while self._idle:
            process, retirement = self._idle.pop()
            retirement.cancel()
            if process.is_alive():
                return process
        return _Process()

    def _retire(self) -> None:
        process, retirement = self._idle.pop(0)
        retirement.cancel()
        process.kill()


class _Process:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        process = context.Process(target=_work, args=(theirs,), daemon=True)
        with theirs:
            process.start()
        self.kill, self.is_alive = process.kill, process.is_alive

    def ask(self, job: Callable[[], Iterable[T]] | None) -> tuple[T] | Exception | None:
        """Start a job or go on with it. The answer is a piece, what the job raised, or None at its end."""
        try:
            if job:
                self._connection.send(job)
            answer: tuple[T] | Exception | None = self._connection.recv()
        except (EOFError, OSError):
            raise OSError("the process that did the work was killed: has the memory run out?") from None
        return answer


def _alone(job: Callable[[], T]) -> Iterator[T]:
    yield job()


def _work(connection: "Connection[Any, Any]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the daemon, which then ends this process.
    os.nice(10)
    with contextlib.suppress(EOFError, ConnectionError):
        while job := connection.recv():
            try:
                for piece in job():
                    connection.send((piece,))
                connection.send(None)
            except (AirtallyError, OSError) as error:
                connection.send(error)
            except Exception:
                connection.send(RuntimeError(traceback.format_exc()))
