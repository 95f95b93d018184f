"""What the method `learned` looks at: the fine ripple of the spectrum, and how it moves.

Each band's amplitude is divided by that of its neighbourhood, which removes level and equalisation. Where a
neighbourhood is much louder than it was just before or after, its ripple counts for less: music persists, and speech
on top of it comes in bursts.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint.block import SPECTRUM_HOP_SAMPLES, SPECTRUM_WINDOW_SAMPLES, Block
from monitor.fingerprint.method import WARP_MEMORY_SAMPLES
from monitor.jit import kernel
from monitor.samples import RATE_HZ
from monitor.tape import Tape

BANDS = 160
COURSES = 3
"""Of each band over 0.6 s: its mean, its slope and its curvature."""
FEATURES = BANDS * COURSES

_LOWEST_HZ, _HIGHEST_HZ = 55.0, 3850.0  # A recording at 8 kHz holds all of this.
_KNEE_HZ = 150.0  # Bands are spaced evenly in log(hz + knee). A low knee did best under speech.
_NEIGHBOURS = 4  # On each side.
_BURST_FRAMES = 3  # On each side: about half a syllable.
_BURST_POWER = 6.0  # A neighbourhood this many times above its recent floor counts half.
_SPAN_FRAMES = 6  # On each side.
_SILENT_AMPLITUDE = 2e-5  # A tenth of what the rounding of 16-bit audio leaves in a bin.
_RING = 8

LAG_FRAMES = _BURST_FRAMES + _SPAN_FRAMES

_WARPED_CENTRES = np.linspace(np.log(_LOWEST_HZ + _KNEE_HZ), np.log(_HIGHEST_HZ + _KNEE_HZ), BANDS)
_CENTRES_HZ = np.exp(_WARPED_CENTRES) - _KNEE_HZ
_TAPS = 16


def _filters() -> tuple[NDArray[np.uint64], NDArray[np.float32]]:
    """Each triangular band's first bin, and its weights from there."""
    bin_hz = RATE_HZ / SPECTRUM_WINDOW_SAMPLES
    widths_hz = np.maximum(np.gradient(_CENTRES_HZ), bin_hz)
    firsts = np.ceil((_CENTRES_HZ - widths_hz) / bin_hz)
    taps_hz = (firsts[:, None] + np.arange(_TAPS)) * bin_hz
    weights = np.maximum(0, 1 - np.abs(taps_hz - _CENTRES_HZ[:, None]) / widths_hz[:, None])
    return firsts.astype(np.uint64), (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _courses() -> NDArray[np.float32]:
    time = np.linspace(-1, 1, 2 * _SPAN_FRAMES + 3)[1:-1]
    basis, triangle = np.linalg.qr(np.sqrt(np.cos(time * np.pi / 2))[:, None] * np.vander(time, COURSES, True))
    return np.ascontiguousarray((basis * np.sign(np.diag(triangle))).T, np.float32)


_FIRST_BINS, _WEIGHTS = _filters()
_BINS = int(_FIRST_BINS[-1]) + _TAPS
_COURSES = _courses()


class Ripples:
    """The features of one stream."""

    def __init__(self) -> None:
        self._ripples = np.zeros((_RING, BANDS), np.float32)
        self._envelopes = np.full((_RING, BANDS), _SILENT_AMPLITUDE, np.float32)
        keep = WARP_MEMORY_SAMPLES // SPECTRUM_HOP_SAMPLES + 2 * _SPAN_FRAMES
        self._tape = Tape(np.float32, (BANDS,), keep, -_BURST_FRAMES)

    def feed(self, block: Block) -> NDArray[np.float32]:
        """One row for each hop of the block, `LAG_FRAMES` late."""
        spectrum = block.spectrum()
        frame = self._tape.end + _BURST_FRAMES
        weighted = self._tape.grow(len(spectrum))
        _weighted_ripples(spectrum, _FIRST_BINS, _WEIGHTS, frame, self._ripples, self._envelopes, weighted)
        return self.features(frame - LAG_FRAMES, len(spectrum))

    def features(self, first: int, count: int, pitch: float = 1.0) -> NDArray[np.float32]:
        """Shape (count, COURSES, BANDS), with each band read at `pitch` times its frequency."""
        features = _over_time(self._tape.read(first - _SPAN_FRAMES, first + count + _SPAN_FRAMES), _COURSES)
        if pitch != 1.0:
            _shift(features, *_interpolation(pitch))
        return features


@kernel
def _weighted_ripples(
    spectrum: NDArray[np.complex64],
    first_bins: NDArray[np.uint64],
    weights: NDArray[np.float32],
    first_frame: int,
    ripples: NDArray[np.float32],
    envelopes: NDArray[np.float32],
    weighted: NDArray[np.float32],
) -> None:
    """`ripples` and `envelopes` are rings of the last few frames."""
    power = np.empty(_BINS, np.float32)
    amplitudes = np.empty(BANDS + 2 * _NEIGHBOURS, np.float32)
    for row in range(len(spectrum)):
        parts = spectrum[row].view(np.float32)
        for k in range(_BINS):
            power[k] = parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1]
        for band in range(BANDS):
            total = np.float32(_SILENT_AMPLITUDE**2)
            for tap in range(_TAPS):
                total += weights[band, tap] * power[first_bins[band] + np.uint64(tap)]
            amplitudes[_NEIGHBOURS + band] = total
        for band in range(_NEIGHBOURS):
            amplitudes[band], amplitudes[-1 - band] = amplitudes[_NEIGHBOURS], amplitudes[-1 - _NEIGHBOURS]
        for band in range(len(amplitudes)):
            amplitudes[band] = np.sqrt(amplitudes[band])

        newest, middle = (first_frame + row) % _RING, (first_frame + row - _BURST_FRAMES) % _RING
        ripple, envelope = ripples[newest], envelopes[newest]
        for band in range(BANDS):
            total = np.float32(0)
            for neighbour in range(2 * _NEIGHBOURS + 1):
                total += amplitudes[band + neighbour]
            envelope[band] = total * np.float32(1 / (2 * _NEIGHBOURS + 1))
        for band in range(BANDS):
            ripple[band] = amplitudes[_NEIGHBOURS + band] / envelope[band] - np.float32(1)

        floor, ripple, envelope = weighted[row], ripples[middle], envelopes[middle]
        for band in range(BANDS):
            floor[band] = envelope[band]
        for age in range(2 * _BURST_FRAMES + 1):
            earlier = envelopes[(newest - age) % _RING]
            for band in range(BANDS):
                # Digital silence is no floor, or the edges of a short reference would count for nothing.
                lower = (np.float32(2 * _SILENT_AMPLITUDE) < earlier[band]) & (earlier[band] < floor[band])
                floor[band] = earlier[band] if lower else floor[band]
        for band in range(BANDS):
            burst = envelope[band] / floor[band]
            floor[band] = ripple[band] / (np.float32(1) + burst * burst * np.float32(1 / _BURST_POWER))


@kernel
def _over_time(weighted: NDArray[np.float32], courses: NDArray[np.float32]) -> NDArray[np.float32]:
    features = np.empty((len(weighted) - 2 * _SPAN_FRAMES, COURSES, BANDS), np.float32)
    for frame in range(len(features)):
        span = weighted[frame:].ravel()
        for course in range(COURSES):
            out, taps = features[frame, course], courses[course]
            for band in range(BANDS):
                total = np.float32(0)
                for tap in range(2 * _SPAN_FRAMES + 1):
                    total += taps[tap] * span[tap * BANDS + band]
                out[band] = total
    return features


@lru_cache(maxsize=64)
def _interpolation(pitch: float) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Cubic interpolation between bands, since a straight line would flatten the ripple.

    Returns runs of bands as (first, end, distance to the first band that they read), and each band's four weights.
    """
    bands = np.arange(BANDS)
    positions = (np.log(_CENTRES_HZ * pitch + _KNEE_HZ) - _WARPED_CENTRES[0]) / (
        _WARPED_CENTRES[1] - _WARPED_CENTRES[0]
    )
    below = positions.astype(np.int64).clip(1, BANDS - 3)
    x, distances = positions - below, below - 1 - bands
    taps = [-x * (x - 1) * (x - 2) / 3, (x + 1) * (x - 1) * (x - 2), -(x + 1) * x * (x - 2), (x + 1) * x * (x - 1) / 3]
    firsts = np.flatnonzero(np.diff(distances, prepend=BANDS))
    runs = np.column_stack([firsts, [*firsts[1:], BANDS], distances[firsts]])
    return runs, (np.array(taps) / 2 * (np.abs(x - 0.5) <= 1.5)).astype(np.float32)


@kernel
def _shift(features: NDArray[np.float32], runs: NDArray[np.int64], taps: NDArray[np.float32]) -> None:
    row = np.empty(BANDS, np.float32)
    for out in features.reshape(-1, BANDS):
        for band in range(BANDS):
            row[band] = out[band]
        for run in range(len(runs)):
            for band in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
                total = np.float32(0)
                for tap in range(4):
                    total += taps[tap, band] * row[band + np.uint64(runs[run, 2] + tap)]
                out[band] = total
