"""A trace in finer grain: the correlation in each hop and band, beside how loud the reference is there."""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel
from monitor.kernels.lanes import LANES, Lanes, as_floats, filled, load, store
from monitor.recognition.fingerprint.waveform import BANDS, HOP_BITS, StreamWaveform, Waveform
from monitor.recognition.verification.trace import Trace, fill_windows, sure_bits, wrong_bits

Cells = NDArray[np.float32]
"""Shape (hops, 3, BANDS)."""
CORRELATIONS, LEADS_DB, LEVELS_DB = range(3)
"""The levels are the reference's, and a lead is the reference's level less the stream's."""

_LAGS = 24  # A band's correlation is the Fourier transform of this many lags around the peak.
_BORROWED_PHASE = 0.15  # How much the other bands have to say in a band's phase.


def _band_filters() -> NDArray[np.float32]:
    """From each part of the stream, at each lag, to the real parts of all bands and then their imaginary parts."""
    lags = np.arange(_LAGS)[:, None] - _LAGS // 2
    turns = np.exp(1j * np.pi * (np.arange(BANDS) + 0.5) / BANDS * lags) * np.cos(np.pi * lags / _LAGS) ** 2 / 2
    return np.array([np.hstack([part.real, part.imag]) for part in (turns, 1j * turns)], np.float32)


_FILTERS = _band_filters()


def cells(heard: StreamWaveform, waveform: Waveform, trace: Trace, first: int, end: int) -> Cells:
    """Of the hops from `first` to `end`, those that lie inside the reference and in a block where it was heard."""
    out = np.empty((len(trace.correlations), 3, BANDS), np.float32)
    return out[: _cells(*heard, waveform.signs, waveform.levels_db, trace.gains, trace.offsets, first, end, out)]


@kernel
def _cells(
    planes: NDArray[np.uint64],
    levels_db: NDArray[np.uint8],
    signs: NDArray[np.uint64],
    reference_db: NDArray[np.uint8],
    gains: NDArray[np.float32],
    offsets: NDArray[np.int64],
    first: int,
    end: int,
    out: Cells,
) -> int:
    block_hops, count, halves = len(out) // len(gains), 0, planes.view(np.uint32)
    bands, rest = np.empty((block_hops, 2, BANDS), np.float32), np.empty((2, BANDS), np.float32)
    agreement, windows = np.empty((2, 2 * LANES), np.float32), np.empty(HOP_BITS, np.uint32)
    for block in range(max(0, first // block_hops), min(len(gains), -(-end // block_hops))):
        if gains[block] <= 0:
            continue
        totals = filled(np.float32(0))
        for step in range(block_hops):
            hop = block * block_hops + step
            fill_windows(signs, offsets[block] + hop * HOP_BITS - _LAGS // 2, windows)
            correlations = _band_correlations(halves, hop, windows, agreement)
            store(bands, (step, 0, 0), correlations)
            totals += correlations
        for step in range(block_hops):
            hop = block * block_hops + step
            place, part = divmod(offsets[block] + hop * HOP_BITS, HOP_BITS)
            if not (first <= hop < end and 0 <= place < len(reference_db) - 1):
                continue
            # The phase comes from the block's other hops, or noise would always agree with itself.
            store(rest, (0, 0), totals - load(bands, (step, 0, 0)))
            all_real = all_imaginary = np.float32(0)
            for band in range(BANDS):
                all_real, all_imaginary = all_real + rest[0, band], all_imaginary + rest[1, band]
            for band in range(BANDS):
                real = rest[0, band] + np.float32(_BORROWED_PHASE) * all_real
                imaginary = rest[1, band] + np.float32(_BORROWED_PHASE) * all_imaginary
                along = bands[step, 0, band] * real + bands[step, 1, band] * imaginary
                out[count, CORRELATIONS, band] = along / np.sqrt(
                    real * real + imaginary * imaginary + np.float32(1e-18)
                )
                level = reference_db[place, band] * (HOP_BITS - part) + reference_db[place + 1, band] * part
                out[count, LEADS_DB, band] = level // HOP_BITS - levels_db[hop, band]
                out[count, LEVELS_DB, band] = level // HOP_BITS
            count += 1
    return count


@inlined
def _band_correlations(
    halves: NDArray[np.uint32], hop: int, windows: NDArray[np.uint32], agreement: NDArray[np.float32]
) -> Lanes:
    """`halves` are the stream's planes, and `agreement` is room to work in."""
    real_sure, imaginary_sure = sure_bits(halves, hop)
    for lag in (0, LANES):
        real, imaginary = wrong_bits(windows, lag, halves, hop)
        store(agreement, (0, lag), as_floats(real) * -2 + real_sure)
        store(agreement, (1, lag), as_floats(imaginary) * -2 + imaginary_sure)
    of_real = of_imaginary = filled(np.float32(0))
    for lag in range(_LAGS):
        of_real += load(_FILTERS, (0, lag, 0)) * agreement[0, lag]
        of_imaginary += load(_FILTERS, (1, lag, 0)) * agreement[1, lag]
    return (of_real + of_imaginary) * (2 / max(real_sure + imaginary_sure, HOP_BITS // 2))
