"""What two references that sound at once have in common, found by tracing the waveform of one through the other."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from monitor.kernels.jit import lean_kernel
from monitor.recognition.fingerprint.waveform import (
    HOP_BITS,
    HOP_WORDS,
    IMAGINARY,
    IMAGINARY_SURE,
    PLANES,
    REAL,
    REAL_SURE,
    SAMPLES_A_BIT,
    Waveform,
    planes_of,
)
from monitor.recognition.search.scoring import best_span
from monitor.recognition.verification.trace import LOOSE, RIGID, bits_at, trace
from store.index.records import Kind

_RADIUS_BITS = 320
_LONGEST_HOPS = 512  # 24 s
_CHANGED_HOPS = 128
_RELATED, _RELATED_WHEN_CHANGED = 14.0, 25.0
_BLOCK_HOPS = RIGID.block_hops
_COPY_CORRELATION = 0.38  # What a 64 kb/s MP3 of the same recording keeps, at the worst alignment.
_COPY_SHARE = {"music": 0.9, "spot": 0.97}  # Copies of a song differ in their fades, versions of a spot in a few words.


def is_all(share: float, kind: Kind) -> bool:
    """Whether so much of a reference's sound counts as all of it. Two that hold all of each other are copies."""
    return share >= _COPY_SHARE[kind]


@dataclass(frozen=True, slots=True)
class SharedSound:
    """Of each reference's sound, the share that the other holds too, with nothing on top."""

    share: float
    other_share: float


def shared_sound(one: Waveform, other: Waveform, first: int, end: int, shift_hops: float) -> SharedSound | None:
    """None if the hops of `one` from `first` to `end` share no sound with those `shift_hops` later in `other`."""
    first, end = max(0, first - _BLOCK_HOPS // 2, end - _LONGEST_HOPS), end + _BLOCK_HOPS
    found = trace(_as_stream(one, first, end), other.signs, (first + shift_hops) * HOP_BITS, _RADIUS_BITS)
    if best_span(found.gains)[0] < _RELATED:
        return None
    offset = int(found.offsets[found.gains.argmax()]) - first * HOP_BITS
    shared, sounding = _shared_hops(one, other, len(one.levels_db), offset)
    return SharedSound(shared / max(1, sounding), shared / max(1, int(np.count_nonzero(other.audible()))))


def begin_alike(one: Waveform, other: Waveform, end: int, shift_hops: float) -> bool:
    """Whether `other` holds all the sound of `one` up to its hop `end`, `shift_hops` later."""
    found = trace(_as_stream(one, 0, end), other.signs, shift_hops * HOP_BITS, _RADIUS_BITS)
    shared, sounding = _shared_hops(one, other, end, int(found.offsets[found.gains.argmax()]))
    return is_all(shared / max(1, sounding), "music")


def _shared_hops(one: Waveform, other: Waveform, hops: int, offset: int) -> tuple[int, int]:
    """Of the first hops of `one`, how many sound in `other` too at this offset in bits, and how many sound at all."""
    blocks = trace(_as_stream(one, 0, hops), other.signs, offset, 32).correlations.reshape(-1, _BLOCK_HOPS)
    audible = one.audible()[:hops]
    sounding = np.pad(audible, (0, blocks.size - len(audible))).reshape(blocks.shape)
    counts = sounding.sum(axis=1)
    correlations = (blocks * sounding).sum(axis=1) / np.maximum(counts, 1)
    alike = correlations > max(_COPY_CORRELATION, 0.7 * np.quantile(correlations, 0.9))
    return int(counts[alike].sum()), int(counts.sum())


def shares_changed_sound(
    one: Waveform, other: Waveform, first: int, end: int, other_first: float, speed: float, pitch: float
) -> bool:
    """Whether some hops of `one` sound in `other` from `other_first` on, as in a release that was sped up.

    `speed` is the other's hops for each of these, and `pitch` its frequencies over theirs.
    """
    start = max(first, 0, end - _CHANGED_HOPS)
    bits = np.unpackbits(one.signs[start * HOP_WORDS : max(start, end) * HOP_WORDS].view(np.uint8), bitorder="little")
    if len(bits) < _BLOCK_HOPS * HOP_BITS:
        return False
    planes = planes_of(soxr.resample(bits.astype(np.float32) - 0.5, pitch, SAMPLES_A_BIT, "LQ"))
    offset, drift = (other_first + (start - first) * speed) * HOP_BITS, speed * pitch - 1
    found = trace(planes, other.signs, offset, _RADIUS_BITS, LOOSE, drift)
    return best_span(found.gains)[0] >= _RELATED_WHEN_CHANGED


def _as_stream(waveform: Waveform, first: int, end: int) -> NDArray[np.uint64]:
    signs = waveform.signs[first * HOP_WORDS : end * HOP_WORDS]
    blocks = max(1, -(-len(signs) // (HOP_WORDS * _BLOCK_HOPS)))
    planes = np.zeros((blocks * _BLOCK_HOPS, PLANES, HOP_WORDS), np.uint64)
    _both_parts(signs, planes)
    return planes


@lean_kernel
def _both_parts(signs: NDArray[np.uint64], planes: NDArray[np.uint64]) -> None:
    """Make the quadrature from the signs, since the real parts of two copies half a bit apart hardly correlate.

    The sign of a Hilbert filter's output follows the nearest pair of odd neighbours that differ.
    """
    for word in range(len(signs)):
        turned = np.uint64(0)
        for distance in (7, 5, 3, 1):
            before = bits_at(signs, 64 * word - distance)
            differ = before ^ bits_at(signs, 64 * word + distance)
            turned = turned & ~differ | before & differ
        hop, part = divmod(word, HOP_WORDS)
        planes[hop, REAL, part], planes[hop, IMAGINARY, part] = signs[word], turned
        planes[hop, REAL_SURE, part] = planes[hop, IMAGINARY_SURE, part] = ~np.uint64(0)
