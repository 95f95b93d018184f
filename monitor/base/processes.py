"""Spreading a batch of jobs over the cores."""

import atexit
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from store.errors import AirtallyError

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_AHEAD = 32  # Jobs a worker that may wait or be done, so that one long job does not leave the other cores idle.

_work: Callable[[Any], Any]
_working = threading.Event()


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(work: Callable[[_Job], _Result], jobs: Iterable[_Job], workers: int) -> Generator[_Result, None, None]:
    """Yield `work(job)` for each job. With one worker, that is all done in this process.

    Otherwise `work` is pickled once for each worker, so it can keep what it loads. The workers end as soon as the
    generator is closed or this process ends.
    """
    if workers <= 1:
        yield from map(work, jobs)
        return
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    waiting: deque[Future[_Result]] = deque()
    with ProcessPoolExecutor(workers, context, _start, (work, lifeline)) as pool, lifeline, held:
        try:
            for job in jobs:
                # A worker inherits the mask, and so leaves Ctrl-C to this process from its very start.
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                try:
                    waiting.append(pool.submit(_run, job))
                finally:
                    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                if len(waiting) >= _AHEAD * workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BrokenProcessPool as error:
            raise AirtallyError("a worker process was killed: has the memory run out?") from error


def _start(work: Callable[[Any], Any], lifeline: Any) -> None:
    global _work
    _work = work

    def end_with_the_parent() -> None:
        lifeline.poll(None)
        _working.wait(1)  # A result that is half sent would leave the pool waiting for the rest.
        os._exit(0)

    atexit.register(os._exit, 0)  # Taking numba's objects apart one by one would hold the parent up.
    threading.Thread(target=end_with_the_parent, daemon=True).start()


def _run(job: Any) -> Any:
    _working.set()
    try:
        return _work(job)
    finally:
        _working.clear()
