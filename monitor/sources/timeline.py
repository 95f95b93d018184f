"""Joining a stream's connections, so that each second is reported once and in order, as audio or as an outage."""

from dataclasses import replace

from monitor.base.samples import RATE_HZ
from monitor.sources.clock import MOST_BACKLOG_S, Dated
from monitor.sources.events import Audio, Gap, Packets, SourceDown, SourceEvent, SourceTitle, SourceUp

_ROUNDING_S = 1e-3
_MOST_TITLE_CHARACTERS = 500
_MOST_REPLAYED_S = 5 * MOST_BACKLOG_S  # Audio that is dated further back is no replay: a clock was set back.


class Timeline:
    def __init__(self, began_at: float) -> None:
        self._began_at = began_at
        self._end: float | None = None
        self._up: bool | None = None
        self._title = ""
        self._stated_title = ""
        self._connected_at: float | None = None
        self._loss: str | None = None
        self._cause: str | None = None

    def add(self, dated: Dated, source: str, greets: bool) -> list[SourceEvent]:
        """The events for one block. `greets` says whether this source can send a new listener audio of its own."""
        block = dated.block
        audio = Audio(dated.start, dated.end, block.samples, block.original, dated.start + block.held_s, block.balance)
        if self._connected_at is None:
            self._connected_at = audio.start
        if block.title is not None:
            self._stated_title = " ".join(block.title[:_MOST_TITLE_CHARACTERS].replace("\0", " ").split())
        if self._end is not None and _ROUNDING_S < self._end - audio.start < _MOST_REPLAYED_S:
            if audio.end <= self._end + _ROUNDING_S:
                return []
            audio = _from(self._end, audio)
        events: list[SourceEvent] = []
        if not self._up:
            events.append(SourceUp(audio.start, source, self._connected_at if greets else None))
        elif self._end is not None and (self._loss or abs(audio.start - self._end) > _ROUNDING_S):
            cause = "the sender left out some audio" if audio.start > self._end else "the sender's clock was set back"
            events.append(Gap(min(self._end, audio.start), audio.start, self._loss or cause))
        if self._stated_title != self._title:
            self._title = self._stated_title
            events.append(SourceTitle(audio.start, self._title))
        self._up, self._end, self._loss = True, audio.end, None
        return [*events, Gap(audio.start, audio.end, block.replaced, planned=True) if block.replaced else audio]

    def lose(self, cause: str) -> None:
        """Audio is missing before the next block."""
        self._loss = cause

    def disconnect(self, cause: str, *, is_fallback: bool = False) -> list[SourceEvent]:
        """During an outage only a new cause of the first address is told, or the addresses' causes would alternate."""
        was_up, self._up, self._connected_at = self._up, False, None
        if was_up is False and (is_fallback or cause == self._cause):
            return []
        self._cause = cause
        return [SourceDown(self._began_at if self._end is None else self._end, cause)]

    def forget(self) -> None:
        """Our own clock was stepped, so audio with earlier times than before is not a replay."""
        self._end = None


def _from(start: float, audio: Audio) -> Audio:
    """The part of `audio` from `start` on."""
    original = audio.original
    share = max(0, start - audio.original_start) / (audio.end - audio.start)
    if isinstance(original, Packets):
        original = replace(original, packets=original.packets[int(share * len(original.packets)) :])
    else:
        original = replace(original, frames=original.frames[int(share * len(original.frames)) :])
    skipped = min(round((start - audio.start) * RATE_HZ), len(audio.samples) - 1)
    return Audio(start, audio.end, audio.samples[skipped:], original, max(start, audio.original_start), audio.balance)
