"""Running one attempt: choosing its kind of source, giving up when it brings nothing, and naming what went wrong."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import structlog

from monitor.sources.cards import card_pieces
from monitor.sources.http import http_pieces
from monitor.sources.pipes import pipe_pieces
from monitor.sources.realtime import realtime_pieces
from monitor.sources.transport import POLL_S, Attempt, Pieces
from store.errors import AirtallyError
from store.redaction import redact

_TRICKLE = "the audio arrives more slowly than it plays"
_BUSY_S = 0.3
_GRACE_TURNS = 10  # Connecting takes about this many turns of the event loop.
_LEAST_GRACE_S = 2 * POLL_S
_MOST_EXCUSED_TIMEOUTS = 3
_MOST_CAUSE_CHARACTERS = 300


def pieces_of(attempt: Attempt) -> Pieces:
    if attempt.url is None:
        return pipe_pieces(attempt) if attempt.stream.pipe else card_pieces(attempt)
    return http_pieces(attempt) if attempt.url.scheme in ("http", "https") else realtime_pieces(attempt)


class Watchdog:
    """Runs the work of an attempt, and cancels it when it has reported no usable audio for the stream's timeout."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._fed_at = attempt.timebase.steady()
        self._slow = False
        self._audio_at: float | None = None

    def feed(self, usable: bool) -> None:
        """Audio has come. Unless it is the first, it counts only if it is keeping up."""
        now = self._attempt.timebase.steady()
        if usable or self._audio_at is None:
            self._fed_at, self._slow = now, False
        self._audio_at = now

    async def run(self, work: Coroutine[Any, Any, None]) -> str | None:
        """Gives the cause if the work failed or timed out, fit for a log: short, on one line and without secrets."""
        task = asyncio.create_task(self._failure_of(work))
        try:
            cause = await self._watch(task)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            work.close()  # The task may have been cancelled before it began.
        return cause and "".join(filter(str.isprintable, redact(" ".join(cause.split()))))[:_MOST_CAUSE_CHARACTERS]

    async def _failure_of(self, work: Coroutine[Any, Any, None]) -> str | None:
        """Gives a failure as text. A task that kept its exception would keep the connection alive in a cycle."""
        try:
            await work
        except AirtallyError as error:
            return str(error)
        except Exception as error:  # No sender may end the monitoring of its stream, whatever it has provoked.
            structlog.get_logger().exception("source failed unexpectedly", stream=self._attempt.stream.name)
            return f"unexpected {type(error).__name__}"
        return None

    async def _watch(self, task: asyncio.Task[str | None]) -> str | None:
        attempt, timebase = self._attempt, self._attempt.timebase
        while not task.done():
            deadline = self._fed_at + attempt.stream.timeout_s + attempt.patience_s
            if timebase.steady() >= deadline:
                trickling = self._audio_at is not None and self._audio_at > deadline - attempt.stream.timeout_s / 2
                if self._slow:
                    return f"{attempt.symptom}, or this machine cannot keep up"
                return _TRICKLE if trickling else attempt.symptom
            await asyncio.wait([task], timeout=(deadline - timebase.steady()) / timebase.speed)
            if (late_s := timebase.steady() - deadline) > _BUSY_S:
                await self._excuse(task, late_s)
        return task.result()

    async def _excuse(self, task: asyncio.Task[str | None], late_s: float) -> None:
        """Give the work more time, since this process was held up and the sender may not be at fault.

        It gets back the time that was lost, and enough turns of the event loop to connect, however slow those are.
        """
        timebase, timeout_s, fed_at = self._attempt.timebase, self._attempt.stream.timeout_s, self._fed_at
        began, grace_s = timebase.steady(), min(max(late_s, _LEAST_GRACE_S), timeout_s)
        for _ in range(_GRACE_TURNS):
            await asyncio.wait([task], timeout=grace_s / _GRACE_TURNS / timebase.speed)
            if task.done() or self._fed_at != fed_at:
                return
            if timebase.steady() - began > _MOST_EXCUSED_TIMEOUTS * timeout_s:
                break
        self._slow = timebase.steady() - began > grace_s + _GRACE_TURNS * _BUSY_S
