"""What every kind of source is given, and what it gives: an endless async generator of audio and losses."""

from collections.abc import AsyncGenerator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from monitor.base.balance import Balance
from monitor.base.samples import RATE_HZ, Samples
from monitor.base.secrets import Url
from monitor.config.streams import StreamConfig
from monitor.sources.events import Packets, Pcm
from monitor.sources.timebase import Timebase
from store.errors import AirtallyError

POLL_S = 0.75
"""How often a source takes what has arrived. Less often would be cheaper, but would delay alerts."""
_BEATS = 3  # The interval of polling is divided into this many beats, which all streams share.

STALLED = "the sender has stopped sending"
RUBBISH = "what the sender sends is not audio"


class SourceError(AirtallyError):
    """A connection cannot go on. The message is the outage's cause."""


@dataclass(frozen=True, slots=True)
class UndatedAudio:
    """Decoded audio that has no time yet."""

    samples: Samples
    original: Packets | Pcm
    held_s: float
    """How much of `samples` comes from before `original`."""
    title: str | None = None
    """The now-playing text, if the sender has just stated it."""
    more_came: bool = False
    """Whether later audio arrived together with this, so that its own arrival says little."""
    stated_start: float | None = None
    """When it aired, if the source knows better than its arrival can tell."""
    replaced: str | None = None
    """Why listeners hear something else in its place, if they do. Its time then counts as not monitored."""
    balance: Balance | None = None
    """How its channels compare, if it had several."""

    @property
    def duration_s(self) -> float:
        return len(self.samples) / RATE_HZ


@dataclass(frozen=True, slots=True)
class Loss:
    """Some audio is missing here."""

    cause: str


Pieces = AsyncGenerator[UndatedAudio | Loss, None]


@dataclass
class Attempt:
    """One try at one of a stream's addresses."""

    stream: StreamConfig
    url: Url | None
    timebase: Timebase
    memory: dict[str, Any] = field(default_factory=dict)
    """What the source keeps from one try at this address to the next."""
    lasting: ExitStack = field(default_factory=ExitStack)
    """What stays open from one try to the next. It is closed when the stream is no longer listened to."""
    symptom: str = "there is no answer"
    """The cause to give if no audio comes. The source keeps it up to date."""
    received_at: float | None = None
    """When the latest bytes left the socket, if known. On a busy machine that is well before they are decoded."""
    patience_s: float = 0
    """How long this source may be silent when all is well."""

    @cached_property
    def source(self) -> str:
        return str(self.url or self.stream.local_source)

    @property
    def passive(self) -> bool:
        """Whether it only waits for datagrams or reads a pipe, so that no server knows of it."""
        return self.url.scheme in ("udp", "rtp") if self.url else self.stream.pipe is not None

    async def next_poll(self) -> None:
        """Sleep until the next poll. Streams wake together, so that most find the code in the processor's cache."""
        await self.timebase.sleep(POLL_S - self.timebase.steady() % (POLL_S / _BEATS))
