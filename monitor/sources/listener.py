"""Listening to one stream for ever."""

import asyncio
import random
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import structlog

from monitor.config.streams import StreamConfig
from monitor.sources.backlog import Backlog
from monitor.sources.clock import JUMP_S, Dated, StreamClock
from monitor.sources.connection import Watchdog, pieces_of
from monitor.sources.events import SourceEvent
from monitor.sources.timebase import SLEW, Timebase
from monitor.sources.timeline import Timeline
from monitor.sources.transport import Attempt, Loss, SourceError

_HEALTHY_S = 30  # A connection that brought audio for this long starts the backoff afresh.
_MOST_DOUBLINGS = 4


class Listener:
    """Connects, reconnects and falls back, and tells what it hears. See `monitor.sources.events`."""

    def __init__(self, stream: StreamConfig, timebase: Timebase | None = None) -> None:
        self._stream = stream
        self._timebase = timebase or Timebase()
        self._backlog = Backlog(stream.max_lag_s, self._timebase)
        self._timeline = Timeline(self._timebase.now())
        self._read_at = self._timebase.now(), self._timebase.steady()
        self._stepped = False
        self._heard_at = 0.0

    @property
    def lag_s(self) -> float:
        """How far behind the source the latest `Audio` was when it was handed over."""
        return self._backlog.lag_s

    async def events(self) -> AsyncGenerator[SourceEvent, None]:
        """Never ends and never raises. Close it, as with `contextlib.aclosing`, to disconnect."""
        task = asyncio.create_task(self._keep_connected())
        try:
            while True:
                yield await self._backlog.get()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _keep_connected(self) -> None:
        urls = self._stream.urls or (None,)
        memories: list[dict[str, Any]] = [{} for _ in urls]
        failures = 0
        while True:
            rounds, turn = divmod(failures, len(urls))
            attempt = Attempt(self._stream, urls[turn], self._timebase, memories[turn])
            began_at, watchdog = self._timebase.steady(), Watchdog(attempt)
            cause = await watchdog.run(self._hear(attempt, watchdog)) or "the stream ended"
            for event in self._timeline.disconnect(cause):
                self._backlog.put(event)
            if self._stepped:
                self._timeline.forget()
                self._stepped, memories = False, [{} for _ in urls]
            failures = 0 if self._heard_at - began_at > _HEALTHY_S else failures + 1
            doublings = min(rounds, _MOST_DOUBLINGS) if failures else 0
            wait_s = 0 if failures % len(urls) else self._stream.retry_s * 2**doublings * random.uniform(0.5, 1)
            structlog.get_logger().info(
                "connection failed",
                stream=self._stream.name,
                source=attempt.source,
                cause=cause,
                retry_s=round(wait_s, 1),
            )
            await self._timebase.sleep(wait_s)

    async def _hear(self, attempt: Attempt, watchdog: Watchdog) -> None:
        hold_s = self._stream.timeout_s / 2
        clock = StreamClock(hold_s)
        try:
            async with aclosing(pieces_of(attempt)) as pieces:
                async for piece in pieces:
                    now = self._now()
                    if isinstance(piece, Loss):
                        self._publish(clock.flush(), attempt, now)
                        self._timeline.lose(piece.cause)
                        clock = StreamClock(hold_s)
                        continue
                    dated = clock.push(piece, attempt.received_at or now)
                    self._publish(dated, attempt, now)
                    if dated and piece.stated_start is None and dated[-1].end > now + JUMP_S:
                        await self._timebase.sleep(dated[-1].end - now - JUMP_S)  # A file, or the like: play it.
                    await self._backlog.room()
                    watchdog.feed(usable=bool(dated))
        finally:
            self._publish(clock.flush(), attempt, self._timebase.now())

    def _now(self) -> float:
        """No play may span a step of the clock, so that ends the connection."""
        now, steady = self._timebase.now(), self._timebase.steady()
        passed_s, waited_s = now - self._read_at[0], steady - self._read_at[1]
        self._read_at = now, steady
        if abs(passed_s - waited_s) > JUMP_S + SLEW * waited_s:
            self._stepped = True
            raise SourceError(f"the system clock was set {'back' if passed_s < waited_s else 'forward'}")
        return now

    def _publish(self, blocks: list[Dated], attempt: Attempt, now: float) -> None:
        greets = attempt.url is not None and attempt.url.scheme not in ("udp", "rtp")
        for dated in blocks:
            self._heard_at = self._timebase.steady()
            late_s = max(0, now - dated.end) if dated.block.stated_start is None else 0
            for event in self._timeline.add(dated, attempt.source, greets):
                self._backlog.put(event, late_s)
