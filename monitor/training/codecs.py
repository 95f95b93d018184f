"""Passing audio through a lossy codec and back, without the codec's delay."""

from dataclasses import dataclass
from functools import cache

import av
import numpy as np
import soxr
from av.audio.codeccontext import AudioCodecContext
from scipy.signal import correlate

from monitor.base.samples import RATE_HZ, Samples

_FASTEST = {
    "libmp3lame": {"compression_level": "7"},
    "aac": {"aac_coder": "fast"},
    "libopus": {"compression_level": "1"},
}
_LONGEST_DELAY_S = 0.4  # A whole number of samples at every rate.


@dataclass(frozen=True, slots=True)
class LossyCodec:
    encoder: str
    """FFmpeg's name for it."""
    rate_hz: int
    kilobits_per_s: int

    def __call__(self, samples: Samples) -> Samples:
        decoded, rate_hz = self._round_trip(samples)
        restored: Samples = soxr.resample(decoded[_delay_samples(self) :], rate_hz, RATE_HZ, "MQ")
        return restored[: len(samples)]

    def _round_trip(self, samples: Samples) -> tuple[Samples, int]:
        """The decoder's output and its rate. It starts late by the codec's delay, and is longer than the input."""
        margin = np.zeros(round(_LONGEST_DELAY_S * RATE_HZ), np.float32)
        sound = soxr.resample(np.concatenate([margin, samples, margin]), RATE_HZ, self.rate_hz, "MQ")
        encoder = self._context(self.encoder, "w")
        encoder.options = _FASTEST.get(self.encoder, {})
        encoder.format = (encoder.codec.audio_formats or [])[0]
        frame = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
        frame.sample_rate = self.rate_hz
        packets = [*encoder.encode(frame), *encoder.encode(None)]

        decoder = self._context(encoder.codec.canonical_name, "r")
        decoder.extradata = encoder.extradata
        decoder.options = {"block_align": str(packets[0].size)} if self.encoder == "wmav2" else {}
        decoded = av.AudioFifo()
        for packet in packets:
            for frame in decoder.decode(packet):
                frame.pts = None
                decoded.write(frame)
        whole = decoded.read()
        assert whole is not None
        values = whole.to_ndarray()[0]
        return values.astype(np.float32) / np.float32(32768 if values.dtype == np.int16 else 1), whole.sample_rate

    def _context(self, name: str, mode: str) -> AudioCodecContext:
        context = av.CodecContext.create(name, "w" if mode == "w" else "r")
        assert isinstance(context, AudioCodecContext)
        context.sample_rate, context.layout = self.rate_hz, "mono"
        context.bit_rate, context.thread_count = self.kilobits_per_s * 1000, 1
        return context


@cache
def _delay_samples(codec: LossyCodec) -> int:
    """Measured on noise, at the decoder's rate, because not every codec states its delay."""
    noise = np.random.default_rng(0).normal(0, 0.1, RATE_HZ // 2).astype(np.float32)
    decoded, rate_hz = codec._round_trip(noise)
    return int(np.argmax(correlate(decoded, soxr.resample(noise, RATE_HZ, rate_hz), "valid")))
