"""Fourier transforms for kernels, with real and imaginary parts in rows of their own.

scipy's took a quarter of the recogniser's time: they use no register wider than 16 bytes, and copy each frame twice.
This is Pease's form of the FFT, in which every stage reads the evens and odds of a row and writes its two halves.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import Samples
from monitor.kernels.jit import kernel, lean_kernel
from monitor.kernels.lanes import LANES, backwards, evens, load, odds, store

Spectra = NDArray[np.float32]
"""Shape (frames, 2, bins)."""


def _parts(values: NDArray[np.complex128]) -> NDArray[np.float32]:
    return np.stack([values.real, values.imag], axis=-2).astype(np.float32)


def bit_reversal(stages: int) -> NDArray[np.uint32]:
    """The order in which `join` wants the sequences that it joins."""
    return np.arange(1 << stages, dtype=np.uint32).reshape([2] * stages).T.ravel()


def turns(length: int, stages: int, sign: int) -> NDArray[np.float32]:
    """The factors for each stage of `join`. `sign` is -1 for a transform, and 1 for its inverse."""
    pairs = 1 << np.arange(stages)[::-1, None]
    return _parts(np.exp(sign * 2j * np.pi * (np.arange(length // 2) // pairs * pairs) / length))


@lean_kernel
def join(rows: NDArray[np.float32], factors: NDArray[np.float32]) -> int:
    """Join the transforms of interleaved sequences in `rows[0]`, using `rows[1]` too. Returns where they end up."""
    half = factors.shape[2]
    for stage in range(len(factors)):
        old, new = stage & 1, 1 - (stage & 1)
        for k in range(0, half, LANES):
            low, high = load(rows, (old, 0, 2 * k)), load(rows, (old, 0, 2 * k + LANES))
            even_real, real = evens(low, high), odds(low, high)
            low, high = load(rows, (old, 1, 2 * k)), load(rows, (old, 1, 2 * k + LANES))
            even_imaginary, imaginary = evens(low, high), odds(low, high)
            cosine, sine = load(factors, (stage, 0, k)), load(factors, (stage, 1, k))
            odd_real, odd_imaginary = real * cosine - imaginary * sine, real * sine + imaginary * cosine
            store(rows, (new, 0, k), even_real + odd_real)
            store(rows, (new, 1, k), even_imaginary + odd_imaginary)
            store(rows, (new, 0, half + k), even_real - odd_real)
            store(rows, (new, 1, half + k), even_imaginary - odd_imaginary)
    return len(factors) & 1


class Transform:
    """The spectra of real frames, below half the rate, under one window whose length is a power of two."""

    def __init__(self, window: NDArray[np.float32]) -> None:
        self.length, bins = len(window), len(window) // 2
        stages = bins.bit_length() - 1
        order = bit_reversal(stages)
        halved = np.ascontiguousarray(window.reshape(bins, 2)[order].T / 2, np.float32)
        self._tables = order, halved, turns(bins, stages, -1), _parts(np.exp(-1j * np.pi * np.arange(bins) / bins))

    def spectra(self, samples: Samples, hop_samples: int) -> Spectra:
        """Of every whole frame. The hop is even."""
        out = np.empty(((len(samples) - self.length) // hop_samples + 1, 2, self.length // 2), np.float32)
        pairs = np.ascontiguousarray(samples[: len(samples) // 2 * 2], np.float32).view(np.uint64)
        _real_transforms(pairs, hop_samples // 2, *self._tables, out)
        return out


@kernel
def _real_transforms(
    pairs: NDArray[np.uint64],
    hop: int,
    order: NDArray[np.uint32],
    window: NDArray[np.float32],
    factors: NDArray[np.float32],
    last_factors: NDArray[np.float32],
    out: Spectra,
) -> None:
    """Each pair of samples is taken for one complex number, and their two transforms are parted afterwards."""
    bins = len(order)
    gathered, rows = np.empty(bins, np.uint64), np.empty((2, 2, bins + LANES), np.float32)
    samples = gathered.view(np.float32)
    for frame in range(len(out)):
        for k in range(bins):
            gathered[k] = pairs[np.uint64(frame * hop) + order[k]]
        for k in range(0, bins, LANES):
            low, high = load(samples, 2 * k), load(samples, 2 * k + LANES)
            store(rows, (0, 0, k), evens(low, high) * load(window, (0, k)))
            store(rows, (0, 1, k), odds(low, high) * load(window, (1, k)))
        at = join(rows, factors)
        rows[at, 0, bins], rows[at, 1, bins] = rows[at, 0, 0], rows[at, 1, 0]
        for k in range(0, bins, LANES):
            mirror = bins - k - LANES + 1
            real, mirrored_real = load(rows, (at, 0, k)), backwards(load(rows, (at, 0, mirror)))
            imaginary, mirrored_imaginary = load(rows, (at, 1, k)), backwards(load(rows, (at, 1, mirror)))
            odd_real, odd_imaginary = imaginary + mirrored_imaginary, mirrored_real - real
            cosine, sine = load(last_factors, (0, k)), load(last_factors, (1, k))
            store(out, (frame, 0, k), real + mirrored_real + odd_real * cosine - odd_imaginary * sine)
            store(out, (frame, 1, k), imaginary - mirrored_imaginary + odd_real * sine + odd_imaginary * cosine)
