"""Compressing what a sound card gives."""

import av
import numpy as np

from monitor.base.codec import Codec
from monitor.sources.events import Pcm

_RATE_HZ = 48_000
_BIT_RATE_A_CHANNEL = 48_000
_COMPLEXITY = 3  # Of 10. At this bit rate the higher ones cost twice as much for little.


class OpusEncoder:
    """For audio of the same shape as `first`. More than two channels are mixed into one."""

    def __init__(self, first: Pcm) -> None:
        channel_count = 2 if first.frames.shape[1] == 2 else 1
        self._layout = "stereo" if channel_count == 2 else "mono"
        self._context = context = av.CodecContext.create("libopus", "w")
        context.sample_rate, context.layout, context.format = _RATE_HZ, self._layout, "flt"
        context.bit_rate, context.thread_count = _BIT_RATE_A_CHANNEL * channel_count, 1
        context.options = {"compression_level": str(_COMPLEXITY)}
        context.open()
        self.codec = Codec("opus", _RATE_HZ, channel_count, context.extradata)
        self._held_s = 0.0

    def encode(self, pcm: Pcm) -> tuple[float, list[bytes]]:
        """How long before this audio the packets begin, and the packets."""
        early_s, packets = self._held_s, []
        if len(pcm.frames):
            frames = pcm.frames if self.codec.channel_count == 2 else pcm.frames.mean(axis=1)
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(frames).reshape(1, -1), "flt", self._layout)
            frame.sample_rate = pcm.rate_hz
            packets = self._context.encode(frame)
            self._held_s += len(frames) / pcm.rate_hz - len(packets) * self._context.frame_size / _RATE_HZ
        return early_s, list(map(bytes, packets))
