"""Audio reduced to the signs of its whitened waveform, which only a copy of the same recording shares.

Every bin of the spectrum up to 2 kHz is given one magnitude, so that only its phase is left, and the result is
turned back into a signal at 3/8 of the sample rate. A hop of 512 samples is then three words of 64 bits.

What whitening took away is kept in brief: the level of eight bands, and the strongest bin of each of 16 slots.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import Samples
from monitor.kernels.fourier import Spectra, bit_reversal, join, turns
from monitor.kernels.jit import kernel, signed
from monitor.kernels.lanes import LANES, as_bits, load, magnitudes, roots, store
from monitor.recognition.fingerprint.block import (
    PAST_SAMPLES,
    SPECTRUM_HOP_SAMPLES,
    SPECTRUM_WINDOW_SAMPLES,
    Block,
    sine_window,
)

HOP_SAMPLES = SPECTRUM_HOP_SAMPLES
HOP_WORDS = 3
HOP_BITS = 64 * HOP_WORDS
SAMPLES_A_BIT = HOP_SAMPLES / HOP_BITS
LAG_HOPS = 1
BANDS = 8
SLOTS = 16
SLOT_BINS = HOP_BITS // SLOTS
"""A slot is 129 Hz wide, so it holds about one partial of a voice."""
SPECTRUM_BINS = 208
"""A stream keeps a few bins more than a reference has, in case its pitch was raised."""

# A bin's level is kept as the top bits of its power's floating-point form, which are nearly its logarithm.
_STEP_BITS, _LOWEST_OCTAVE = 21, -42
STEP_DB = 10 * np.log10(2) / 4
FIRST_STEP_DB = 10 * np.log10(2.0**_LOWEST_OCTAVE * 2 / SPECTRUM_WINDOW_SAMPLES**2 / 1e-12)
"""On the scale of the bands' levels."""
PEAK_DROPS, DROP_DB = 21, 1.5
"""A peak is stored as `PEAK_DROPS` times its bin in the slot, plus how many `DROP_DB` it lies below its band's level.
The last drop stands for a peak that is too faint to tell."""
_WITH_PEAKS = b"peaks\0\0\2"

PLANES = 4
REAL, REAL_SURE, IMAGINARY, IMAGINARY_SURE = range(PLANES)
"""A stream keeps both parts of the analytic signal, so that a turn of phase does not hide it, and beside each sign
whether the value was far from zero. A reference keeps only the signs of the real part."""

LOWEST_BIN = 6  # Below 60 Hz are hum and rumble.
_SURE = 0.6 * ((HOP_BITS - LOWEST_BIN) / 2) ** 0.5  # Three levels lose least with a step at 0.6 standard deviations.
_SILENT_POWER = 1e-12
_AUDIBLE_DB = 40  # Below the loudest hop.
_FADE_HOPS, _RIPPLE_DB = 11, 2.0  # From one half second to the next, a dying sound swells by no more than this.
_WINDOW = sine_window(2 * HOP_BITS)
_USED = (np.arange(HOP_BITS) >= LOWEST_BIN).astype(np.float32)

# The inverse transform has 3 * 128 points. Its last third of bins is empty, and so is half of the middle third.
_THIRD = 128
_FACTORS, _ORDER = turns(2 * HOP_BITS, 7, 1), bit_reversal(7)
_COSINES, _SINES = np.cos(np.arange(3) * 2 * np.pi / 3), np.sin(np.arange(3) * 2 * np.pi / 3)


class StreamWaveform(NamedTuple):
    """Consecutive hops of a stream's waveform."""

    planes: NDArray[np.uint64]
    """Shape (hops, PLANES, HOP_WORDS)."""
    levels_db: NDArray[np.uint8]
    """Shape (hops, BANDS): the level that whitening took away, above -120 dB of full scale."""
    spectra: NDArray[np.uint8]
    """Shape (hops, SPECTRUM_BINS): each bin's level in steps of `STEP_DB`, in the frame around the hop's end."""

    @classmethod
    def empty(cls, hops: int) -> Self:
        levels_db, spectra = np.empty((hops, BANDS), np.uint8), np.empty((hops, SPECTRUM_BINS), np.uint8)
        return cls(np.empty((hops, PLANES, HOP_WORDS), np.uint64), levels_db, spectra)

    def peaks(self) -> NDArray[np.uint8]:
        """What a reference keeps of the spectra, with shape (hops, SLOTS)."""
        return _peaks(self.spectra, self.levels_db)


class Whitener:
    """The waveform of one stream."""

    def __init__(self) -> None:
        self._overlap = np.zeros((2, HOP_BITS), np.float32)
        self._powers = np.zeros(BANDS, np.float32)

    def feed(self, block: Block, out: StreamWaveform | None = None) -> StreamWaveform:
        """The hops that end `LAG_HOPS` before the block's."""
        heard = out or StreamWaveform.empty(len(block) // HOP_SAMPLES)
        spectrum = block.spectrum()
        phases = np.zeros((len(spectrum), 2, 2 * _THIRD), np.float32)
        _phases(spectrum, self._powers, phases, heard.levels_db, heard.spectra)
        _add_and_pack(phases, self._overlap, heard.planes)
        return heard


def planes_of(samples: Samples) -> NDArray[np.uint64]:
    """The planes of the whole hops of some audio that stands alone."""
    padded = np.zeros(PAST_SAMPLES + (len(samples) // HOP_SAMPLES + LAG_HOPS) * HOP_SAMPLES, np.float32)
    padded[PAST_SAMPLES : PAST_SAMPLES + len(samples)] = samples
    return Whitener().feed(Block(padded)).planes[LAG_HOPS:]


@dataclass(frozen=True, slots=True)
class Waveform:
    """A reference's waveform."""

    signs: NDArray[np.uint64]
    """`HOP_WORDS` a hop, with the earliest sample in the lowest bit."""
    levels_db: NDArray[np.uint8]
    """As in `StreamWaveform`."""
    peaks: NDArray[np.uint8]
    """Shape (hops, SLOTS). It has no rows in an index of format 1."""

    @classmethod
    def from_bytes(cls, content: bytes | memoryview) -> Self:
        with_peaks = content[: len(_WITH_PEAKS)] == _WITH_PEAKS
        values = np.frombuffer(content, np.uint8, offset=len(_WITH_PEAKS) * with_peaks)
        hops = len(values) // (8 * HOP_WORDS + BANDS + SLOTS * with_peaks)
        levels, peaks = 8 * HOP_WORDS * hops, (8 * HOP_WORDS + BANDS) * hops
        signs, levels_db = values[:levels].view(np.uint64), values[levels:peaks].reshape(-1, BANDS)
        return cls(signs, levels_db, values[peaks:].reshape(-1, SLOTS))

    def to_bytes(self) -> bytes:
        return _WITH_PEAKS + self.signs.tobytes() + self.levels_db.tobytes() + self.peaks.tobytes()

    def audible(self) -> NDArray[np.bool_]:
        """Which hops hold sound, rather than a pause or the tail of a fade."""
        return _audible(self.levels_db)

    def fade_db(self, first: int, end: int) -> float:
        """How far the sound of these hops dies away, or 0 if anything new sets in after the first second."""
        loudest_db = self.levels_db[first:end].max(axis=1)
        steps_db = loudest_db[: len(loudest_db) // _FADE_HOPS * _FADE_HOPS].reshape(-1, _FADE_HOPS).mean(axis=1)
        if len(steps_db) < 4 or (steps_db[1:] - np.minimum.accumulate(steps_db[1:])).max() > _RIPPLE_DB:
            return 0.0
        return float(steps_db[:2].max() - steps_db[-1])


@kernel
def _audible(levels_db: NDArray[np.uint8]) -> NDArray[np.bool_]:
    loudest, top = np.zeros(len(levels_db), np.int64), _AUDIBLE_DB
    for hop in range(len(levels_db)):
        for band in range(BANDS):
            loudest[hop] = max(loudest[hop], levels_db[hop, band])
        top = max(top, loudest[hop])
    return loudest > top - _AUDIBLE_DB


@kernel
def _peaks(spectra: NDArray[np.uint8], levels_db: NDArray[np.uint8]) -> NDArray[np.uint8]:
    peaks = np.empty((len(spectra), SLOTS), np.uint8)
    for hop in range(len(spectra)):
        for slot in range(SLOTS):
            best = 0  # The level stands in the high bits, and the bin in the low ones.
            for k in range(LOWEST_BIN if slot == 0 else 0, SLOT_BINS):
                best = max(best, signed(spectra[hop, slot * SLOT_BINS + k]) << 4 | k)
            drop_db = levels_db[hop, slot * BANDS // SLOTS] - ((best >> 4) * STEP_DB + FIRST_STEP_DB)
            peaks[hop, slot] = (best & 15) * PEAK_DROPS + min(max(int(drop_db / DROP_DB + 0.5), 0), PEAK_DROPS - 1)
    return peaks


@kernel
def _phases(
    spectrum: Spectra,
    last_powers: NDArray[np.float32],
    phases: Spectra,
    levels_db: NDArray[np.uint8],
    spectra: NDArray[np.uint8],
) -> None:
    powers = np.empty(SPECTRUM_BINS, np.float32)
    patterns = powers.view(np.int32)
    for frame in range(len(spectrum)):
        for k in range(0, HOP_BITS, LANES):
            real, imaginary = load(spectrum, (frame, 0, k)), load(spectrum, (frame, 1, k))
            power = (real * real + imaginary * imaginary) * load(_USED, k)
            scale = load(_USED, k) / roots(power + _SILENT_POWER)
            store(powers, k, power)
            store(phases, (frame, 0, k), real * scale)
            store(phases, (frame, 1, k), imaginary * scale)
        for k in range(HOP_BITS, SPECTRUM_BINS, LANES):
            real, imaginary = load(spectrum, (frame, 0, k)), load(spectrum, (frame, 1, k))
            store(powers, k, real * real + imaginary * imaginary)
        for k in range(SPECTRUM_BINS):
            spectra[frame, k] = min(max((patterns[k] >> _STEP_BITS) - 4 * (127 + _LOWEST_OCTAVE), 0), 255)
        for band in range(BANDS):
            power = np.float32(0)
            for k in range(HOP_BITS // BANDS):
                power += powers[band * (HOP_BITS // BANDS) + k]
            above_floor = (power + last_powers[band]) * np.float32(2 / SPECTRUM_WINDOW_SAMPLES**2 / _SILENT_POWER)
            levels_db[frame, band] = min(np.float32(10 / np.log(10)) * np.log(above_floor + np.float32(1)), 255)
            last_powers[band] = power


@kernel
def _add_and_pack(phases: Spectra, overlap: NDArray[np.float32], planes: NDArray[np.uint64]) -> None:
    """Turn each frame back into a signal, add its first half to the last frame's second, and keep the bits."""
    rows, ordered = np.empty((2, 2, 2 * HOP_BITS), np.float32), np.empty((2, 2 * _THIRD), np.float32)
    quarters = planes.view(np.uint16)
    for hop in range(len(phases)):
        for part in range(2):
            for k in range(_THIRD):
                ordered[part, k] = phases[hop, part, _ORDER[k]]
                ordered[part, _THIRD + k] = phases[hop, part, np.uint64(_THIRD) + _ORDER[k]]
        for third in range(3):
            cosine, sine = _COSINES[third], _SINES[third]
            for k in range(0, _THIRD, LANES):
                real, imaginary = load(ordered, (0, _THIRD + k)), load(ordered, (1, _THIRD + k))
                store(rows, (0, 0, third * _THIRD + k), load(ordered, (0, k)) + real * cosine - imaginary * sine)
                store(rows, (0, 1, third * _THIRD + k), load(ordered, (1, k)) + real * sine + imaginary * cosine)
        at = join(rows, _FACTORS)
        for part in range(2):
            for n in range(0, HOP_BITS, LANES):
                values = load(overlap, (part, n)) + load(rows, (at, part, n)) * load(_WINDOW, n)
                store(overlap, (part, n), load(rows, (at, part, HOP_BITS + n)) * load(_WINDOW, HOP_BITS + n))
                quarters[hop, 2 * part, n // LANES] = as_bits(values > 0)
                quarters[hop, 2 * part + 1, n // LANES] = as_bits(magnitudes(values) > _SURE)
