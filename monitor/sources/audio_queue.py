"""The bounded queue between a stream's source and its consumer."""

import asyncio
from collections import deque
from dataclasses import dataclass

from monitor.sources.clock import MOST_BACKLOG_S
from monitor.sources.events import Audio, Gap, SourceEvent
from monitor.sources.timebase import Timebase
from monitor.sources.transport import POLL_S

OVERLOAD = "audio was dropped because this machine cannot keep up"


@dataclass(frozen=True, slots=True)
class _Entry:
    event: SourceEvent
    queued_at: float
    late_s: float


class AudioQueue:
    """Once any audio has waited `max_lag_s`, all that waits is dropped: one long gap harms less than many short."""

    def __init__(self, max_lag_s: float, timebase: Timebase) -> None:
        self._max_lag_s, self._timebase = max_lag_s, timebase
        self._entries: deque[_Entry] = deque()
        self._filled = asyncio.Event()
        self._audio_s = 0.0
        self.lag_s = 0.0

    def put(self, event: SourceEvent, late_s: float = 0) -> None:
        """`late_s` is how far the event is behind the air already."""
        self._shed()
        self._entries.append(_Entry(event, self._timebase.steady(), late_s))
        if isinstance(event, Audio):
            self._audio_s += event.end - event.start
        self._filled.set()

    async def room(self) -> None:
        """Wait while the queue is full."""
        while self._audio_s > 2 * MOST_BACKLOG_S:
            await self._timebase.sleep(POLL_S)
            self._shed()

    async def get(self) -> SourceEvent:
        if self._entries:
            await asyncio.sleep(0)  # Other streams get their turn, however much waits here.
        while not self._entries:
            self._filled.clear()
            await self._filled.wait()
        entry = self._entries.popleft()
        if isinstance(entry.event, Audio):
            self._audio_s -= entry.event.end - entry.event.start
            self.lag_s = entry.late_s + self._timebase.steady() - entry.queued_at
        return entry.event

    def _shed(self) -> None:
        oldest = next((entry for entry in self._entries if isinstance(entry.event, Audio)), None)
        if oldest is None or self._timebase.steady() - oldest.queued_at <= self._max_lag_s:
            return
        kept: deque[_Entry] = deque()
        for entry in self._entries:
            if isinstance(audio := entry.event, Audio):
                start, last = audio.start, kept[-1].event if kept else None
                if isinstance(last, Gap) and last.cause == OVERLOAD:
                    start = last.start
                    kept.pop()
                entry = _Entry(Gap(start, audio.end, OVERLOAD), entry.queued_at, 0)
            kept.append(entry)
        self._entries, self._audio_s = kept, 0
