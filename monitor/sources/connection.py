"""Running one attempt: choosing its kind of source, giving up when it brings nothing, and naming what went wrong."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import structlog

from monitor.config.secrets import redact
from monitor.sources.cards import card_pieces
from monitor.sources.http import http_pieces
from monitor.sources.realtime import realtime_pieces
from monitor.sources.transport import Attempt, Pieces
from store.errors import AirtallyError

_TRICKLE = "the audio arrives more slowly than it plays"
_BUSY_S = 0.3
_GRACE_TURNS = 10  # Of the event loop. Connecting takes about as many, and so do two polls.
_MOST_EXCUSES = 3
_MOST_CAUSE_CHARACTERS = 300


def pieces_of(attempt: Attempt) -> Pieces:
    if attempt.url is None:
        return card_pieces(attempt)
    return http_pieces(attempt) if attempt.url.scheme in ("http", "https") else realtime_pieces(attempt)


class Watchdog:
    """Runs the work of an attempt for as long as that keeps feeding it."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._fed_at = attempt.timebase.steady()
        self._excuses = 0
        self._audio_at: float | None = None

    def feed(self, usable: bool) -> None:
        """Audio has come. Unless it is the first, it counts only if it is keeping up."""
        now = self._attempt.timebase.steady()
        if usable or self._audio_at is None:
            self._fed_at, self._excuses = now, 0
        self._audio_at = now

    async def run(self, work: Coroutine[Any, Any, None]) -> str | None:
        """Gives the cause if the work failed or starved, fit for a log: short, on one line and without secrets."""
        task = asyncio.create_task(self._failure_of(work))
        try:
            cause = await self._watch(task)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            work.close()  # The task may have been cancelled before it began.
        return cause and "".join(filter(str.isprintable, redact(" ".join(cause.split()))))[:_MOST_CAUSE_CHARACTERS]

    async def _failure_of(self, work: Coroutine[Any, Any, None]) -> str | None:
        """A task that kept its exception would keep the whole connection alive, in a cycle."""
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
        excused_until = 0.0
        while not task.done():
            deadline = max(self._fed_at + attempt.stream.timeout_s + attempt.patience_s, excused_until)
            if timebase.steady() >= deadline:
                trickling = self._audio_at is not None and self._audio_at > deadline - attempt.stream.timeout_s / 2
                if self._excuses == _MOST_EXCUSES:
                    return f"{attempt.symptom}, or this machine cannot keep up"
                return _TRICKLE if trickling else attempt.symptom
            await asyncio.wait([task], timeout=(deadline - timebase.steady()) / timebase.speed)
            late_s = timebase.steady() - deadline
            if late_s > _BUSY_S and self._excuses < _MOST_EXCUSES:  # It is we who are slow, maybe not the sender.
                self._excuses += 1
                excused_until = timebase.steady() + min(_GRACE_TURNS * late_s, attempt.stream.timeout_s)
        return task.result()
