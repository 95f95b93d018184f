"""From a track's compressed packets to `Samples`. Files and live streams both pass through here."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from monitor.audio.conversion import Converter
from monitor.audio.errors import AudioError
from monitor.base.balance import Balance
from monitor.base.samples import Samples

_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "flt": "f4", "dbl": "f8"}
_MAX_PACKET_S = 2  # A damaged packet that claims to be longer is not believed.

# A FIFO keeps the megabyte that it grows to, and is empty between calls. So the decoders of a thread share one.
_spare = threading.local()


class Decoder:
    """Decodes one track. A damaged packet becomes silence of its length, so that what follows keeps its time."""

    def __init__(self, context: av.AudioCodecContext) -> None:
        self.switch(context)
        self._converter = Converter()
        self._ready: list[Samples] = []
        self._shape: tuple[int, int] | None = None
        self.sound_packets = 0
        self.damaged_packets = 0

    def switch(self, context: av.AudioCodecContext) -> None:
        """The packets from now on are for another codec."""
        self._context = context
        self._context.thread_count = 1

    @property
    def held_s(self) -> float:
        """How much has been decoded and not yet given."""
        return self._converter.held_s

    @property
    def balance(self) -> Balance | None:
        """Of the channels of the latest audio, if it had several."""
        return self._converter.balance

    @property
    def mostly_damaged(self) -> bool:
        return self.damaged_packets > self.sound_packets

    def decode(self, packets: Iterable[av.Packet[Any]]) -> Samples:
        """Decode the next packets. Each call has an overhead of several packets, so pass many at once."""
        decode, fifo, sound = self._context.decode, vars(_spare).pop("fifo", None) or av.AudioFifo(), 0
        for packet in packets:
            try:
                frames = decode(packet)
            except av.FFmpegError:
                self._convert(fifo)
                self._conceal(packet)
                continue
            for frame in frames:
                sound += 1
                frame.pts = None  # The FIFO would insist that timestamps run on without a break.
                try:
                    fifo.write(frame)
                except ValueError:  # The rate, the channels or the sample type changed.
                    self._convert(fifo)
                    fifo = av.AudioFifo()
                    fifo.write(frame)
        self.sound_packets += sound
        self._convert(fifo)
        _spare.fifo = fifo
        return self._take()

    def finish(self) -> Samples:
        """Give what was held back."""
        return self._converter.finish()

    def drain(self) -> Samples:
        """The track ends here: give what the codec held back too, which an empty packet flushes."""
        return np.concatenate([self.decode([av.Packet()]), self.finish()])

    def _conceal(self, packet: av.Packet[Any]) -> None:
        self.damaged_packets += 1
        if self._shape and packet.duration and packet.time_base:
            rate_hz, channel_count = self._shape
            frame_count = round(min(max(packet.duration * float(packet.time_base), 0), _MAX_PACKET_S) * rate_hz)
            self._ready.append(self._converter.feed(np.zeros((frame_count, channel_count), np.float32), rate_hz))

    def _convert(self, fifo: av.AudioFifo) -> None:
        if frame := fifo.read():
            self._shape = frame.sample_rate, frame.layout.nb_channels
            self._ready.append(self._converter.feed_planes(_planes(frame), frame.sample_rate))

    def _take(self) -> Samples:
        ready, self._ready = self._ready, []
        return ready[0] if len(ready) == 1 else np.concatenate([np.empty(0, np.float32), *ready])


def _planes(frame: av.AudioFrame) -> list[NDArray[Any]]:
    """A view of each channel's samples. `to_ndarray` would copy them."""
    sample_type = _SAMPLE_TYPES.get(frame.format.packed.name)
    if sample_type is None:
        raise AudioError("its samples are 64-bit integers, which cannot be read")
    if frame.format.is_planar:
        return [np.frombuffer(memoryview(plane), sample_type, frame.samples) for plane in frame.planes]
    woven = np.frombuffer(memoryview(frame.planes[0]), sample_type, frame.samples * frame.layout.nb_channels)
    return list(woven.reshape(frame.samples, -1).T)
