"""From the cells of an airing to the few shares and means that tell a true copy from a relative.

Versions of a spot share a music bed, and songs share loops and stems, so the waveform correlates for all of them. But
sound that is laid over a copy can only add to the air, whereas a relative lacks some of the reference's sound. That
leaves holes: cells in which the reference has a peak, and the air is much weaker than its gain nearby would make it.
A true copy also correlates best where the reference is most exposed, and a relative correlates worst there.

Each measure is taken over the whole airing, over its worst passages, and over the air just beyond its edges, where
the bed of another version goes on.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel, lean_kernel
from monitor.kernels.lanes import Lanes, filled, highest, load, magnitudes, store, total, where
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
    PHASOR,
    POSITION,
    RIVAL_DB,
    TRACED,
    Cells,
)

# What is counted in each hop. The first of each group is the number of cells that the others are counted among.
_PEAKS, _AGREED, _MATCHED, _HOLES, _DEEP_HOLES, _LASTING_HOLES, _COVERED, _DISPLACED, _RIVALS, _DEFICIT = range(10)
_EMPTY_SLOTS, _LONG_HOLES = range(10, 12)
_LOUD, _LOUD_AGREED, _LOUD_HOLES, _LOUD_LASTING_HOLES = range(12, 16)
_CHIEF, _CHIEF_AGREED, _CHIEF_HOLES = range(16, 19)
_HELD, _HELD_AGREED, _HELD_HOLES, _HELD_DEEP_HOLES = range(19, 23)
_CLEAR, _CLEAR_AGREED, _CLEAR_HOLES = range(23, 26)
_TRACED, _CORRELATED, _EXPOSED, _EXPOSED_CORRELATED, _BURIED, _BURIED_CORRELATED = range(26, 32)
_ONSETS, _ONSETS_CORRELATED, _SWELLS, _SWELLS_CORRELATED = range(32, 36)
_BANDS, _LEADS, _STRAYS, _SHORTFALLS, _OFFSETS, _FLUX, _AWAITED, _REVERBERATION = range(36, 44)
_HOPS, _DROPOUTS = range(44, 46)
_COUNTS = 46
_GROUPS = (_PEAKS, _LOUD, _CHIEF, _HELD, _CLEAR, _TRACED, _EXPOSED, _BURIED, _ONSETS, _SWELLS, _BANDS, _HOPS)
_SHARES = np.array([(n, max(first for first in _GROUPS if first < n)) for n in range(_COUNTS) if n not in _GROUPS])
_PASSAGE_MEASURES = len(_SHARES) + 4

_PASSAGES = 6
_REGIONS = 4
_LINGERING = 7
MEASURES = _PASSAGES * _PASSAGE_MEASURES + 3 * _REGIONS + _LINGERING

# These only say what is counted. What the counts mean is fitted.
_AGREE_DB, _MATCH_DB, _HOLE_DB, _DEEP_HOLE_DB, _LASTING_HOLE_DB, _COVERED_DB = 1.6, 4.5, -7.0, -14.0, -11.0, 7.0
_LOUD_DB, _CHIEF_DB, _DROPOUT_DB, _FILTERED_DB = 3.0, 12.0, 25.0, 12.0
_PAUSE_HOPS, _WORD_HOPS, _PHRASE_HOPS = 7, 17, 43
_SPOILT_HOPS = 0.3
_LEVEL_SLOPE = 60.0  # It draws a slope that few peaks show towards none.
_NEAR_HOPS = 2
_BEYOND_HOPS = 68
_BLURRED_HOPS = 4  # An edge is known no better than this.


@kernel
def measure(cells: Cells, first: int, end: int, out: NDArray[np.float32]) -> None:
    """Fill in `MEASURES` numbers for the airing in the rows from `first` to `end`. The other rows lie beyond it."""
    counts, regions = np.zeros((len(cells) + 1, _COUNTS), np.float32), np.zeros((5, SLOTS), np.float32)
    sounding = _count_bands(cells, first, end, counts[1:], regions)
    _count_peaks(cells, first, end, sounding, counts[1:], regions)
    for hop in range(len(cells)):
        for count in range(_COUNTS):
            counts[hop + 1, count] += counts[hop, count]

    first, end = _core(counts, first, end)
    before, after = (
        (max(first - _BEYOND_HOPS, 0), max(first - _BLURRED_HOPS, 0)),
        (min(end + _BLURRED_HOPS, len(cells)), min(end + _BEYOND_HOPS, len(cells))),
    )
    passages = (
        (first, end),
        _worst(counts, first, end, _WORD_HOPS, True),
        _worst(counts, first, end, _PHRASE_HOPS, True),
        _worst(counts, first, end, _PHRASE_HOPS, False),
        _best(counts, first, end),
        before if _likeness(counts, before[0], before[1]) > _likeness(counts, after[0], after[1]) else after,
    )
    at = 0
    for low, high in passages:
        for share in range(len(_SHARES)):
            value = _share(counts, low, high, _SHARES[share, 0], _SHARES[share, 1])
            out[at + share] = np.sign(value) * (np.sqrt(abs(value) + 0.01) - 0.1)  # Small shares differ most.
        at += _PASSAGE_MEASURES
        out[at - 4] = np.arcsinh(_likeness(counts, low, high))
        out[at - 3] = _share(counts, low, high, _HELD, _PEAKS)
        out[at - 2] = np.log1p(max(counts[high, _BANDS] - counts[low, _BANDS], 0) / BANDS)
        out[at - 1] = np.log1p(max(counts[high, _TRACED] - counts[low, _TRACED], 0) / BANDS)
    for part, whole in ((1, 0), (2, 0), (4, 3)):
        for region in range(_REGIONS):
            slots = slice(region * SLOTS // _REGIONS, (region + 1) * SLOTS // _REGIONS)
            out[at] = regions[part, slots].sum() / (regions[whole, slots].sum() + 4)
            at += 1
    beyond = passages[-1]
    low = end - _PHRASE_HOPS if beyond[0] >= end else first
    _lingering(cells, sounding, beyond[0], beyond[1], max(low, first), min(low + _PHRASE_HOPS, end), out[at:])


@kernel
def _lingering(
    cells: Cells, sounding: NDArray[np.bool_], first: int, end: int, near: int, near_end: int, out: NDArray[np.float32]
) -> None:
    """How much of the reference goes on beyond an edge, in the few bands that may be all that its bed fills.

    A bed keeps the phase that it had near the edge, so the hops from `first` to `end` add up and chance does not.
    """
    phases, sums = np.zeros(2 * BANDS, np.float32), np.zeros(2 * BANDS, np.float32)
    correlations, agreed, hops = np.zeros(BANDS, np.float32), np.zeros(SLOTS, np.float32), 4
    for hop in range(near, near_end):
        store(phases, 0, load(phases, 0) + load(cells, (hop, PHASOR)))
    for hop in range(first, end):
        if sounding[hop]:
            hops += 1
            store(sums, 0, load(sums, 0) + load(cells, (hop, PHASOR)))
            found = _ones(load(cells, (hop, PEAK_DB)) > 0) * _ones(load(cells, (hop, RIVAL_DB)) < _AGREE_DB)
            store(agreed, 0, load(agreed, 0) + found)
            for band in range(BANDS):
                correlations[band] += cells[hop, CORRELATION + band]
    coherent, best, second, best_agreed, second_agreed, best_correlation = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for band in range(BANDS):
        along = sums[band] * phases[band] + sums[BANDS + band] * phases[BANDS + band]
        along /= np.sqrt((phases[band] ** 2 + phases[BANDS + band] ** 2) * hops) + 1e-6
        coherent, best, second = coherent + along, max(best, along), max(second, min(best, along))
        best_correlation = max(best_correlation, correlations[band] / np.sqrt(hops))
    for slot in range(1, SLOTS):
        share = agreed[slot] / hops
        best_agreed, second_agreed = max(best_agreed, share), max(second_agreed, min(best_agreed, share))
    values = (coherent, best, second, best_correlation, best_agreed, second_agreed, agreed[0] / np.float64(hops))
    for place in range(_LINGERING):
        out[place] = np.arcsinh(2 * values[place])


@lean_kernel
def _share(counts: NDArray[np.float32], first: int, end: int, part: int, whole: int) -> float:
    """`counts` are running sums. A share of very few cells is drawn towards zero."""
    share: float = (counts[end, part] - counts[first, part]) / (counts[end, whole] - counts[first, whole] + 3)
    return share


@lean_kernel
def _core(counts: NDArray[np.float32], first: int, end: int) -> tuple[int, int]:
    """The airing without edges that are full of holes. Those are the next item, or the other words of a version."""
    usual_holes = _share(counts, first, end, _HOLES, _PEAKS) + _share(counts, first, end, _LASTING_HOLES, _PEAKS)
    usual_correlation = _share(counts, first, end, _CORRELATED, _TRACED)
    most, edges = min(_BEYOND_HOPS + _PHRASE_HOPS, (end - first) // 3), (first, end)
    for side in range(2):
        worst = _SPOILT_HOPS
        for hops in range(1, most + 1):
            low, high = (first, first + hops) if side == 0 else (end - hops, end)
            span = counts[high, _PEAKS] - counts[low, _PEAKS], counts[high, _TRACED] - counts[low, _TRACED]
            holes = (
                counts[high, _HOLES] + counts[high, _LASTING_HOLES] - counts[low, _HOLES] - counts[low, _LASTING_HOLES]
            )
            spoilt = (holes - (usual_holes + 0.25) * span[0]) / SLOTS
            if not counts[end, _PEAKS]:
                spoilt = (0.6 * usual_correlation * span[1] - counts[high, _CORRELATED] + counts[low, _CORRELATED]) / 4
            if spoilt > worst:
                worst, edges = spoilt, (high, edges[1]) if side == 0 else (edges[0], low)
    return edges


@lean_kernel
def _worst(counts: NDArray[np.float32], first: int, end: int, hops: int, by_holes: bool) -> tuple[int, int]:
    """The passage of this length with the most holes, or else the one that correlates worst where it is exposed."""
    worst, worst_first, hops = -1e9, first, min(hops, end - first)
    usual = _share(counts, first, end, _EXPOSED_CORRELATED, _EXPOSED)
    for low in range(first, end - hops + 1):
        high = low + hops
        exposed = counts[high, _EXPOSED] - counts[low, _EXPOSED]
        badness = (usual * exposed - counts[high, _EXPOSED_CORRELATED] + counts[low, _EXPOSED_CORRELATED]) / BANDS
        if by_holes:
            badness *= 0.1
            for count in (_HOLES, _LASTING_HOLES, _LOUD_HOLES):
                badness += (counts[high, count] - counts[low, count]) / SLOTS
        if badness > worst:
            worst, worst_first = badness, low
    return worst_first, worst_first + hops


@lean_kernel
def _best(counts: NDArray[np.float32], first: int, end: int) -> tuple[int, int]:
    """The passage that is most like the reference. In a pause of the speech on top of it, a true copy is whole."""
    best, best_first, hops = -1e9, first, min(_PAUSE_HOPS, end - first)
    for low in range(first, end - hops + 1):
        likeness = _likeness(counts, low, low + hops)
        if likeness > best:
            best, best_first = likeness, low
    return best_first, best_first + hops


@lean_kernel
def _likeness(counts: NDArray[np.float32], first: int, end: int) -> float:
    """Roughly, by how many standard deviations a passage resembles the reference more than chance would."""
    peaks, traced = counts[end, _PEAKS] - counts[first, _PEAKS], counts[end, _TRACED] - counts[first, _TRACED]
    agreed = counts[end, _AGREED] - counts[first, _AGREED] - 0.15 * peaks
    correlated = counts[end, _CORRELATED] - counts[first, _CORRELATED]
    likeness: float = agreed / np.sqrt(peaks + 50) + 3 * correlated / np.sqrt(traced + 50)
    return likeness


@kernel
def _count_bands(
    cells: Cells, first: int, end: int, counts: NDArray[np.float32], regions: NDArray[np.float32]
) -> NDArray[np.bool_]:
    """Count what the bands' correlations and levels show. Returns the hops in which both sides have sound."""
    # The chain's own gain is the reference's lead where the two correlate.
    chain_db, weights = np.zeros(BANDS, np.float32), np.full(BANDS, 1e-6, np.float32)
    for hop in range(first, end):
        for band in range(BANDS):
            weight = (max(cells[hop, CORRELATION + band], np.float32(0)) ** 2 + np.float32(1e-3)) * cells[hop, AUDIBLE]
            chain_db[band] += weight * cells[hop, LEAD_DB + band]
            weights[band] += weight
    chain_db /= weights

    sounding, moments, hops = np.zeros(len(cells), np.bool_), np.zeros((3, BANDS), np.float32), 1e-6
    for hop in range(len(cells)):
        lacking_db = np.float32(0)
        for band in range(BANDS):
            lacking_db += cells[hop, LEAD_DB + band] - chain_db[band]
        sounding[hop] = cells[hop, AUDIBLE] > 0 and lacking_db < _DROPOUT_DB * BANDS
        counts[hop, _HOPS], counts[hop, _DROPOUTS] = cells[hop, AUDIBLE], cells[hop, AUDIBLE] - sounding[hop]
        if sounding[hop] and first <= hop < end:
            hops += 1
            for band in range(BANDS):
                moments[0, band] += cells[hop, LEAD_DB + band]
                moments[1, band] += cells[hop, LEAD_DB + band] ** 2
                moments[2, band] += cells[hop, LEVEL_DB + band]
    moments /= np.float32(hops)
    for band in range(BANDS):
        moments[1, band] = max(0.7 * np.sqrt(max(moments[1, band] - moments[0, band] ** 2, 0)), 0.5)

    for hop in range(len(cells)):
        if not sounding[hop]:
            continue
        row, traced = counts[hop], cells[hop, TRACED]
        row[_BANDS], row[_TRACED], row[_OFFSETS] = BANDS, BANDS * traced, BANDS * cells[hop, OFFSET]
        row[_AWAITED], row[_REVERBERATION] = (
            BANDS * cells[hop, AWAITED],
            BANDS * (cells[hop, ECHOED] - cells[hop, AWAITED]),
        )
        for band in range(BANDS):
            correlation, level_db = cells[hop, CORRELATION + band], cells[hop, LEVEL_DB + band]
            lead_db = cells[hop, LEAD_DB + band]
            stray_db = min(max(lead_db - chain_db[band], np.float32(-30)), np.float32(30))
            row[_CORRELATED] += correlation
            row[_LEADS] += stray_db * np.float32(0.1)
            row[_STRAYS] += abs(stray_db) * np.float32(0.1)
            before = max(hop - 1, 0)
            rise_db = level_db - lead_db - cells[before, LEVEL_DB + band] + cells[before, LEAD_DB + band]
            row[_FLUX] += min(abs(rise_db), np.float32(10)) * np.float32(0.1) * cells[before, AUDIBLE]
            row[_SHORTFALLS] += stray_db > -_HOLE_DB
            exposed = traced * (lead_db > moments[0, band] + moments[1, band])
            buried = traced * (lead_db < moments[0, band] - moments[1, band])
            onset = traced * (level_db > cells[before, LEVEL_DB + band] + 2)
            swell = traced * (level_db > moments[2, band] + _LOUD_DB)
            for group, member in ((_EXPOSED, exposed), (_BURIED, buried), (_ONSETS, onset), (_SWELLS, swell)):
                row[group] += member
                row[group + 1] += member * correlation
            if first <= hop < end:
                regions[3, 2 * band] += traced
                regions[4, 2 * band] += correlation
    return sounding


@inlined
def _ones(mask: Lanes) -> Lanes:
    return where(mask, filled(np.float32(1)), 0)


@inlined
def _passed_slots(chain_db: Lanes) -> Lanes:
    """Zero for the lowest slots if a filter took them away, so that their holes say nothing, and one for the rest."""
    gains_db, passed = np.empty(SLOTS, np.float32), np.ones(SLOTS, np.float32)
    store(gains_db, 0, chain_db)
    middle_db = gains_db[SLOTS // 4 : SLOTS * 3 // 4].mean()
    for slot in range(SLOTS // 4):
        if gains_db[slot] > middle_db - _FILTERED_DB:
            break
        passed[slot] = 0
    return load(passed, 0)


@kernel
def _count_peaks(
    cells: Cells,
    first: int,
    end: int,
    sounding: NDArray[np.bool_],
    counts: NDArray[np.float32],
    regions: NDArray[np.float32],
) -> None:
    """Count what has become of the reference's peaks."""
    # The gain is read where the air has the same peak: first each slot's own, then how it moves around each cell.
    trusted = np.zeros((2, len(cells) + 2 * _NEAR_HOPS, SLOTS + 2), np.float32)
    gains = weights = peaks_db = peaks = filled(np.float32(0))
    bins = bins_2 = bin_gains = all_gains = trusted_bins = filled(np.float32(0))
    for hop in range(len(cells)):
        if sounding[hop]:
            for slot in range(SLOTS):
                correlation = cells[hop, CORRELATION + slot * BANDS // SLOTS]
                trusted[0, _NEAR_HOPS + hop, 1 + slot] = max(correlation, np.float32(0)) + np.float32(0.15)
            present = _ones(load(cells, (hop, PEAK_DB)) > 0)
            weight = load(trusted, (0, _NEAR_HOPS + hop, 1)) * present * _ones(load(cells, (hop, RIVAL_DB)) < _AGREE_DB)
            store(trusted, (0, _NEAR_HOPS + hop, 1), weight)
            if first <= hop < end:
                gains, weights = gains + weight * load(cells, (hop, GAIN_DB)), weights + weight
                peaks_db, peaks = peaks_db + load(cells, (hop, PEAK_DB)), peaks + present
                position, gain_db = present * load(cells, (hop, POSITION)), load(cells, (hop, GAIN_DB))
                bins, bins_2, trusted_bins = (
                    bins + position,
                    bins_2 + position * position,
                    trusted_bins + weight * position,
                )
                bin_gains, all_gains = bin_gains + position * gain_db, all_gains + gain_db
    chain_db = (gains + 0.3 * total(gains) / (total(weights) + 1e-6)) / (weights + 0.3)
    passed = _passed_slots(chain_db)
    # At the edge of a filter's band, the gain also slopes within a slot.
    spread = bins_2 - bins * bins / (peaks + 1e-6)
    slope_db = (bin_gains - bins * all_gains / (peaks + 1e-6)) / (spread + _LEVEL_SLOPE)
    chain_db -= slope_db * trusted_bins / (weights + 1e-6)
    loud_db = peaks_db / (peaks + 1e-6) + _LOUD_DB
    for hop in range(len(cells)):
        weight = load(trusted, (0, _NEAR_HOPS + hop, 1))
        lasting_db = load(cells, (hop, GAIN_DB)) - chain_db - slope_db * load(cells, (hop, POSITION))
        store(trusted, (1, _NEAR_HOPS + hop, 1), weight * lasting_db)

    last_holes, loudest_db = filled(np.float32(0)), np.zeros(SLOTS + 2, np.float32)
    for hop in range(len(cells)):
        peak_db, rival_db = load(cells, (hop, PEAK_DB)), load(cells, (hop, RIVAL_DB))
        if not sounding[hop] or highest(peak_db) == 0:
            continue
        weights, gains = filled(np.float32(0.5)), filled(np.float32(0))
        for near in range(hop, hop + 2 * _NEAR_HOPS + 1):
            for beside in range(3):
                weights, gains = weights + load(trusted, (0, near, beside)), gains + load(trusted, (1, near, beside))
        lasting_db = load(cells, (hop, GAIN_DB)) - chain_db - slope_db * load(cells, (hop, POSITION))
        excess_db = lasting_db - gains / weights
        peak_db *= passed
        present = _ones(peak_db > 0)
        agreed, holes = present * _ones(rival_db < _AGREE_DB), present * _ones(excess_db < _HOLE_DB)
        lasting_holes = present * _ones(lasting_db < _LASTING_HOLE_DB)
        loud, chief = present * _ones(peak_db > loud_db), present * _ones(peak_db > highest(peak_db) - _CHIEF_DB)
        row = counts[hop]
        row[_PEAKS], row[_AGREED], row[_HOLES] = total(present), total(agreed), total(holes)
        row[_MATCHED] = total(agreed * _ones(magnitudes(lasting_db) < _MATCH_DB))
        row[_DEEP_HOLES], row[_LASTING_HOLES] = total(present * _ones(excess_db < _DEEP_HOLE_DB)), total(lasting_holes)
        row[_COVERED] = total(present * _ones(excess_db > _COVERED_DB))
        row[_DISPLACED] = total((present - agreed) * _ones(excess_db < 0))
        row[_RIVALS] = total(present * min(rival_db, 30)) / 10
        row[_DEFICIT] = total(present * min(max(excess_db * -1, 0), 20)) / 10
        row[_LOUD], row[_LOUD_AGREED], row[_LOUD_HOLES] = total(loud), total(loud * agreed), total(loud * holes)
        row[_LOUD_LASTING_HOLES] = total(loud * lasting_holes)
        row[_CHIEF], row[_CHIEF_AGREED], row[_CHIEF_HOLES] = total(chief), total(chief * agreed), total(chief * holes)
        row[_EMPTY_SLOTS], row[_LONG_HOLES] = (
            total(present * _ones(excess_db + rival_db < _HOLE_DB)),
            total(holes * last_holes),
        )
        last_holes = holes
        # Where nothing louder lies in a slot or beside it, no compressor had cause to turn the peak down.
        store(loudest_db, 1, present * (lasting_db + rival_db))
        around_db = max(max(load(loudest_db, 0), load(loudest_db, 1)), load(loudest_db, 2))
        clear = present * _ones(around_db < _MATCH_DB)
        row[_CLEAR], row[_CLEAR_AGREED], row[_CLEAR_HOLES] = total(clear), total(clear * agreed), total(clear * holes)
        held = present * _ones(load(cells, (hop, HELD)) > 1)
        row[_HELD], row[_HELD_AGREED], row[_HELD_HOLES] = total(held), total(held * agreed), total(held * holes)
        row[_HELD_DEEP_HOLES] = total(held * _ones(max(excess_db, lasting_db) < _LASTING_HOLE_DB))
        if first <= hop < end:
            for place, counted in enumerate((present, agreed, holes)):
                store(regions, (place, 0), load(regions, (place, 0)) + counted)
