"""The one pool of processes for heavy work: a command's batches, and the daemon's jobs.

The pools of the standard library cannot kill one job, nor hand over a long result piece by piece.
"""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from store.errors import AirtallyError

_Job = TypeVar("_Job")
_Piece = TypeVar("_Piece")

_AHEAD = 32  # Jobs queued or finished for each process, so that one long job does not leave the other cores idle.
_IDLE_S = 120  # A process that has loaded numba holds over 130 MB, and starting another takes about a second.


class ProcessKilledError(AirtallyError):
    """A process ended in the middle of its job."""


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Process(Generic[_Job, _Piece]):
    """A process that applies `work` to one job after another. It ends with its parent, or when long idle."""

    def __init__(self, work: Callable[[_Job], Iterable[_Piece]], niceness: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(work, theirs, niceness), daemon=True)
        resource_tracker.ensure_running()  # Starting it would undo the mask below.
        # The process inherits the mask, and so leaves Ctrl-C to its parent from its very start.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with theirs:
                process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.kill, self.is_alive = process.kill, process.is_alive
        self.busy = False
        """True from when it is lent until its job has ended."""

    def pieces(self, job: _Job) -> Iterator[_Piece]:
        """Yield what the job yields, and raise what it raises. It runs no further ahead than a socket holds."""
        try:
            self._connection.send((job,))
            while isinstance(answer := self._connection.recv(), tuple):
                yield answer[0]
        except (EOFError, OSError):
            raise ProcessKilledError("a worker process was killed: has the memory run out?") from None
        self.busy = False
        if answer:
            raise answer


class ProcessPool(Generic[_Job, _Piece]):
    """Lends processes to any thread. `work` is pickled once for each process, so it can keep what it loads."""

    def __init__(self, work: Callable[[_Job], Iterable[_Piece]], niceness: int = 0) -> None:
        self._start = partial(Process, work, niceness)
        self._lock = threading.Lock()
        self._idle: list[tuple[Process[_Job, _Piece], float]] = []
        self._lent: set[Process[_Job, _Piece]] = set()
        self._closed = False

    @contextlib.contextmanager
    def lend(self) -> Iterator[Process[_Job, _Piece]]:
        """A process for one job. It is killed if the job is given up."""
        process = self._take()
        try:
            yield process
        finally:
            if process.busy:
                process.kill()
            else:
                self._idle.append((process, time.monotonic()))
            self._lent.discard(process)

    def close(self) -> None:
        """Kill all the processes, also those at work."""
        with self._lock:
            self._closed = True
            for process in [*self._lent, *(process for process, _ in self._idle)]:
                process.kill()

    def _take(self) -> Process[_Job, _Piece]:
        with self._lock:
            if self._closed:
                raise ProcessKilledError("the worker processes were stopped")
            while self._idle:
                process, since = self._idle.pop()
                if process.is_alive() and time.monotonic() - since < _IDLE_S:
                    break
                process.kill()
            else:
                process = self._start()
            process.busy = True
            self._lent.add(process)
            return process


def in_order(work: Callable[[_Job], _Piece], jobs: Iterable[_Job], workers: int) -> Generator[_Piece, None, None]:
    """Yield `work(job)` for each job. With one worker, that is all done in this process.

    Otherwise the processes end as soon as the generator is closed.
    """
    if workers <= 1:
        yield from map(work, jobs)
        return
    pool = ProcessPool[_Job, _Piece](partial(in_one_piece, work))

    def run(job: _Job) -> _Piece:
        with pool.lend() as process:
            (result,) = process.pieces(job)
        return result

    waiting: deque[Future[_Piece]] = deque()
    with ThreadPoolExecutor(workers, "batch") as threads, contextlib.closing(pool):
        for job in jobs:
            waiting.append(threads.submit(run, job))
            if len(waiting) >= _AHEAD * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def in_one_piece(work: Callable[..., _Piece], *arguments: object) -> Iterator[_Piece]:
    yield work(*arguments)


def _serve(work: Callable[[Any], Iterable[Any]], connection: "Connection[Any, Any]", niceness: int) -> None:
    os.nice(niceness)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        # It waits longer than the pool would lend it, so that it never ends just as a job arrives.
        while connection.poll(_IDLE_S + 10):
            (job,) = connection.recv()
            try:
                for piece in work(job):
                    connection.send((piece,))
                connection.send(None)
            except (AirtallyError, OSError) as error:
                connection.send(error)
            except Exception:
                connection.send(RuntimeError(traceback.format_exc()))
    os._exit(0)  # Taking numba's objects apart one by one would take long.


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
