"""What the method `learned` looks at: the fine ripple of the spectrum, and how it moves.

Each band's amplitude is divided by that of its neighbourhood, which removes level and equalisation. Where a
neighbourhood is much louder than it was just before or after, its ripple counts for less: music persists, and speech
on top of it comes in bursts.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from monitor.base.ring_buffer import RingBuffer
from monitor.base.samples import RATE_HZ
from monitor.kernels.fourier import Spectra
from monitor.kernels.jit import kernel, lean_kernel
from monitor.kernels.lanes import LANES, filled, load, roots, store, where
from monitor.kernels.sparse import SparseMatrix
from monitor.recognition.fingerprint.block import SPECTRUM_HOP_SAMPLES, SPECTRUM_WINDOW_SAMPLES, Block
from monitor.recognition.fingerprint.method import WARP_MEMORY_SAMPLES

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
_BINS = 368  # The highest band ends here.
_PITCH_STEPS = 1000  # Words cannot tell pitches apart that are closer than this.


def _filters() -> SparseMatrix:
    """From the power in each bin to that in each triangular band."""
    bin_hz = RATE_HZ / SPECTRUM_WINDOW_SAMPLES
    widths_hz = np.maximum(np.gradient(_CENTRES_HZ), bin_hz)
    weights = np.maximum(0, 1 - np.abs(np.arange(_BINS)[:, None] * bin_hz - _CENTRES_HZ) / widths_hz)
    return SparseMatrix(weights / weights.sum(axis=0))


def _courses() -> NDArray[np.float32]:
    time = np.linspace(-1, 1, 2 * _SPAN_FRAMES + 3)[1:-1]
    basis, triangle = np.linalg.qr(np.sqrt(np.cos(time * np.pi / 2))[:, None] * np.vander(time, COURSES, True))
    return np.ascontiguousarray((basis * np.sign(np.diag(triangle))).T, np.float32)


_FILTERS = _filters()
_COURSES = _courses()


class Ripples:
    """The features of one stream."""

    def __init__(self) -> None:
        self._ripples = np.zeros((_RING, BANDS), np.float32)
        self._envelopes = np.full((_RING, BANDS), _SILENT_AMPLITUDE, np.float32)
        keep = WARP_MEMORY_SAMPLES // SPECTRUM_HOP_SAMPLES + 2 * _SPAN_FRAMES
        self._ring = RingBuffer(np.float32, (BANDS,), keep, -_BURST_FRAMES)

    def feed(self, block: Block) -> NDArray[np.float32]:
        """One row for each hop of the block, `LAG_FRAMES` late."""
        spectrum = block.spectrum()
        bins = np.empty((len(spectrum), _BINS), np.float32)
        _powers(spectrum, bins)
        powers, frame = _FILTERS.apply(bins), self._ring.end + _BURST_FRAMES
        _weighted_ripples(powers, frame, self._ripples, self._envelopes, self._ring.grow(len(powers)))
        return self.features(frame - LAG_FRAMES, len(powers))

    def features(self, first: int, count: int, pitch: float = 1.0) -> NDArray[np.float32]:
        """Shape (count, FEATURES), course after course, with each band read at `pitch` times its frequency."""
        weighted = self._ring.read(first - _SPAN_FRAMES, first + count + _SPAN_FRAMES)
        if pitch != 1.0:
            weighted = _interpolation(round(pitch * _PITCH_STEPS)).apply(weighted)
        features = np.empty((count, FEATURES), np.float32)
        _over_time(weighted, features)
        return features


@lean_kernel
def _powers(spectrum: Spectra, powers: NDArray[np.float32]) -> None:
    for row in range(len(powers)):
        for k in range(0, _BINS, LANES):
            real, imaginary = load(spectrum, (row, 0, k)), load(spectrum, (row, 1, k))
            store(powers, (row, k), real * real + imaginary * imaginary)


@kernel
def _weighted_ripples(
    powers: NDArray[np.float32],
    first_frame: int,
    ripples: NDArray[np.float32],
    envelopes: NDArray[np.float32],
    weighted: NDArray[np.float32],
) -> None:
    """`ripples` and `envelopes` are rings of the last few frames."""
    amplitudes = np.empty((len(powers), BANDS + 2 * _NEIGHBOURS), np.float32)
    for row in range(len(powers)):
        for band in range(0, BANDS, LANES):
            store(amplitudes, (row, _NEIGHBOURS + band), roots(load(powers, (row, band)) + _SILENT_AMPLITUDE**2))
        for band in range(_NEIGHBOURS):
            amplitudes[row, band] = amplitudes[row, _NEIGHBOURS]
            amplitudes[row, _NEIGHBOURS + BANDS + band] = amplitudes[row, _NEIGHBOURS + BANDS - 1]
    for row in range(len(powers)):
        newest, middle = (first_frame + row) % _RING, (first_frame + row - _BURST_FRAMES) % _RING
        for band in range(0, BANDS, LANES):
            envelope = filled(np.float32(0))
            for neighbour in range(2 * _NEIGHBOURS + 1):
                envelope += load(amplitudes, (row, band + neighbour))
            envelope *= 1 / (2 * _NEIGHBOURS + 1)
            store(envelopes, (newest, band), envelope)
            store(ripples, (newest, band), load(amplitudes, (row, _NEIGHBOURS + band)) / envelope - 1)

            floor = envelope = load(envelopes, (middle, band))
            for age in range(2 * _BURST_FRAMES + 1):
                earlier = load(envelopes, ((newest - age) % _RING, band))
                # Digital silence is no floor, or the edges of a short reference would count for nothing.
                floor = where(earlier > 2 * _SILENT_AMPLITUDE, min(earlier, floor), floor)
            burst = envelope / floor
            store(weighted, (row, band), load(ripples, (middle, band)) / (burst * burst * (1 / _BURST_POWER) + 1))


@lean_kernel
def _over_time(weighted: NDArray[np.float32], features: NDArray[np.float32]) -> None:
    for frame in range(len(features)):
        for band in range(0, BANDS, LANES):
            mean = slope = curvature = filled(np.float32(0))
            for tap in range(2 * _SPAN_FRAMES + 1):
                ripple = load(weighted, (frame + tap, band))
                mean += ripple * _COURSES[0, tap]
                slope += ripple * _COURSES[1, tap]
                curvature += ripple * _COURSES[2, tap]
            store(features, (frame, band), mean)
            store(features, (frame, BANDS + band), slope)
            store(features, (frame, 2 * BANDS + band), curvature)


@lru_cache(maxsize=600)
def _interpolation(pitch_steps: int) -> SparseMatrix:
    """Cubic interpolation between bands, since a straight line would flatten the ripple."""
    warped = np.log(_CENTRES_HZ * pitch_steps / _PITCH_STEPS + _KNEE_HZ)
    positions = (warped - _WARPED_CENTRES[0]) / (_WARPED_CENTRES[1] - _WARPED_CENTRES[0])
    below = positions.astype(np.int64).clip(1, BANDS - 3)
    x = positions - below
    taps = [-x * (x - 1) * (x - 2) / 3, (x + 1) * (x - 1) * (x - 2), -(x + 1) * x * (x - 2), (x + 1) * x * (x - 1) / 3]
    matrix = np.zeros((BANDS, BANDS), np.float32)
    matrix[below + np.arange(-1, 3)[:, None], np.arange(BANDS)] = np.array(taps) / 2 * (np.abs(x - 0.5) <= 1.5)
    return SparseMatrix(matrix)
