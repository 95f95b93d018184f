"""A trace in finer grain: the correlation in each hop and band, beside how loud the reference is there."""

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint.waveform import BANDS, HOP_BITS, HOP_WORDS, Heard, Waveform
from monitor.jit import kernel, popcount
from monitor.matching.identity import Trace, bits_at

CELLS = np.dtype(
    [("correlations", np.float32, (BANDS,)), ("leads_db", np.int16, (BANDS,)), ("levels_db", np.int16, (BANDS,))]
)
"""One hop. The levels are the reference's, and a lead is the reference's level less the stream's."""

_LAGS = 24  # A band's correlation is the Fourier transform of this many lags around the peak.
_BORROWED_PHASE = 0.15  # How much the other bands have to say in a band's phase.


def _band_filters() -> NDArray[np.float32]:
    lags = np.arange(_LAGS) - _LAGS // 2
    turns = (
        np.exp(1j * np.pi * (np.arange(BANDS)[:, None] + 0.5) / BANDS * lags) * np.cos(np.pi * lags / _LAGS) ** 2 / 2
    )
    return np.stack([turns.real, turns.imag]).astype(np.float32)


_FILTERS = _band_filters()


def cells(heard: Heard, waveform: Waveform, trace: Trace, first: int, end: int) -> NDArray[np.void]:
    """Of the hops from `first` to `end`, those that lie inside the reference and in a block where it was heard."""
    out = np.empty(len(trace.correlations), CELLS)
    stream, reference = (heard.planes, heard.levels_db), (waveform.signs, waveform.levels_db)
    return out[: _cells(*stream, *reference, trace.gains, trace.offsets, first, end, _FILTERS, out)]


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
    filters: NDArray[np.float32],
    out: NDArray[np.void],
) -> int:
    block_hops, count = len(out) // len(gains), 0
    bands, totals = np.empty((block_hops, BANDS), np.complex64), np.empty(BANDS, np.complex64)
    for block in range(max(0, first // block_hops), min(len(gains), -(-end // block_hops))):
        if gains[block] <= 0:
            continue
        for band in range(BANDS):
            totals[band] = 0
        for step in range(block_hops):
            hop = block * block_hops + step
            _band_correlations(planes[hop], signs, offsets[block] + hop * HOP_BITS, filters, bands[step])
            for band in range(BANDS):
                totals[band] += bands[step, band]
        for step in range(block_hops):
            hop = block * block_hops + step
            place, part = divmod(offsets[block] + hop * HOP_BITS, HOP_BITS)
            if not (first <= hop < end and 0 <= place < len(reference_db) - 1):
                continue
            others = 0j
            for band in range(BANDS):
                others += totals[band] - bands[step, band]
            for band in range(BANDS):
                # The phase comes from the block's other hops, or noise would always agree with itself.
                phase = totals[band] - bands[step, band] + _BORROWED_PHASE * others
                out[count]["correlations"][band] = (bands[step, band] * phase.conjugate()).real / (abs(phase) + 1e-9)
                level = reference_db[place, band] * (HOP_BITS - part) + reference_db[place + 1, band] * part
                out[count]["leads_db"][band] = level // HOP_BITS - levels_db[hop, band]
                out[count]["levels_db"][band] = level // HOP_BITS
            count += 1
    return count


@kernel
def _band_correlations(
    planes: NDArray[np.uint64],
    signs: NDArray[np.uint64],
    bit: int,
    filters: NDArray[np.float32],
    out: NDArray[np.complex64],
) -> None:
    agreement, sure = np.zeros((2, _LAGS), np.float32), 0
    for word in range(HOP_WORDS):
        start = bit + 64 * word - _LAGS // 2
        low, high = bits_at(signs, start), bits_at(signs, start + 64) << np.uint64(1)
        for part in range(2):
            heard, mask = planes[2 * part, word], planes[2 * part + 1, word]
            sure += popcount(mask)
            for lag in range(_LAGS):
                bits = low >> np.uint64(lag) | high << np.uint64(63 - lag)
                agreement[part, lag] += np.int32(popcount(mask) - 2 * popcount((bits ^ heard) & mask))
    scale = np.float32(2 / max(sure, HOP_BITS // 2))
    for band in range(BANDS):
        real = imaginary = np.float32(0)
        for lag in range(_LAGS):
            real += agreement[0, lag] * filters[0, band, lag] - agreement[1, lag] * filters[1, band, lag]
            imaginary += agreement[0, lag] * filters[1, band, lag] + agreement[1, lag] * filters[0, band, lag]
        out[band] = complex(real * scale, imaginary * scale)
