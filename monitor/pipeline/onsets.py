"""Finding a short stretch of audio in a long recording, by when the sound rises and falls in each band.

Unlike the recogniser, this needs no catalogue. Equalising and compressing change these onsets little.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ, Samples

_HOP_SAMPLES, _WINDOW_SAMPLES = 512, 2048
_WINDOW = np.hanning(_WINDOW_SAMPLES).astype(np.float32)
_BAND_EDGES = np.geomspace(20, 640, 9).astype(int)  # In bins: from 110 Hz to 3.4 kHz, which even AM radio carries.
_FLOOR_POWER = 1e-2  # About 75 dB under full scale. Quieter sound is a codec's noise, and counts as silence.
_RISE_HOPS = 2
_OVERHANG_HOPS = 32  # An excerpt is still found if it begins or ends 1.5 s outside the recording.
_LEAST_SPREAD = 0.05  # Onsets that vary less than this are those of silence or of a steady tone.
_LEAST_CORRELATION = 0.5  # Unrelated speech gives about 0.1, and the same air, filtered and limited, over 0.8.
_RIVAL_SHARE = 0.85  # A bar that merely resembles the right one correlates less than this share of the best place.

Levels = NDArray[np.float32]
"""Shape (hops, bands): the logarithm of each band's power."""


class LevelMeter:
    """Takes a recording piece by piece. A hole in it counts as silence."""

    def __init__(self) -> None:
        self._unused: Samples = np.empty(0, np.float32)
        self._parts = [np.empty((0, len(_BAND_EDGES) - 1), np.float32)]
        self._count = 0

    def feed(self, samples: Samples, start_s: float = 0) -> None:
        hole_hops, rest = divmod(max(0, round(start_s * RATE_HZ) - self._count), _HOP_SAMPLES)
        self._count += hole_hops * _HOP_SAMPLES + rest + len(samples)
        self._parts.append(np.full((hole_hops, len(_BAND_EDGES) - 1), np.log(_FLOOR_POWER), np.float32))
        self._unused = np.concatenate([self._unused, np.zeros(rest, np.float32), samples])
        if len(self._unused) >= _WINDOW_SAMPLES:
            frames = sliding_window_view(self._unused, _WINDOW_SAMPLES)[::_HOP_SAMPLES]
            power = np.abs(np.fft.rfft(frames * _WINDOW)[:, : _BAND_EDGES[-1]]) ** 2
            self._parts.append(np.log(np.add.reduceat(power, _BAND_EDGES[:-1], axis=1) + np.float32(_FLOOR_POWER)))
            self._unused = self._unused[len(frames) * _HOP_SAMPLES :]

    def onsets(self) -> Levels:
        """How much each band has risen at each hop, limited so that no single edge outweighs the rest."""
        levels = np.concatenate(self._parts)
        rises: Levels = np.tanh(levels[_RISE_HOPS:] - levels[:-_RISE_HOPS])
        return rises


def is_distinctive(onsets: Levels) -> bool:
    return len(onsets) > 0 and bool(np.median(np.abs(onsets)) > _LEAST_SPREAD)


def places_of(excerpt: Levels, recording: Levels, start_s: float, end_s: float) -> list[float]:
    """The seconds into a recording, between two times, at which an excerpt begins."""
    first = max(0, int(start_s * RATE_HZ / _HOP_SAMPLES))
    part = recording[first : max(0, int(end_s * RATE_HZ / _HOP_SAMPLES) + len(excerpt))]
    searched, first = np.pad(part, [(_OVERHANG_HOPS, _OVERHANG_HOPS), (0, 0)]), first - _OVERHANG_HOPS
    if len(searched) < len(excerpt):
        return []
    products = sum(np.correlate(band, wanted) for band, wanted in zip(searched.T, excerpt.T, strict=True))
    energy = np.convolve((searched**2).sum(axis=1), np.ones(len(excerpt), np.float32), "valid")
    correlation = products / np.sqrt(np.maximum(energy, 1e-6) * (excerpt**2).sum())
    hops = np.flatnonzero(correlation > _LEAST_CORRELATION)
    breaks = [0, *(np.flatnonzero(np.diff(hops) > 1) + 1), len(hops)] if len(hops) else []
    peaks = [hops[low] + correlation[hops[low:high]].argmax() for low, high in pairwise(breaks)]
    best = correlation[hops].max(initial=0)
    return [float(first + hop) * _HOP_SAMPLES / RATE_HZ for hop in peaks if correlation[hop] > _RIVAL_SHARE * best]
