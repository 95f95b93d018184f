"""The check of identity: does the stream's waveform correlate with the reference's, block after block?

Each block is correlated at every lag near the expected one, by counting bits. The best path through the lags may
creep, as under a drifting clock, or jump, as where samples were lost or the tempo was changed by cutting and pasting.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint.waveform import (
    HOP_BITS,
    HOP_WORDS,
    IMAGINARY,
    IMAGINARY_SURE,
    REAL,
    REAL_SURE,
)
from monitor.jit import kernel, lean_kernel, popcount

_TRAIL_BITS = 512
_PEAK_LAGS = 4  # On each side: the width of a true peak, which is left out when the chance level is measured.


@dataclass(frozen=True, slots=True)
class Regime:
    """How rigid the copy is expected to be. Costs are in nats."""

    block_hops: int
    block_cost: float
    creep_cost: float
    jump_cost: float
    knee: float
    """Past this a block's evidence grows slowly, so that one shared sample or drum beat proves little."""


RIGID = Regime(block_hops=8, block_cost=3.0, creep_cost=1.0, jump_cost=9.0, knee=8.0)
LOOSE = Regime(block_hops=2, block_cost=2.6, creep_cost=0.7, jump_cost=5.5, knee=5.0)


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
    regime: Regime = RIGID,
    drift: float = 0.0,
    anchored: bool = False,
) -> Trace:
    """Trace the whole blocks of a stream's `planes` through a reference's `signs`.

    The stream's bit `i` is expected at `offset + (1 + drift) * i`, within `radius_bits`, a multiple of 32. An
    `anchored` path starts just there.
    """
    costs = regime.block_cost, regime.creep_cost, regime.jump_cost, regime.knee
    return Trace(*_trace(planes, signs, float(offset), drift, radius_bits, regime.block_hops, anchored, *costs))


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
) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.float32]]:
    blocks = len(planes) // block_hops
    lowest, powers = np.empty(blocks, np.int64), np.empty((blocks, 2 * radius), np.float32)
    for block in range(blocks):
        lowest[block] = np.int64(np.floor(offset + drift * (block + 0.5) * block_hops * HOP_BITS + 0.5)) - radius
        first = block * block_hops
        _block_powers(planes[first : first + block_hops], signs, lowest[block] + first * HOP_BITS, powers[block])
        row, cost, bend = powers[block], np.float32(block_cost), np.float32(knee)
        for lag in range(len(row)):
            gain = row[lag] - cost
            steep, flat = np.float32(0.1) * (gain + 9 * bend), np.float32(0.01) * (gain + 150 * bend)
            row[lag] = min(gain, np.float32(min(steep, flat)))

    offsets = _best_path(powers, lowest, anchored, creep_cost, jump_cost)
    gains, correlations = np.empty(blocks, np.float32), np.empty(blocks * block_hops, np.float32)
    for block in range(blocks):
        before = offsets[block - 1] if block else (lowest[0] + radius if anchored else offsets[0])
        moved = abs(offsets[block] - before)
        gains[block] = powers[block, offsets[block] - lowest[block]] - (jump_cost if moved > 1 else creep_cost * moved)
        hops = slice(block * block_hops, (block + 1) * block_hops)
        _hop_correlations(planes[hops], signs, offsets[block] + hops.start * HOP_BITS, correlations[hops])
    return gains, offsets, correlations


@lean_kernel
def bits_at(signs: NDArray[np.uint64], bit: int) -> np.uint64:
    """64 bits from any position. Outside the reference they are zero, which correlates with nothing."""
    word, shift = bit >> 6, np.uint64(bit & 63)
    low = signs[word] if 0 <= word < len(signs) else np.uint64(0)
    high = signs[word + 1] if -1 <= word < len(signs) - 1 else np.uint64(0)
    bits: np.uint64 = low >> shift | high << np.uint64(1) << (np.uint64(63) - shift)
    return bits


@kernel
def _block_powers(planes: NDArray[np.uint64], signs: NDArray[np.uint64], lowest: int, out: NDArray[np.float32]) -> None:
    """The power of the correlation at each lag from `lowest`, as a multiple of what chance gives."""
    words, groups = len(planes) * HOP_WORDS, len(out) // 64
    reference = np.empty(words + groups, np.uint64)
    for word in range(len(reference)):
        reference[word] = bits_at(signs, lowest + 64 * word)
    real_sure = imaginary_sure = 0
    for hop in range(len(planes)):
        for word in range(HOP_WORDS):
            real_sure += popcount(planes[hop, REAL_SURE, word])
            imaginary_sure += popcount(planes[hop, IMAGINARY_SURE, word])
    wrong = np.empty(64, np.int64)  # The real part's count in the low half, the imaginary part's in the high.
    for group in range(groups):
        for lag in range(64):
            wrong[lag] = 0
        for word in range(words):
            hop, part = planes[word // HOP_WORDS], word % HOP_WORDS
            low, high = reference[word + group], reference[word + group + 1] << np.uint64(1)
            real, real_mask = hop[REAL, part], hop[REAL_SURE, part]
            imaginary, imaginary_mask = hop[IMAGINARY, part], hop[IMAGINARY_SURE, part]
            for lag in range(64):
                bits = low >> np.uint64(lag) | high << np.uint64(63 - lag)
                wrong[lag] += popcount((bits ^ real) & real_mask) + (
                    popcount((bits ^ imaginary) & imaginary_mask) << 32
                )
        powers = out[64 * group :]
        for lag in range(64):
            a = np.float32(np.int32(real_sure - 2 * (wrong[lag] & 0xFFFFFFFF)))
            b = np.float32(np.int32(imaginary_sure - 2 * (wrong[lag] >> 32)))
            powers[lag] = a * a + b * b

    # Tones correlate at every lag, so chance is the mean beside the peak, and never less than for white noise.
    total, peak = np.float32(0), 0
    for lag in range(len(out)):
        total += out[lag]
    highest = out[0]
    for lag in range(len(out)):
        if out[lag] > highest:
            highest, peak = out[lag], lag
    for lag in range(max(0, peak - _PEAK_LAGS), min(len(out), peak + _PEAK_LAGS + 1)):
        total -= out[lag]
    scale = np.float32(1 / max(float(total) / (len(out) - 2 * _PEAK_LAGS - 1), real_sure + imaginary_sure, 1))
    for lag in range(len(out)):
        out[lag] *= scale


@kernel
def _best_path(
    powers: NDArray[np.float32], lowest: NDArray[np.int64], anchored: bool, creep_cost: float, jump_cost: float
) -> NDArray[np.int64]:
    """Viterbi's algorithm. Column `j` of a block's powers is the offset `lowest[block] + j`."""
    blocks, lags = powers.shape
    creep, jump, margin = np.float32(creep_cost), np.float32(jump_cost), 64
    totals = np.full((blocks + 1, lags + 2 * margin), -1e9, np.float32)
    leading = np.empty(blocks + 1, np.int64)
    leading[0] = margin + lags // 2
    for lag in range(lags):
        totals[0, margin + lag] = -1e9 if anchored and lag != lags // 2 else 0
    for block in range(blocks):
        shift = lowest[block] - lowest[max(block - 1, 0)]
        before, after, power = totals[block, margin + shift - 1 :], totals[block + 1, margin:], powers[block]
        jumped = totals[block, leading[block]] - jump
        for lag in range(lags):
            best = max(max(before[lag], before[lag + 2]) - creep, max(before[lag + 1], jumped))
            after[lag] = best + power[lag]
        highest, peak = after[0], 0
        for lag in range(lags):
            if after[lag] > highest:
                highest, peak = after[lag], lag
        leading[block + 1] = margin + peak

    offsets, column = np.empty(blocks, np.int64), leading[blocks]
    for block in range(blocks - 1, -1, -1):
        offsets[block] = lowest[block] + column - margin
        stayed = column + lowest[block] - lowest[max(block - 1, 0)]
        column, best = leading[block], totals[block, leading[block]] - jump
        for step in (0, -1, 1):
            if totals[block, stayed + step] - creep * abs(step) > best:
                column, best = stayed + step, totals[block, stayed + step] - creep * abs(step)
    return offsets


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
