"""From the bytes of a live connection to blocks of audio."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from typing import Self

from monitor.sources.demuxer import Demuxer
from monitor.sources.tracks import PacketDecoder, PacketRun, TrackChoice
from monitor.sources.transport import RUBBISH, STALLED, Attempt, SourceError, UndatedAudio

_MOST_UNHEARD_BYTES = 16 << 20  # This is over three seconds of a whole television multiplex.
_SUSPECT_BYTES = 8 << 10
_SUSPECT_S = 3  # Audio in MPEG-TS comes at least every 0.7 s.
_TURN_BLOCKS = 8  # Decoding this many takes about 20 ms.


async def decode(decoder: PacketDecoder, runs: Iterable[PacketRun]) -> AsyncGenerator[UndatedAudio, None]:
    """Decode packets, and let other streams take turns meanwhile, since a few bytes can hold hours of silence."""
    for count, block in enumerate((block for run in runs for block in decoder.blocks(run)), 1):
        yield block
        if count % _TURN_BLOCKS == 0:
            await asyncio.sleep(0)


class Feed:
    """Demuxes and decodes the bytes of one connection.

    When they stop making sense, their format is probed afresh, since a server may have switched to another codec.
    """

    def __init__(self, attempt: Attempt, choice: TrackChoice | None = None) -> None:
        self._attempt = attempt
        self._choice = choice or TrackChoice(attempt.stream.programme, attempt.stream.track)
        self._demuxer = Demuxer(self._choice)
        self._unheard = bytearray()
        self._unheard_since = 0.0
        self._rejoinable = False
        self.decoder = PacketDecoder()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._demuxer.close()

    @property
    def probing(self) -> bool:
        """Whether bytes are held until their format is known."""
        return bool(self._unheard) and not self._demuxer.opened

    async def blocks(self, data: bytes) -> AsyncGenerator[UndatedAudio, None]:
        now = self._attempt.timebase.steady()
        if not self._unheard:
            self._unheard_since = now
        self._unheard += data
        while True:
            async for block in decode(self.decoder, self._demuxer.feed(data)):
                self._unheard.clear()
                self._rejoinable, self._attempt.symptom = self._demuxer.joinable, STALLED
                yield block
            suspect = len(self._unheard) > _SUSPECT_BYTES and now - self._unheard_since > _SUSPECT_S
            if not (self._rejoinable and (suspect or self._demuxer.failure)):
                break
            self._renew()
            data = bytes(self._unheard)
        if self._demuxer.failure:
            raise SourceError(self._demuxer.failure)
        if len(self._unheard) > _MOST_UNHEARD_BYTES:
            raise SourceError(RUBBISH)
        if suspect:
            self._attempt.symptom = RUBBISH

    async def drain(self) -> AsyncGenerator[UndatedAudio, None]:
        """The container has ended. Any further bytes start a new one."""
        async for block in decode(self.decoder, self._renew()):
            yield block
        self._unheard.clear()

    def _renew(self) -> list[PacketRun]:
        runs = self._demuxer.close()
        self._demuxer, self._rejoinable = Demuxer(self._choice), False
        return runs
