"""From the hops of an airing to the one record of means that tells a true copy from a relative.

Each mean is taken over the whole airing, over its worst and its best passages, and over the air just beyond its edges,
where the bed of another version goes on.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import kernel, lean_kernel
from monitor.kernels.lanes import LANES, load, magnitudes, store, total
from monitor.recognition.fingerprint.waveform import BANDS, SLOTS
from monitor.recognition.verification.cell_network import ITSELF, NEITHER, RELATIVE, UNITS, Layer
from monitor.recognition.verification.cells import AUDIBLE, CORRELATION, PHASOR, TRACED, Cells
from monitor.recognition.verification.cues import (
    AGREED,
    CORRELATED,
    EXCESS,
    STRAY,
    TILT,
    USUALLY_AGREED,
    USUALLY_CORRELATED,
    Cues,
    agreeing,
    ones,
)

# What is counted in each hop, after the network's units. The first three are log odds against the reference itself.
_RELATIVE, _NEITHER, _DOUBT, _AGREED, _CORRELATED, _HOLES, _STRAYS, _TRACED, _DROPOUTS, _HOPS = range(UNITS, UNITS + 10)
_COUNTS = _HOPS + 1

_PASSAGES = 7
_RANKS = (0.1, 0.3, 0.5, 0.7, 0.9)
_REGIONS = 4
_LINGERING = 7
MEASURES = _PASSAGES * (_COUNTS + 1) + 2 * len(_RANKS) + 3 * _REGIONS + _LINGERING

_HOLE = -0.7  # On the scale of the cues, 7 dB.
_SURE = 8.0  # In nats. The network has seen too few errors to be any surer of a passage.
_SILENT = 100.0  # A passage that is mostly silent is taken only if all are.
_WORD_HOPS, _PHRASE_HOPS = 17, 43
_BEYOND_HOPS = 68
_BLURRED_HOPS = 4  # An edge is known no better than this.


@kernel
def measure(
    cells: Cells,
    cues: Cues,
    sounding: NDArray[np.bool_],
    units: NDArray[np.float32],
    odds: Layer,
    first: int,
    end: int,
    out: NDArray[np.float32],
) -> None:
    """Fill in `MEASURES` numbers for the airing in the rows from `first` to `end`. The other rows lie beyond it."""
    counts = _running_counts(cells, cues, sounding, units, odds)
    heard = first, end
    first, end = _core(counts, first, end)
    before = max(first - _BEYOND_HOPS, 0), max(first - _BLURRED_HOPS, 0)
    after = min(end + _BLURRED_HOPS, len(cells)), min(end + _BEYOND_HOPS, len(cells))
    beyond = before if _kinship(counts, before) > _kinship(counts, after) else after
    passages = (
        heard,
        (first, end),
        _extreme(counts, first, end, _WORD_HOPS, _RELATIVE, 1),
        _extreme(counts, first, end, _PHRASE_HOPS, _RELATIVE, 1),
        _extreme(counts, 0, len(cells), _PHRASE_HOPS, _DOUBT, 1),
        _extreme(counts, first, end, _WORD_HOPS, _RELATIVE, -1),
        beyond,
    )
    at = 0
    for low, high in passages:
        hops = counts[high, _HOPS] - counts[low, _HOPS]
        for count in range(_HOPS):  # A mean of very few hops is drawn towards zero.
            out[at + count] = _bounded((counts[high, count] - counts[low, count]) / (hops + 2))
        out[at + _HOPS], out[at + _COUNTS] = np.log1p(hops), _bounded(_kinship(counts, (low, high)) / 6)
        at += _COUNTS + 1
    for count in (_RELATIVE, _NEITHER):
        starts = np.arange(first, max(end - _WORD_HOPS, first) + 1, _WORD_HOPS // 2)
        means = np.sort(counts[np.minimum(starts + _WORD_HOPS, end), count] - counts[starts, count]) / _WORD_HOPS
        for rank in _RANKS:
            out[at], at = _bounded(means[int(rank * len(means))]), at + 1
    out[at : at + 3 * _REGIONS] = 0
    if sounding.any():
        hop = sounding.argmax()
        for place, cue in enumerate((TILT, USUALLY_CORRELATED, USUALLY_AGREED)):
            for slot in range(SLOTS):
                out[at + place * _REGIONS + slot * _REGIONS // SLOTS] += cues[hop, cue, slot]
    low = end - _PHRASE_HOPS if beyond[0] >= end else first
    near = max(low, first), min(low + _PHRASE_HOPS, end)
    _lingering(cells, sounding, beyond[0], beyond[1], near[0], near[1], out[at + 3 * _REGIONS :])


@kernel
def _running_counts(
    cells: Cells, cues: Cues, sounding: NDArray[np.bool_], units: NDArray[np.float32], odds: Layer
) -> NDArray[np.float32]:
    """Row `i` holds the sums over the first `i` hops."""
    counts, against = np.zeros((len(cells) + 1, 2 * LANES), np.float32), np.empty((3, UNITS + 1), np.float32)
    for answer in (RELATIVE, NEITHER):
        against[answer] = odds[:, answer] - odds[:, ITSELF]
    for hop in range(len(cells)):
        row = hop + 1
        counts[row, _DROPOUTS] = cells[hop, AUDIBLE] - sounding[hop]
        if sounding[hop]:
            own = load(units, (hop, 0))
            store(counts, (row, 0), own)
            relative = total(own * load(against, (RELATIVE, 0))) + against[RELATIVE, UNITS]
            neither = total(own * load(against, (NEITHER, 0))) + against[NEITHER, UNITS]
            counts[row, _RELATIVE], counts[row, _NEITHER] = relative, neither
            counts[row, _DOUBT] = relative - max(neither, np.float32(0))
            counts[row, _AGREED] = total(load(cues, (hop, AGREED, 0))) / SLOTS
            counts[row, _CORRELATED] = total(load(cues, (hop, CORRELATED, 0))) / SLOTS
            counts[row, _HOLES] = total(ones(load(cues, (hop, EXCESS, 0)) < _HOLE))
            counts[row, _STRAYS] = total(magnitudes(load(cues, (hop, STRAY, 0)))) / SLOTS
            counts[row, _TRACED], counts[row, _HOPS] = cells[hop, TRACED], 1
        for count in (0, LANES):
            store(counts, (row, count), load(counts, (row, count)) + load(counts, (hop, count)))
    return counts


@lean_kernel
def _bounded(mean: float) -> float:
    bounded: float = mean / (1 + abs(mean) / _SURE)
    return bounded


@lean_kernel
def _kinship(counts: NDArray[np.float32], passage: tuple[int, int]) -> float:
    """How sure it is that a relative sounds in a passage, rather than the reference or something unrelated."""
    low, high = passage
    nats = counts[high, _RELATIVE] - counts[low, _RELATIVE] - max(counts[high, _NEITHER] - counts[low, _NEITHER], 0)
    kinship: float = nats / np.sqrt(counts[high, _HOPS] - counts[low, _HOPS] + 4)
    return kinship


@lean_kernel
def _core(counts: NDArray[np.float32], first: int, end: int) -> tuple[int, int]:
    """The airing without edges that are not the reference. Those are the next item, or the other words of a version."""
    most, edges = min(_BEYOND_HOPS + _PHRASE_HOPS, (end - first) // 3), (first, end)
    for side in range(2):
        worst = 0.0
        for hops in range(1, most + 1):
            low, high = (first, first + hops) if side == 0 else (end - hops, end)
            spoilt = max(
                counts[high, _RELATIVE] - counts[low, _RELATIVE], counts[high, _NEITHER] - counts[low, _NEITHER]
            )
            if spoilt > worst:
                worst, edges = spoilt, (high, edges[1]) if side == 0 else (edges[0], low)
    return edges


@lean_kernel
def _extreme(counts: NDArray[np.float32], first: int, end: int, hops: int, count: int, sign: int) -> tuple[int, int]:
    """The passage of this length with the highest mean of a count, or with a negative `sign` the lowest."""
    most, most_first, hops = -1e9, first, min(hops, end - first)
    for low in range(first, end - hops + 1):
        sounding = counts[low + hops, _HOPS] - counts[low, _HOPS]
        held = sign * (counts[low + hops, count] - counts[low, count]) / max(sounding, 1) - _SILENT * (
            3 * sounding < hops
        )
        if held > most:
            most, most_first = held, low
    return most_first, most_first + hops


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
            store(agreed, 0, load(agreed, 0) + agreeing(cells, hop))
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
