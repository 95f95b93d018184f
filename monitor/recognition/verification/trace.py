"""The check of identity: does the stream's waveform correlate with the reference's, block after block?

Each block is correlated at every lag near the expected one, by counting bits. The best path through the lags may
creep, as under a drifting clock, or jump, as where samples were lost or the tempo was changed by cutting and pasting.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel, lean_kernel
from monitor.kernels.lanes import (
    LANES,
    Lanes,
    as_bits,
    as_floats,
    byte_popcounts,
    filled,
    first_bit,
    highest,
    load,
    popcount,
    store,
    straddling,
    total,
)
from monitor.recognition.fingerprint.waveform import (
    HOP_BITS,
    HOP_WORDS,
    IMAGINARY,
    IMAGINARY_SURE,
    REAL,
    REAL_SURE,
)

_LAGS = np.arange(2 * LANES, dtype=np.uint32)
_ALL_BYTES = 0x01010101  # A product with this holds the sum of four bytes in its highest.
_MARGIN_LAGS = 160  # Beside a block's lags, for a path that drifts.
_TRAIL_BITS = 512
_PEAK_LAGS = 4  # On each side: the width of a true peak, which is left out when the chance level is measured.


@dataclass(frozen=True, slots=True)
class Rigidity:
    """How rigid the copy is expected to be. Costs are in nats."""

    block_hops: int
    block_cost: float
    creep_cost: float
    jump_cost: float
    knee: float
    """Past this a block's evidence grows slowly, so that one shared sample or drum beat proves little."""


RIGID = Rigidity(block_hops=8, block_cost=3.0, creep_cost=1.0, jump_cost=9.0, knee=8.0)
LOOSE = Rigidity(block_hops=2, block_cost=2.6, creep_cost=0.7, jump_cost=5.5, knee=5.0)


class Trace(NamedTuple):
    gains: NDArray[np.float32]
    """Each block's evidence for a copy, in nats."""
    offsets: NDArray[np.int64]
    """For each block, the reference's bit that lies at the first bit of the stream's first block."""
    correlations: NDArray[np.float32]
    """For each hop: near 1 for a clean copy, and near 0 for anything else."""


def trace(
    planes: NDArray[np.uint64],
    signs: NDArray[np.uint64],
    offset: float,
    radius_bits: int,
    regime: Rigidity = RIGID,
    drift: float = 0.0,
    anchored: bool = False,
) -> Trace:
    """Trace the whole blocks of a stream's `planes` through a reference's `signs`.

    The stream's bit `i` is expected at `offset + (1 + drift) * i`, within `radius_bits`, a multiple of 32. An
    `anchored` path starts just there.
    """
    most = (_MARGIN_LAGS - 2) / (regime.block_hops * HOP_BITS)
    drift = min(max(drift, -most), most)  # No path can follow more.
    blocks = len(planes) // regime.block_hops
    found = Trace(
        np.empty(blocks, np.float32), np.empty(blocks, np.int64), np.empty(blocks * regime.block_hops, np.float32)
    )
    costs = regime.block_cost, regime.creep_cost, regime.jump_cost, regime.knee
    _trace(planes, signs, float(offset), drift, radius_bits, regime.block_hops, anchored, *costs, *found)
    return found


def trailing(planes: NDArray[np.uint64], signs: NDArray[np.uint64], offset: int) -> float:
    """How much better the stream correlates with the reference's past 120 ms than with its future, as a log ratio.

    Near 0, unless the reference has been through reverberation or a dispersive filter.
    """
    powers = np.empty(2 * _TRAIL_BITS, np.float32)
    _block_powers(planes, signs, offset - _TRAIL_BITS, powers)
    past, future = powers[: _TRAIL_BITS - 4 * _PEAK_LAGS].mean(), powers[_TRAIL_BITS + 4 * _PEAK_LAGS :].mean()
    return math.log((past + 1e-3) / (future + 1e-3))


@kernel
def _trace(
    planes: NDArray[np.uint64],
    signs: NDArray[np.uint64],
    offset: float,
    drift: float,
    radius: int,
    block_hops: int,
    anchored: bool,
    block_cost: float,
    creep_cost: float,
    jump_cost: float,
    knee: float,
    gains: NDArray[np.float32],
    offsets: NDArray[np.int64],
    correlations: NDArray[np.float32],
) -> None:
    blocks = len(gains)
    lowest, powers = np.empty(blocks, np.int64), np.empty((blocks, 2 * radius), np.float32)
    for block in range(blocks):
        lowest[block] = np.int64(np.floor(offset + drift * (block + 0.5) * block_hops * HOP_BITS + 0.5)) - radius
        first = block * block_hops
        _block_powers(planes[first : first + block_hops], signs, lowest[block] + first * HOP_BITS, powers[block])
        for lag in range(0, 2 * radius, LANES):
            gain = load(powers, (block, lag)) - block_cost
            store(powers, (block, lag), min(gain, min((gain + 9 * knee) * 0.1, (gain + 150 * knee) * 0.01)))

    _best_path(powers, lowest, anchored, creep_cost, jump_cost, offsets)
    for block in range(blocks):
        before = offsets[block - 1] if block else (lowest[0] + radius if anchored else offsets[0])
        moved = abs(offsets[block] - before)
        gains[block] = powers[block, offsets[block] - lowest[block]] - (jump_cost if moved > 1 else creep_cost * moved)
        hops = slice(block * block_hops, (block + 1) * block_hops)
        _hop_correlations(planes[hops], signs, offsets[block] + hops.start * HOP_BITS, correlations[hops])


@lean_kernel
def bits_at(signs: NDArray[np.uint64], bit: int) -> np.uint64:
    """64 bits from any position. Outside the reference they are zero, which correlates with nothing."""
    word, shift = bit >> 6, np.uint64(bit & 63)
    low = signs[word] if 0 <= word < len(signs) else np.uint64(0)
    high = signs[word + 1] if -1 <= word < len(signs) - 1 else np.uint64(0)
    bits: np.uint64 = low >> shift | high << np.uint64(1) << (np.uint64(63) - shift)
    return bits


@inlined
def fill_windows(signs: NDArray[np.uint64], first_bit: int, windows: NDArray[np.uint32]) -> None:
    """The 32 bits from each position on, so that neighbouring lags lie in neighbouring lanes."""
    for first in range(0, len(windows), 32):
        bits = bits_at(signs, first_bit + first)
        low, high = filled(np.uint32(bits)), filled(np.uint32(bits >> np.uint64(32)))
        for lag in (0, LANES):
            store(windows, first + lag, straddling(low, high, load(_LAGS, lag)))


@inlined
def sure_bits(halves: NDArray[np.uint32], hop: int) -> tuple[int, int]:
    """How many bits of a hop's real and imaginary part are sure. `halves` are the stream's planes."""
    real = imaginary = 0
    for half in range(2 * HOP_WORDS):
        real += popcount(halves[hop, REAL_SURE, half])
        imaginary += popcount(halves[hop, IMAGINARY_SURE, half])
    return real, imaginary


@inlined
def wrong_bits(windows: NDArray[np.uint32], first: int, halves: NDArray[np.uint32], hop: int) -> tuple[Lanes, Lanes]:
    """How many of those differ from the reference's, at 16 lags from window `first` on."""
    real = imaginary = filled(np.uint32(0))
    for half in range(2 * HOP_WORDS):
        bits = load(windows, first + 32 * half)
        real += byte_popcounts((bits ^ halves[hop, REAL, half]) & halves[hop, REAL_SURE, half])
        imaginary += byte_popcounts((bits ^ halves[hop, IMAGINARY, half]) & halves[hop, IMAGINARY_SURE, half])
    return real * _ALL_BYTES >> 24, imaginary * _ALL_BYTES >> 24


@kernel
def _block_powers(planes: NDArray[np.uint64], signs: NDArray[np.uint64], lowest: int, out: NDArray[np.float32]) -> None:
    """The power of the correlation at each lag from `lowest`, as a multiple of what chance gives."""
    windows = np.empty(len(planes) * HOP_BITS + len(out) - 32, np.uint32)
    fill_windows(signs, lowest, windows)
    halves, sums, real_sure, imaginary_sure = planes.view(np.uint32), filled(np.float32(0)), 0, 0
    for hop in range(len(planes)):
        sure = sure_bits(halves, hop)
        real_sure, imaginary_sure = real_sure + sure[0], imaginary_sure + sure[1]
    for lag in range(0, len(out), LANES):
        real = imaginary = filled(np.uint32(0))
        for hop in range(len(planes)):
            wrong = wrong_bits(windows, lag + hop * HOP_BITS, halves, hop)
            real, imaginary = real + wrong[0], imaginary + wrong[1]
        a, b = as_floats(real) * 2 - real_sure, as_floats(imaginary) * 2 - imaginary_sure
        store(out, lag, a * a + b * b)
        sums += a * a + b * b

    # Tones correlate at every lag, so chance is the mean beside the peak, and never less than for white noise.
    beside, peak = total(sums), _peak(out)
    for lag in range(max(0, peak - _PEAK_LAGS), min(len(out), peak + _PEAK_LAGS + 1)):
        beside -= out[lag]
    scale = 1 / max(float(beside) / (len(out) - 2 * _PEAK_LAGS - 1), real_sure + imaginary_sure, 1)
    for lag in range(0, len(out), LANES):
        store(out, lag, load(out, lag) * scale)


@lean_kernel
def _peak(values: NDArray[np.float32]) -> int:
    """Where the greatest value first stands."""
    greatest = load(values, 0)
    for first in range(LANES, len(values), LANES):
        greatest = max(greatest, load(values, first))
    for first in range(0, len(values), LANES):
        found = as_bits(load(values, first) == highest(greatest))
        if found:
            return first + first_bit(found)
    return 0


@kernel
def _best_path(
    powers: NDArray[np.float32],
    lowest: NDArray[np.int64],
    anchored: bool,
    creep_cost: float,
    jump_cost: float,
    offsets: NDArray[np.int64],
) -> None:
    """Viterbi's algorithm. Column `j` of a block's powers is the offset `lowest[block] + j`."""
    blocks, lags = powers.shape
    creep, jump, margin, never = np.float32(creep_cost), np.float32(jump_cost), _MARGIN_LAGS, filled(np.float32(-1e9))
    totals, leading = np.empty((blocks + 1, lags + 2 * margin), np.float32), np.empty(blocks + 1, np.int64)
    for block in range(blocks + 1):
        for lag in range(0, margin, LANES):
            store(totals, (block, lag), never)
            store(totals, (block, margin + lags + lag), never)
    for lag in range(0, lags, LANES):
        store(totals, (0, margin + lag), never if anchored else filled(np.float32(0)))
    leading[0] = margin + lags // 2
    totals[0, leading[0]] = 0
    for block in range(blocks):
        stayed = margin + lowest[block] - lowest[max(block - 1, 0)]
        jumped = totals[block, leading[block]] - jump
        for lag in range(0, lags, LANES):
            crept = max(load(totals, (block, stayed + lag - 1)), load(totals, (block, stayed + lag + 1))) - creep
            best = max(crept, max(load(totals, (block, stayed + lag)), jumped))
            store(totals, (block + 1, margin + lag), best + load(powers, (block, lag)))
        leading[block + 1] = margin + _peak(totals[block + 1, margin : margin + lags])

    column = leading[blocks]
    for block in range(blocks - 1, -1, -1):
        offsets[block] = lowest[block] + column - margin
        stayed = column + lowest[block] - lowest[max(block - 1, 0)]
        column, best = leading[block], totals[block, leading[block]] - jump
        for step in (0, -1, 1):
            if totals[block, stayed + step] - creep * abs(step) > best:
                column, best = stayed + step, totals[block, stayed + step] - creep * abs(step)


@kernel
def _hop_correlations(
    planes: NDArray[np.uint64], signs: NDArray[np.uint64], bit: int, out: NDArray[np.float32]
) -> None:
    """Each hop's correlation, in the direction of the whole block's phase."""
    parts, real, imaginary = np.zeros((len(planes), 2), np.float32), 0.0, 0.0
    for hop in range(len(planes)):
        for part in range(2):
            sure = wrong = 0
            for word in range(HOP_WORDS):
                mask = planes[hop, 2 * part + 1, word]
                bits = bits_at(signs, bit + 64 * (hop * HOP_WORDS + word))
                sure += popcount(mask)
                wrong += popcount((bits ^ planes[hop, 2 * part, word]) & mask)
            parts[hop, part] = (sure - 2 * wrong) / max(sure, HOP_BITS // 4)
        real, imaginary = real + parts[hop, 0], imaginary + parts[hop, 1]
    for hop in range(len(planes)):
        out[hop] = (parts[hop, 0] * real + parts[hop, 1] * imaginary) / (np.sqrt(real**2 + imaginary**2) + 1e-9)
