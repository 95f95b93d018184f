"""What two references that sound at once have in common, found by tracing the waveform of one through the other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint.waveform import (
    HOP_BITS,
    HOP_WORDS,
    IMAGINARY,
    IMAGINARY_SURE,
    PLANES,
    REAL,
    REAL_SURE,
    Waveform,
)
from monitor.matching.identity import RIGID, trace
from monitor.matching.scoring import best_span

_RADIUS_BITS = 320
_LONGEST_HOPS = 512  # 24 s
_RELATED = 14.0
_BLOCK_HOPS = RIGID.block_hops
_COPY_CORRELATION = 0.38  # What a 64 kb/s MP3 of the same recording keeps, at the worst alignment.
_HILBERT = np.array([1 / tap if tap % 2 else 0 for tap in range(-5, 6)], np.float32)


@dataclass(frozen=True, slots=True)
class Kinship:
    """Of each reference's sound, the share that the other holds too, with nothing on top."""

    share: float
    other_share: float


def kinship(one: Waveform, other: Waveform, first: int, end: int, shift_hops: float) -> Kinship | None:
    """None if the hops of `one` from `first` to `end` share no sound with those `shift_hops` later in `other`."""
    first, end = max(0, first - _BLOCK_HOPS // 2, end - _LONGEST_HOPS), end + _BLOCK_HOPS
    found = trace(_as_stream(one, first, end), other.signs, (first + shift_hops) * HOP_BITS, _RADIUS_BITS)
    if best_span(found.gains)[0] < _RELATED:
        return None
    offset = int(found.offsets[found.gains.argmax()]) - first * HOP_BITS
    hops = len(one.levels_db)
    blocks = trace(_as_stream(one, 0, hops), other.signs, offset, 32).correlations.reshape(-1, _BLOCK_HOPS)
    sounding = np.pad(one.audible(), (0, blocks.size - hops)).reshape(blocks.shape)
    counts = sounding.sum(axis=1)
    correlations = (blocks * sounding).sum(axis=1) / np.maximum(counts, 1)
    shared = counts[correlations > max(_COPY_CORRELATION, 0.7 * np.quantile(correlations, 0.9))].sum()
    return Kinship(float(shared / max(1, counts.sum())), float(shared / max(1, np.count_nonzero(other.audible()))))


def _as_stream(waveform: Waveform, first: int, end: int) -> NDArray[np.uint64]:
    """With the quadrature made from the signs, since the real parts of two copies half a bit apart hardly correlate."""
    signs = waveform.signs.reshape(-1, HOP_WORDS)[first:end]
    planes = np.zeros((max(1, -(-len(signs) // _BLOCK_HOPS)) * _BLOCK_HOPS, PLANES, HOP_WORDS), np.uint64)
    if len(signs):
        real = np.unpackbits(signs.view(np.uint8), bitorder="little").astype(np.float32) - np.float32(0.5)
        turned = np.packbits(np.convolve(real, _HILBERT, "same") > 0, bitorder="little").view(np.uint64)
        planes[: len(signs), REAL], planes[: len(signs), IMAGINARY] = signs, turned.reshape(signs.shape)
        planes[: len(signs), [REAL_SURE, IMAGINARY_SURE]] = np.iinfo(np.uint64).max
    return planes
