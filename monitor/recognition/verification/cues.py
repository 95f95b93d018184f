"""What the cell network is shown of each cell: its measurements, less what the signal chain did to the whole airing.

Versions of a spot share a music bed, and songs share loops and stems, so the waveform correlates for all of them. But
sound that is laid over a copy can only add to the air, whereas a relative lacks some of the reference's sound. That
leaves holes: cells in which the reference has a peak, and the air is much weaker than its gain nearby would make it.
A true copy also correlates best where the reference is most exposed, and a relative correlates worst there.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel, lean_kernel
from monitor.kernels.lanes import Lanes, filled, highest, load, magnitudes, roots, store, total, where
from monitor.recognition.fingerprint.waveform import BANDS, SLOTS
from monitor.recognition.verification.cells import (
    AUDIBLE,
    AWAITED,
    CORRELATION,
    ECHOED,
    GAIN_DB,
    HELD,
    LEAD_DB,
    LEVEL_DB,
    OFFSET,
    PEAK_DB,
    POSITION,
    RELIEF_DB,
    RIVAL_DB,
    TRACED,
    Cells,
)

CUES = 32
EXCESS, AGREED, CORRELATED, STRAY, TILT, USUALLY_CORRELATED, USUALLY_AGREED = range(7)
"""The cues that are also measured by themselves. The last three are the same in every hop."""

Cues = NDArray[np.float32]
"""Shape (hops, CUES, SLOTS). Each cue lies within 4 of zero. All are zero in a hop in which a side is silent."""

_AGREE_DB = 1.6  # The air has the same peak if no bin of its slot is louder by this much.
_DROPOUT_DB = 25.0
_LEVEL_SLOPE = 60.0  # It draws a slope that few peaks show towards none.
_NEAR_HOPS = 2
_PLACES = np.linspace(-1, 1, SLOTS, dtype=np.float32)

# The working planes have a lane for each slot, and margins for a cell's neighbours in time and in frequency.
_CORRELATION, _LEVEL_DB, _STRAY_DB, _TRUST, _LASTING_DB, _TRUSTED_LASTING_DB, _EXCESS = range(7)
# What is usual for each slot over the airing.
_LEVEL, _PEAK, _TILT, _CORRELATED, _AGREED, _STRAYING, _REVERBERATION = range(7)


@kernel
def cues_of(cells: Cells, first: int, end: int, warped: float, tempo: float) -> tuple[Cues, NDArray[np.bool_]]:
    """The cues of all rows, and the rows in which both sides have sound.

    The signal chain is read from the rows from `first` to `end`. `warped` and `tempo` say how the track was followed.
    """
    planes = np.zeros((7, len(cells) + 2 * _NEAR_HOPS, SLOTS + 2), np.float32)
    sounding, usual = np.zeros(len(cells), np.bool_), np.empty((7, SLOTS), np.float32)
    _compare_bands(cells, first, end, planes, sounding, usual)
    _compare_peaks(cells, first, end, sounding, planes, usual)
    cues, loudest_db = np.empty((len(cells), CUES, SLOTS), np.float32), np.zeros(SLOTS + 2, np.float32)
    zero = filled(np.float32(0))
    for hop in range(len(cells)):
        if not sounding[hop]:
            cues[hop] = 0
            continue
        at, peak_db, rival_db = hop + _NEAR_HOPS, load(cells, (hop, PEAK_DB)), load(cells, (hop, RIVAL_DB))
        present, agreed, lasting_db = _present(cells, hop), agreeing(cells, hop), load(planes, (_LASTING_DB, at, 1))
        correlation, level_db = load(planes, (_CORRELATION, at, 1)), load(planes, (_LEVEL_DB, at, 1))
        stray_db, begins = load(planes, (_STRAY_DB, at, 1)), hop == 0 or cells[hop - 1, AUDIBLE] == 0
        store(loudest_db, 1, lasting_db + present * rival_db)
        named = (
            load(planes, (_EXCESS, at, 1)),
            agreed,
            correlation * 2,
            _scaled(stray_db * 1.5),
            load(usual, (_TILT, 0)),
            load(usual, (_CORRELATED, 0)),
            load(usual, (_AGREED, 0)),
        )
        of_the_peak = (
            present,
            _scaled(lasting_db),
            load(planes, (_EXCESS, at - 1, 1)),
            load(planes, (_EXCESS, at + 1, 1)),
            _scaled(max(load(loudest_db, 0), load(loudest_db, 2))),
            _scaled(rival_db) * present,
            _scaled(load(cells, (hop, RELIEF_DB))) * present,
            load(cells, (hop, HELD)) * 0.5 * present,
            _scaled(peak_db - load(usual, (_PEAK, 0))) * present,
            _scaled((peak_db - highest(peak_db)) * 0.5) * present,
            _scaled(peak_db - level_db) * present,
        )
        of_the_band = (
            load(planes, (_CORRELATION, at - 1, 1)) + load(planes, (_CORRELATION, at + 1, 1)),
            _scaled((stray_db - load(planes, (_STRAY_DB, at - 1, 1))) * 2),
            _scaled(level_db - load(usual, (_LEVEL, 0))),
            zero + 2 if begins else _scaled((level_db - load(planes, (_LEVEL_DB, at - 1, 1))) * 2),
            load(usual, (_STRAYING, 0)),
            load(_PLACES, 0),
        )
        of_the_hop = (
            zero + total(correlation) * np.float32(2 / SLOTS),
            _scaled(zero + total(stray_db) * np.float32(1.5 / SLOTS)),
            zero + total(agreed) * np.float32(2 / SLOTS),
            zero + cells[hop, TRACED],
            zero + cells[hop, OFFSET] * 4,
            load(usual, (_REVERBERATION, 0)),
            zero + warped,
            zero + tempo,
        )
        for cue, value in enumerate(named + of_the_peak + of_the_band + of_the_hop):
            store(cues, (hop, cue, 0), value)
    return cues, sounding


@inlined
def ones(mask: Lanes) -> Lanes:
    return where(mask, filled(np.float32(1)), 0)


@inlined
def _present(cells: Cells, hop: int) -> Lanes:
    return ones(load(cells, (hop, PEAK_DB)) > 0)


@inlined
def agreeing(cells: Cells, hop: int) -> Lanes:
    """One for each slot in which the air has the reference's peak."""
    return _present(cells, hop) * ones(load(cells, (hop, RIVAL_DB)) < _AGREE_DB)


@inlined
def _scaled(values_db: Lanes) -> Lanes:
    return min(max(values_db * 0.1, -3.5), 3.5)


@lean_kernel
def _compare_bands(
    cells: Cells,
    first: int,
    end: int,
    planes: NDArray[np.float32],
    sounding: NDArray[np.bool_],
    usual: NDArray[np.float32],
) -> None:
    """Spread each band over its slots, and find how far its level strays from what the chain would make it."""
    zero = filled(np.float32(0))
    chain_db, weights = zero, zero + 1e-6
    for hop in range(len(cells)):
        at = hop + _NEAR_HOPS
        for slot in range(SLOTS):
            band = slot * BANDS // SLOTS
            planes[_CORRELATION, at, 1 + slot] = cells[hop, CORRELATION + band]
            planes[_LEVEL_DB, at, 1 + slot] = cells[hop, LEVEL_DB + band]
            planes[_STRAY_DB, at, 1 + slot] = cells[hop, LEAD_DB + band]
    for hop in range(first, end):  # The chain's own gain is the reference's lead where the two correlate.
        correlation = max(load(planes, (_CORRELATION, hop + _NEAR_HOPS, 1)), 0)
        weight = (correlation * correlation + 1e-3) * cells[hop, AUDIBLE]
        chain_db, weights = chain_db + weight * load(planes, (_STRAY_DB, hop + _NEAR_HOPS, 1)), weights + weight
    chain_db /= weights

    levels_db = strays_db = correlations = zero
    heard, traced, reverberation = 1e-3, 1.0, 0.0
    for hop in range(len(cells)):
        at = hop + _NEAR_HOPS
        stray_db = (load(planes, (_STRAY_DB, at, 1)) - chain_db) * cells[hop, AUDIBLE]
        store(planes, (_STRAY_DB, at, 1), stray_db)
        sounding[hop] = cells[hop, AUDIBLE] > 0 and total(stray_db) < _DROPOUT_DB * SLOTS
        if sounding[hop] and first <= hop < end:
            heard, traced = heard + 1, traced + cells[hop, TRACED]
            reverberation += cells[hop, ECHOED] - cells[hop, AWAITED]
            levels_db, strays_db = levels_db + load(planes, (_LEVEL_DB, at, 1)), strays_db + magnitudes(stray_db)
            correlations += load(planes, (_CORRELATION, at, 1))
    store(usual, (_LEVEL, 0), levels_db / heard)
    store(usual, (_STRAYING, 0), roots(strays_db / heard) * 0.5)
    store(usual, (_CORRELATED, 0), correlations * 2 / traced)
    store(usual, (_REVERBERATION, 0), zero + reverberation * 10 / heard)


@lean_kernel
def _compare_peaks(
    cells: Cells,
    first: int,
    end: int,
    sounding: NDArray[np.bool_],
    planes: NDArray[np.float32],
    usual: NDArray[np.float32],
) -> None:
    """Find how far the air lies above each of the reference's peaks: by its slot's gain, and by the gain nearby."""
    zero = filled(np.float32(0))
    gains = weights = peaks_db = agreements = bins = bins_2 = bin_gains = all_gains = trusted_bins = zero
    peaks = zero + 1e-6
    for hop in range(len(cells)):
        if not sounding[hop]:
            continue
        # The gain is read where the air has the same peak, and above all where the waveforms correlate.
        present, agreed = _present(cells, hop), agreeing(cells, hop)
        weight = (max(load(planes, (_CORRELATION, hop + _NEAR_HOPS, 1)), 0) + 0.15) * agreed
        store(planes, (_TRUST, hop + _NEAR_HOPS, 1), weight)
        if first <= hop < end:
            position, gain_db = present * load(cells, (hop, POSITION)), load(cells, (hop, GAIN_DB))
            gains, weights, agreements = gains + weight * gain_db, weights + weight, agreements + agreed
            peaks_db, peaks = peaks_db + load(cells, (hop, PEAK_DB)), peaks + present
            bins, bins_2, trusted_bins = bins + position, bins_2 + position * position, trusted_bins + weight * position
            bin_gains, all_gains = bin_gains + position * gain_db, all_gains + gain_db
    mean_db = total(gains) / (total(weights) + 1e-6)
    chain_db = (gains + 0.3 * mean_db) / (weights + 0.3)
    store(usual, (_TILT, 0), _scaled(chain_db - mean_db))
    store(usual, (_PEAK, 0), peaks_db / peaks)
    store(usual, (_AGREED, 0), agreements * 2 / (peaks + 1))
    # At the edge of a filter's band, the gain also slopes within a slot.
    slope_db = (bin_gains - bins * all_gains / peaks) / (bins_2 - bins * bins / peaks + _LEVEL_SLOPE)
    chain_db -= slope_db * trusted_bins / (weights + 1e-6)
    for hop in range(len(cells)):
        if sounding[hop]:
            at, expected_db = hop + _NEAR_HOPS, chain_db + slope_db * load(cells, (hop, POSITION))
            lasting_db = (load(cells, (hop, GAIN_DB)) - expected_db) * _present(cells, hop)
            store(planes, (_LASTING_DB, at, 1), lasting_db)
            store(planes, (_TRUSTED_LASTING_DB, at, 1), lasting_db * load(planes, (_TRUST, at, 1)))
    for hop in range(len(cells)):  # A compressor moves the gain.
        if sounding[hop]:
            weights, gains = zero + 0.5, zero
            for near in range(hop, hop + 2 * _NEAR_HOPS + 1):
                for beside in range(3):
                    weights += load(planes, (_TRUST, near, beside))
                    gains += load(planes, (_TRUSTED_LASTING_DB, near, beside))
            excess_db = load(planes, (_LASTING_DB, hop + _NEAR_HOPS, 1)) - gains / weights
            store(planes, (_EXCESS, hop + _NEAR_HOPS, 1), _scaled(excess_db) * _present(cells, hop))
