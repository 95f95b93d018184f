"""Listening to one stream for ever."""

import asyncio
import math
import random
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Callable
from contextlib import ExitStack, aclosing
from typing import Any

import structlog

from monitor.config.streams import StreamConfig
from monitor.sources.audio_queue import AudioQueue
from monitor.sources.clock import JUMP_S, Dated, StreamClock
from monitor.sources.connection import Watchdog, pieces_of
from monitor.sources.events import SourceEvent
from monitor.sources.timebase import SLEW, Timebase
from monitor.sources.timeline import Timeline
from monitor.sources.transport import Attempt, Loss, SourceError

_HEALTHY_S = 30  # A connection that brought audio for this long starts the backoff afresh.
_MOST_DOUBLINGS = 4
_PROBATION_S = 60  # This is long enough that an address which comes and goes does not take over.
_OVERLAP_S = 30  # The fallback's audio may be this far behind, as with HLS.
_RETURNED = "it went back from a fallback to its first address"


class _Probation:
    """A connection that is heard beside the one in use, until it has proved steady.

    By then any greeting that the server plays to new listeners is over, so none of that is counted as air.
    """

    def __init__(self, timebase: Timebase) -> None:
        self._timebase = timebase
        self._since = math.inf
        self.latest: deque[Dated] = deque()

    def passes(self, blocks: list[Dated]) -> bool:
        if not blocks:
            return False
        self._since = min(self._since, self._timebase.steady())
        self.latest += blocks
        while self.latest[0].end < self.latest[-1].end - _OVERLAP_S:
            self.latest.popleft()
        return self._timebase.steady() - self._since >= _PROBATION_S


class ReconnectingSource:
    """Connects, reconnects and falls back, and tells what it hears. See `monitor.sources.events`."""

    def __init__(self, stream: StreamConfig, timebase: Timebase | None = None) -> None:
        self._stream = stream
        self._timebase = timebase or Timebase()
        self._backlog = AudioQueue(stream.max_lag_s, self._timebase)
        self._timeline = Timeline(self._timebase.now())
        self._read_at = self._timebase.reading()
        self._stepped = False
        self._heard_at = 0.0
        self._memories: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        self._lasting = ExitStack()
        self._in_use: Attempt | None = None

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
            self._lasting.close()

    async def _keep_connected(self) -> None:
        addresses, failures = len(self._stream.urls) or 1, 0
        while True:
            rounds, turn = divmod(failures, addresses)
            self._in_use, began_at = self._attempt(turn), self._timebase.steady()
            cause = await (self._fall_back(self._in_use) if turn else self._run(self._in_use))
            for event in self._timeline.disconnect(cause, is_fallback=turn > 0):
                self._backlog.put(event)
            if self._stepped:
                self._timeline.forget()
                for memory in self._memories.values():
                    memory.pop("hls", None)  # It holds times by the clock as it was before the step.
                self._stepped = False
            failures = 0 if self._heard_at - began_at > _HEALTHY_S else failures + 1
            doublings = min(rounds, _MOST_DOUBLINGS) if failures and not self._in_use.passive else 0
            wait_s = 0 if failures % addresses else self._wait_s(doublings)
            structlog.get_logger().info(
                "connection failed",
                stream=self._stream.name,
                source=self._in_use.source,
                cause=cause,
                retry_s=round(wait_s, 1),
            )
            await self._timebase.sleep(wait_s)

    def _attempt(self, turn: int) -> Attempt:
        url = (self._stream.urls or (None,))[turn]
        return Attempt(self._stream, url, self._timebase, self._memories[turn], self._lasting)

    def _wait_s(self, doublings: int) -> float:
        return self._stream.retry_s * (1 << doublings) * random.uniform(0.5, 1)

    async def _fall_back(self, fallback: Attempt) -> str:
        """Hear a fallback until it fails, or until the first address has taken over from it and then failed."""
        async with asyncio.TaskGroup() as tasks:
            standby = tasks.create_task(self._run(fallback))
            first = tasks.create_task(self._retry_first(standby.cancel))
            await asyncio.wait([standby])
            if self._in_use is not fallback:
                return await first
            first.cancel()
            return standby.result()

    async def _retry_first(self, end_fallback: Callable[[], object]) -> str:
        """Keep trying the first address. Once it has taken over and then failed, give the cause."""
        while True:
            await self._timebase.sleep(self._wait_s(_MOST_DOUBLINGS))
            cause = await self._run(attempt := self._attempt(0), end_fallback)
            if attempt is self._in_use:
                return cause

    async def _run(self, attempt: Attempt, end_fallback: Callable[[], object] | None = None) -> str:
        """Hear an attempt until it fails, and give the cause."""
        watchdog = Watchdog(attempt)
        return await watchdog.run(self._hear(attempt, watchdog, end_fallback)) or "the stream ended"

    async def _hear(self, attempt: Attempt, watchdog: Watchdog, end_fallback: Callable[[], object] | None) -> None:
        """An attempt that is not in use is on probation, and takes over when it passes."""
        clock, probation = StreamClock(), _Probation(self._timebase)
        try:
            async with aclosing(pieces_of(attempt)) as pieces:
                async for piece in pieces:
                    now = self._now() if attempt is self._in_use else self._timebase.now()
                    if isinstance(piece, Loss):
                        self._publish(clock.flush(), attempt, now)
                        if attempt is self._in_use:
                            self._timeline.lose(piece.cause)
                        clock, probation = StreamClock(), _Probation(self._timebase)
                        continue
                    dated = clock.push(piece, attempt.received_at or now)
                    if end_fallback and attempt is not self._in_use and probation.passes(dated):
                        self._in_use, dated = attempt, list(probation.latest)
                        self._timeline.lose(_RETURNED)
                        end_fallback()
                    self._publish(dated, attempt, now)
                    # Audio that comes faster than it plays, as from a file, is taken at its own pace.
                    if dated and piece.stated_start is None and dated[-1].end > now + JUMP_S:
                        await self._timebase.sleep(dated[-1].end - now - JUMP_S)
                    await self._backlog.room()
                    watchdog.feed(usable=bool(dated) or clock.catching_up)
        finally:
            self._publish(clock.flush(), attempt, self._timebase.now())

    def _now(self) -> float:
        """The time of day. Raises `SourceError` if the clock was stepped, since no play may span a step."""
        now, steady = self._timebase.reading()
        passed_s, waited_s = now - self._read_at[0], steady - self._read_at[1]
        self._read_at = now, steady
        if abs(passed_s - waited_s) > JUMP_S + SLEW * waited_s:
            self._stepped = True
            raise SourceError(f"the system clock was set {'back' if passed_s < waited_s else 'forward'}")
        return now

    def _publish(self, blocks: list[Dated], attempt: Attempt, now: float) -> None:
        if attempt is not self._in_use:
            return
        greets = attempt.url is not None and not attempt.passive
        for dated in blocks:
            self._heard_at = self._timebase.steady()
            late_s = max(0, now - dated.end) if dated.block.stated_start is None else 0
            for event in self._timeline.add(dated, attempt.source, greets):
                self._backlog.put(event, late_s)
