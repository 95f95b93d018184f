"""Trying each of a stream's addresses once."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass

import numpy as np

from monitor.base.codec import Codec
from monitor.config.streams import StreamConfig
from monitor.sources.connection import Watchdog, pieces_of
from monitor.sources.events import Packets
from monitor.sources.timebase import Timebase
from monitor.sources.transport import Attempt, UndatedAudio

_ENOUGH_S = 1
_FLOOR_DB = -120


@dataclass(frozen=True, slots=True)
class ProbeResult:
    """What one of a stream's addresses gave: a `failure`, or audio."""

    source: str
    """The URL, without its secrets, or the device."""
    failure: str | None
    """The cause, if no audio came."""
    format: str = ""
    """Such as "mp3, 44100 Hz, 2 channels"."""
    level_db: float = _FLOOR_DB
    title: str | None = None


async def probe(stream: StreamConfig, timebase: Timebase | None = None) -> list[ProbeResult]:
    """One trial for the url, device or pipe, and then one for each fallback. They run at the same time."""
    attempts = [Attempt(stream, url, timebase or Timebase()) for url in stream.urls or (None,)]
    return await asyncio.gather(*map(_try, attempts))


def probe_and_wait(stream: StreamConfig) -> list[ProbeResult]:
    """`probe` for a process that has no event loop."""
    return asyncio.run(probe(stream))


async def _try(attempt: Attempt) -> ProbeResult:
    blocks: list[UndatedAudio] = []

    async def collect() -> None:
        async with aclosing(pieces_of(attempt)) as pieces:
            async for piece in pieces:
                if isinstance(piece, UndatedAudio):
                    blocks.append(piece)
                    if sum(block.duration_s for block in blocks) >= _ENOUGH_S:
                        return

    with attempt.lasting:
        failure = await Watchdog(attempt).run(collect())
    if failure:
        return ProbeResult(attempt.source, failure)
    original = blocks[-1].original
    if isinstance(original, Packets):
        codec = original.codec
    else:
        codec = original.decoded_from or Codec("pcm", original.rate_hz, original.frames.shape[1], None)
    power = float(np.mean(np.concatenate([block.samples for block in blocks]) ** 2))
    return ProbeResult(
        attempt.source,
        None,
        f"{codec.name}, {codec.rate_hz} Hz, {codec.channel_count} channel{'s' * (codec.channel_count > 1)}",
        float(10 * np.log10(power + 10 ** (_FLOOR_DB / 10))),
        next((block.title for block in reversed(blocks) if block.title), None),
    )
