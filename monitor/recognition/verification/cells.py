"""The air beside a reference along one alignment, cell by cell: what a verdict on its identity is made from."""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel, lean_kernel
from monitor.kernels.lanes import LANES, Lanes, as_floats, filled, load, store
from monitor.recognition.fingerprint.waveform import (
    BANDS,
    DROP_DB,
    FIRST_STEP_DB,
    HOP_BITS,
    LOWEST_BIN,
    PEAK_DROPS,
    SLOT_BINS,
    SLOTS,
    SPECTRUM_BINS,
    STEP_DB,
)
from monitor.recognition.search.history import StreamHistory
from monitor.recognition.search.matcher import LoadedReference
from monitor.recognition.verification.trace import Trace, fill_windows, sure_bits, wrong_bits

Cells = NDArray[np.float32]
"""One row for each hop of the stream, with the columns below. A row that was not measured is zero."""
PEAK_DB = 0
"""For each slot, the level of the reference's peak, or 0 if it has none."""
GAIN_DB = PEAK_DB + SLOTS
"""For each slot, how much louder the air is in the bin of that peak."""
RIVAL_DB = GAIN_DB + SLOTS
"""For each slot, how far the air's own strongest bin lies above that bin."""
RELIEF_DB = RIVAL_DB + SLOTS
"""For each slot, how far that bin of the air lies above the bins on either side of it."""
HELD = RELIEF_DB + SLOTS
"""For each slot, in how many of the two neighbouring hops the reference has the same peak."""
POSITION = HELD + SLOTS
"""For each slot, the peak's bin within it."""
CORRELATION = POSITION + SLOTS
"""For each band, that of the two waveforms."""
PHASOR = CORRELATION + BANDS
"""The same as complex numbers: the real parts of all bands, and then their imaginary parts."""
LEVEL_DB = PHASOR + 2 * BANDS
"""For each band, the reference's level."""
LEAD_DB = LEVEL_DB + BANDS
"""For each band, the reference's level less the air's."""
AUDIBLE, TRACED, OFFSET = range(LEAD_DB + BANDS, LEAD_DB + BANDS + 3)
"""Whether the reference sounds, whether the correlations were measured, and how far apart the two frames lie."""
ECHOED, AWAITED = OFFSET + 1, OFFSET + 2
"""The share of the reference's peaks of a moment earlier, and of a moment later, that the air has now."""
COLUMNS = AWAITED + 1

_ROOM = 256  # For a spectrum, in whole vectors.
_POSITIONS, _DROPS = (each.astype(np.float32) for each in np.divmod(np.arange(256), PEAK_DROPS))
_POWERS = (10 ** ((np.arange(256) * STEP_DB + FIRST_STEP_DB) / 10)).astype(np.float32)
_BAND_BINS = HOP_BITS // BANDS
_SAME_BANDS = 0.004  # A pitch that is off by less moves no band by a whole bin.
_LAGS = 24  # A band's correlation is the Fourier transform of this many lags around the peak.
_BORROWED_PHASE = 0.15  # How much the other bands have to say in a band's phase.
_MOMENT_HOPS, _PEAK_STEPS = 3, 2
_ALIGNED_HOPS = 0.15  # Frames that lie closer than this are compared as they are.


def _band_filters() -> NDArray[np.float32]:
    """From each part of the stream, at each lag, to the real parts of all bands and then their imaginary parts."""
    lags = np.arange(_LAGS)[:, None] - _LAGS // 2
    turns = np.exp(1j * np.pi * (np.arange(BANDS) + 0.5) / BANDS * lags) * np.cos(np.pi * lags / _LAGS) ** 2 / 2
    return np.array([np.hstack([part.real, part.imag]) for part in (turns, 1j * turns)], np.float32)


_FILTERS = _band_filters()


class Comparison:
    """The cells of one track, from the hop `first` on."""

    def __init__(self, loaded: LoadedReference, first: int) -> None:
        self._loaded = loaded
        self.first = self.end = first
        self._rows: Cells = np.zeros((0, COLUMNS), np.float32)

    def cells(self, first: int, end: int) -> Cells:
        """A view of these hops, which lie between its own `first` and `end`."""
        return self._rows[first - self.first : end - self.first]

    def air_db(self, first: int, end: int) -> float:
        """The median level of the air's loudest band, over those of these hops that were compared."""
        cells = self.cells(max(first, self.first), max(min(end, self.end), self.first))
        cells = cells[cells[:, AUDIBLE] > 0]
        levels_db = cells[:, LEVEL_DB : LEVEL_DB + BANDS] - cells[:, LEAD_DB : LEAD_DB + BANDS]
        return float(np.median(levels_db.max(axis=1))) if len(cells) else 0.0

    def compare_spectra(self, history: StreamHistory, hops: range, origin: float, speed: float, pitch: float) -> None:
        """Fill in the levels and peaks of some hops, of which the first lies at the reference's hop `origin`."""
        first, end, waveform = max(hops.start, self.first), min(hops.stop, history.waveform_end), self._loaded.waveform
        if first < end:
            air = history.levels_db(first, end), history.spectra(first - 1, end)
            line = origin + speed * (first - hops.start), speed, pitch
            out = self._room(first, end)
            _compare_spectra(*air, waveform.levels_db, waveform.peaks, self._loaded.audible, *line, out)

    def compare_waveforms(self, planes: NDArray[np.uint64], found: Trace, hops: range, pitch: float = 1.0) -> None:
        """Fill in the correlations of some hops, from the trace of their planes after `pitch` was undone."""
        first = max(hops.start, self.first)
        if first < hops.stop and len(found.offsets):
            block_hops, signs = len(found.correlations) // len(found.offsets), self._loaded.waveform.signs
            out = self._room(first, hops.stop)
            _compare_waveforms(planes, signs, found.offsets, block_hops, first - hops.start, pitch, out)

    def _room(self, first: int, end: int) -> Cells:
        if end - self.first > len(self._rows):
            grown = np.zeros(((end - self.first) * 5 // 4 + 64, COLUMNS), np.float32)
            grown[: len(self._rows)] = self._rows
            self._rows = grown
        self.end = max(self.end, end)
        return self.cells(first, end)


@kernel
def _compare_spectra(
    air_db: NDArray[np.uint8],
    spectra: NDArray[np.uint8],
    levels_db: NDArray[np.uint8],
    peaks: NDArray[np.uint8],
    audible: NDArray[np.bool_],
    origin: float,
    speed: float,
    pitch: float,
    out: Cells,
) -> None:
    """`spectra` ends with the last hop, but may begin before or after the first."""
    louder, fours = np.zeros(_ROOM + 4, np.uint8), np.zeros(_ROOM, np.uint8)
    last_four = np.uint64(min(pitch, 1) * SLOT_BINS - 3.5)  # A lower pitch makes the slots narrower.
    for hop in range(len(out)):
        exact = origin + speed * hop
        place, row = int(np.floor(exact + 0.5)), hop + len(spectra) - len(out)
        if not (0 <= place < len(levels_db) and audible[place]):
            out[hop, AUDIBLE] = 0
            continue
        off = exact - place
        out[hop, AUDIBLE], out[hop, OFFSET] = 1, abs(off)
        beside = min(max(place + (1 if off > 0 else -1), 0), len(levels_db) - 1)
        for band in range(BANDS):
            level_db = (1 - abs(off)) * levels_db[place, band] + abs(off) * levels_db[beside, band]
            out[hop, LEVEL_DB + band], out[hop, LEAD_DB + band] = level_db, level_db - air_db[hop, band]
        if row >= 1 and abs(pitch - 1) > _SAME_BANDS:
            _lead_over_moved_bands(spectra[row - 1], spectra[row], pitch, out[hop])
        if row < 1 or not len(peaks):
            continue
        # The reference's frame lies between two of the air's, and a peak is missing only if both lack it.
        other = row if abs(off) < _ALIGNED_HOPS else min(row + (-1 if off > 0 else 1), len(spectra) - 1)
        for k in range(SPECTRUM_BINS):
            louder[k] = max(spectra[row, k], spectra[other, k])
        for k in range(_ROOM):  # The loudest of each four bins, of which a slot has three.
            fours[k] = max(max(louder[k], louder[k + 1]), max(louder[k + 2], louder[k + 3]))
        earlier, later = max(place - 1, 0), min(place + 1, len(peaks) - 1)
        before, after = max(place - _MOMENT_HOPS, 0), min(place + _MOMENT_HOPS, len(peaks) - 1)
        out[hop, ECHOED] = out[hop, AWAITED] = 0
        for slot in range(SLOTS):
            position, drop = _POSITIONS[peaks[place, slot]], _DROPS[peaks[place, slot]]
            low, centre = np.uint64(slot * SLOT_BINS * pitch + 0.5), (slot * SLOT_BINS + position) * pitch
            if drop == PEAK_DROPS - 1 or max(low + SLOT_BINS, centre + 1) > SPECTRUM_BINS:
                continue
            found = max(louder[np.uint64(centre + 0.3)], louder[np.uint64(centre + 0.7)])
            top = max(max(found, fours[low]), max(fours[low + last_four // np.uint64(2)], fours[low + last_four]))
            peak_db = levels_db[place, slot * BANDS // SLOTS] - drop * DROP_DB
            out[hop, PEAK_DB + slot], out[hop, GAIN_DB + slot] = peak_db, found * STEP_DB + FIRST_STEP_DB - peak_db
            out[hop, RIVAL_DB + slot], out[hop, POSITION + slot] = (top - found) * STEP_DB, position
            middle = max(np.uint64(centre + 0.5), np.uint64(3))
            below = min(louder[middle - np.uint64(2)], louder[middle - np.uint64(3)])
            above = min(louder[middle + np.uint64(2)], louder[middle + np.uint64(3)])
            out[hop, RELIEF_DB + slot] = (found - 0.5 * below - 0.5 * above) * STEP_DB
            held = (position == _POSITIONS[peaks[earlier, slot]]) + (position == _POSITIONS[peaks[later, slot]])
            out[hop, HELD + slot] = held
            for column, moment in ((ECHOED, before), (AWAITED, after)):
                moved = np.uint64((slot * SLOT_BINS + _POSITIONS[peaks[moment, slot]]) * pitch + 0.5)
                out[hop, column] += np.float32(1 / SLOTS) * (louder[moved] + _PEAK_STEPS >= top)


@lean_kernel
def _lead_over_moved_bands(
    earlier: NDArray[np.uint8], later: NDArray[np.uint8], pitch: float, out: NDArray[np.float32]
) -> None:
    """A changed pitch moves the bands, so the air's levels are summed anew from the two frames that overlap a hop."""
    for band in range(BANDS):
        low, high = max(band * _BAND_BINS, LOWEST_BIN) * pitch, (band + 1) * _BAND_BINS * pitch
        if high > SPECTRUM_BINS + _BAND_BINS / 2:  # The stream keeps too little of this band.
            out[LEAD_DB + band] = out[LEAD_DB + band - 1]
            continue
        power = np.float32(1)
        for k in range(int(low + 0.5), min(int(high + 0.5), SPECTRUM_BINS)):
            power += _POWERS[earlier[k]] + _POWERS[later[k]]
        out[LEAD_DB + band] = out[LEVEL_DB + band] - 10 * np.log10(power)


@kernel
def _compare_waveforms(
    planes: NDArray[np.uint64],
    signs: NDArray[np.uint64],
    offsets: NDArray[np.int64],
    block_hops: int,
    skipped: int,
    pitch: float,
    out: Cells,
) -> None:
    """Row `i` of `out` is the hop `(skipped + i) * pitch` of the planes."""
    halves, block = planes.view(np.uint32), -1
    bands, rest = np.empty((block_hops, 2, BANDS), np.float32), np.empty((2, BANDS), np.float32)
    agreement, windows = np.empty((2, 2 * LANES), np.float32), np.empty(HOP_BITS, np.uint32)
    totals = filled(np.float32(0))
    for row in range(len(out)):
        wanted, step = divmod(int((skipped + row + 0.5) * pitch), block_hops)
        if wanted >= len(offsets):
            break
        if wanted != block:
            block, totals = wanted, filled(np.float32(0))
            for each in range(block_hops):
                hop = block * block_hops + each
                fill_windows(signs, offsets[block] + hop * HOP_BITS - _LAGS // 2, windows)
                correlations = _band_correlations(halves, hop, windows, agreement)
                store(bands, (each, 0, 0), correlations)
                totals += correlations
        # The phase comes from the block's other hops, or noise would always agree with itself.
        store(rest, (0, 0), totals - load(bands, (step, 0, 0)))
        all_real = all_imaginary = np.float32(0)
        for band in range(BANDS):
            all_real, all_imaginary = all_real + rest[0, band], all_imaginary + rest[1, band]
        for band in range(BANDS):
            real = rest[0, band] + np.float32(_BORROWED_PHASE) * all_real
            imaginary = rest[1, band] + np.float32(_BORROWED_PHASE) * all_imaginary
            along = bands[step, 0, band] * real + bands[step, 1, band] * imaginary
            out[row, CORRELATION + band] = along / np.sqrt(real * real + imaginary * imaginary + np.float32(1e-18))
        store(out, (row, PHASOR), load(bands, (step, 0, 0)))
        out[row, TRACED] = 1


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
