"""From arrays of any sample type, rate and channel count to `Samples`."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from monitor.audio.downmix import BLOCK_FRAMES, Downmix
from monitor.audio.errors import AudioError
from monitor.base.balance import Balance
from monitor.base.samples import RATE_HZ, Samples

_RATES_HZ = (1000, 1_536_000)
MAX_CHANNELS = 64
_CEILING = np.float32(2)  # Lossy codecs overshoot full scale a little; a damaged frame can reach 1,000.
_PIECE_FRAMES = 40_000  # The resampler keeps a buffer as large as the most that it was ever given at once.


class Converter:
    """Converts audio piece by piece. The result is the same for any chunking, and rate and channels may change."""

    def __init__(self) -> None:
        self._run: _Run | None = None

    def feed(self, audio: ArrayLike, rate_hz: float) -> Samples:
        """Convert the next piece, of shape (frames,) or (frames, channels).

        Floats have full scale at 1, and integers at the limits of their type. Up to 0.3 s is held back.
        """
        array = np.asarray(audio)
        if array.ndim not in (1, 2) or not 1 <= len(planes := np.atleast_2d(array.T)) <= MAX_CHANNELS:
            raise AudioError(
                f"audio must have the shape (frames,) or (frames, channels), with 1 to {MAX_CHANNELS} channels, "
                f"not {array.shape}"
            )
        return self.feed_planes(list(planes), rate_hz)

    def feed_planes(self, planes: list[NDArray[Any]], rate_hz: float) -> Samples:
        """Convert the next piece as `feed` does, but given as one array for each channel."""
        if self._run and self._run.shape == (rate_hz, len(planes)):
            return self._run.convert(planes)
        run = _Run(rate_hz, len(planes))
        before = self.finish()
        self._run = run
        return np.concatenate([before, run.convert(planes)])

    @property
    def held_s(self) -> float:
        """How much has been fed and not yet given."""
        return self._run.held_s if self._run else 0

    @property
    def balance(self) -> Balance | None:
        """Of the channels of the latest audio, if it had several."""
        return self._run.downmix.balance if self._run else None

    def finish(self) -> Samples:
        """Give what was held back. The converter can then start anew."""
        run, self._run = self._run, None
        return run.finish() if run else np.empty(0, np.float32)


def convert(audio: ArrayLike, rate_hz: float) -> Samples:
    """Convert a whole recording, given as to `Converter.feed`."""
    converter = Converter()
    return np.concatenate([converter.feed(audio, rate_hz), converter.finish()])


class _Run:
    """The conversion of a stretch over which rate and channel count stay the same."""

    def __init__(self, rate_hz: float, channel_count: int) -> None:
        if not _RATES_HZ[0] <= rate_hz <= _RATES_HZ[1]:
            raise AudioError(f"the sample rate is {rate_hz} Hz, outside {_RATES_HZ[0]:,} to {_RATES_HZ[1]:,} Hz")
        self.shape = (rate_hz, channel_count)
        self._held = np.empty((channel_count, 0), np.float32)
        self.downmix = Downmix(rate_hz)
        self._resampler = None if rate_hz == RATE_HZ else soxr.ResampleStream(rate_hz, RATE_HZ, 1, quality="MQ")

    @property
    def held_s(self) -> float:
        return float(
            self._held.shape[1] / self.shape[0] + (self._resampler.delay() / RATE_HZ if self._resampler else 0)
        )

    def convert(self, planes: list[NDArray[Any]]) -> Samples:
        held = self._held.shape[1]
        channels = np.empty((len(planes), held + len(planes[0])), np.float32)
        channels[:, :held] = self._held
        for plane, channel in zip(planes, channels, strict=True):
            _scale(plane, channel[held:])
        ready = channels.shape[1] - (channels.shape[1] % BLOCK_FRAMES if len(channels) > 1 else 0)
        self._held = channels[:, ready:].copy()
        return self._resample(channels[:, :ready], last=False)

    def finish(self) -> Samples:
        return self._resample(self._held, last=True)

    def _resample(self, channels: NDArray[np.float32], last: bool) -> Samples:
        mono = self.downmix.mix(channels)
        if not self._resampler:
            return mono
        *pieces, rest = (mono[at : at + _PIECE_FRAMES] for at in range(0, len(mono) or 1, _PIECE_FRAMES))
        resample = self._resampler.resample_chunk
        return np.concatenate([*map(resample, pieces), resample(rest, last=last)])


def _scale(plane: NDArray[Any], out: NDArray[np.float32]) -> None:
    """Copy one channel, with full scale at 1 and no wild value."""
    if plane.dtype.kind == "f":
        plane.clip(-_CEILING, _CEILING, out=out)
        if np.isnan(out @ out):
            np.nan_to_num(out, copy=False)
    elif plane.dtype.kind in "iu" and plane.itemsize <= 4:
        out[:] = plane
        out *= np.float32(2.0 ** (1 - 8 * plane.itemsize))
        if plane.dtype.kind == "u":
            out -= 1
    else:
        raise AudioError(f"samples must be floats, or integers of 8 to 32 bits, not {plane.dtype}")
