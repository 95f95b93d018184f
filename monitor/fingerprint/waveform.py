"""Audio reduced to the signs of its whitened waveform, which only a copy of the same recording shares.

Every bin of the spectrum up to 2 kHz is given one magnitude, so that only its phase is left, and the result is
turned back into a signal at 3/8 of the sample rate. A hop of 512 samples is then three words of 64 bits.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from monitor.fingerprint.block import SPECTRUM_HOP_SAMPLES, SPECTRUM_WINDOW_SAMPLES, Block, sine_window
from monitor.jit import kernel

HOP_SAMPLES = SPECTRUM_HOP_SAMPLES
HOP_WORDS = 3
HOP_BITS = 64 * HOP_WORDS
SAMPLES_A_BIT = HOP_SAMPLES / HOP_BITS
LAG_HOPS = 1
BANDS = 8

PLANES = 4
REAL, REAL_SURE, IMAGINARY, IMAGINARY_SURE = range(PLANES)
"""A stream keeps both parts of the analytic signal, so that a turn of phase does not hide it, and beside each sign
whether the value was far from zero. A reference keeps only the signs of the real part."""

_LOWEST_BIN = 6  # Below 60 Hz are hum and rumble.
_SURE = 0.6 * ((HOP_BITS - _LOWEST_BIN) / 2) ** 0.5  # Three levels lose least with a step at 0.6 standard deviations.
_SILENT_POWER = 1e-12
_AUDIBLE_DB = 40  # Below the loudest hop.
_WINDOW = sine_window(2 * HOP_BITS)


class Heard(NamedTuple):
    """Consecutive hops of a stream's waveform."""

    planes: NDArray[np.uint64]
    """Shape (hops, PLANES, HOP_WORDS)."""
    levels_db: NDArray[np.uint8]
    """Shape (hops, BANDS): the level that whitening took away, above -120 dB of full scale."""

    @classmethod
    def empty(cls, hops: int) -> Self:
        return cls(np.empty((hops, PLANES, HOP_WORDS), np.uint64), np.empty((hops, BANDS), np.uint8))


class Whitener:
    """The waveform of one stream."""

    def __init__(self) -> None:
        self._overlap = np.zeros(HOP_BITS, np.complex64)
        self._powers = np.zeros(BANDS, np.float32)

    def feed(self, block: Block, out: Heard | None = None) -> Heard:
        """The hops that end `LAG_HOPS` before the block's."""
        heard = out or Heard.empty(len(block) // HOP_SAMPLES)
        phases = _phases(block.spectrum(), self._powers, heard.levels_db)
        _add_and_pack(scipy.fft.ifft(phases, norm="forward", overwrite_x=True), _WINDOW, self._overlap, heard.planes)
        return heard


@dataclass(frozen=True, slots=True)
class Waveform:
    """A reference's waveform."""

    signs: NDArray[np.uint64]
    """`HOP_WORDS` a hop, with the earliest sample in the lowest bit."""
    levels_db: NDArray[np.uint8]
    """As in `Heard`."""

    @classmethod
    def from_bytes(cls, content: bytes | memoryview) -> Self:
        hops = len(content) // (8 * HOP_WORDS + BANDS)
        levels_db = np.frombuffer(content, np.uint8, offset=8 * HOP_WORDS * hops).reshape(hops, BANDS)
        return cls(np.frombuffer(content, np.uint64, hops * HOP_WORDS), levels_db)

    def to_bytes(self) -> bytes:
        return self.signs.tobytes() + self.levels_db.tobytes()

    def audible(self) -> NDArray[np.bool_]:
        """Which hops hold sound, rather than a pause or the tail of a fade."""
        return _audible(self.levels_db)


@kernel
def _audible(levels_db: NDArray[np.uint8]) -> NDArray[np.bool_]:
    loudest, top = np.zeros(len(levels_db), np.int64), _AUDIBLE_DB
    for hop in range(len(levels_db)):
        for band in range(BANDS):
            loudest[hop] = max(loudest[hop], levels_db[hop, band])
        top = max(top, loudest[hop])
    return loudest > top - _AUDIBLE_DB


@kernel
def _phases(
    spectrum: NDArray[np.complex64], last_powers: NDArray[np.float32], levels_db: NDArray[np.uint8]
) -> NDArray[np.complex64]:
    phases, powers = np.zeros((len(spectrum), 2 * HOP_BITS), np.complex64), np.zeros(HOP_BITS, np.float32)
    for frame in range(len(spectrum)):
        row, out = spectrum[frame].view(np.float32), phases[frame].view(np.float32)
        for k in range(_LOWEST_BIN, HOP_BITS):
            real, imaginary = row[2 * k], row[2 * k + 1]
            powers[k] = real * real + imaginary * imaginary
            scale = np.float32(1) / np.sqrt(powers[k] + np.float32(_SILENT_POWER))
            out[2 * k], out[2 * k + 1] = real * scale, imaginary * scale
        for band in range(BANDS):
            power = np.float32(0)
            for k in range(HOP_BITS // BANDS):
                power += powers[band * (HOP_BITS // BANDS) + k]
            above_floor = (power + last_powers[band]) * np.float32(2 / SPECTRUM_WINDOW_SAMPLES**2 / _SILENT_POWER)
            levels_db[frame, band] = min(np.float32(10 / np.log(10)) * np.log(above_floor + np.float32(1)), 255)
            last_powers[band] = power
    return phases


@kernel
def _add_and_pack(
    pieces: NDArray[np.complex64],
    window: NDArray[np.float32],
    overlap: NDArray[np.complex64],
    planes: NDArray[np.uint64],
) -> None:
    values = np.empty((2, HOP_BITS), np.float32)
    tail = overlap.view(np.float32)
    for hop in range(len(pieces)):
        piece = pieces[hop].view(np.float32)
        for n in range(HOP_BITS):
            for part in range(2):
                values[part, n] = tail[2 * n + part] + piece[2 * n + part] * window[n]
                tail[2 * n + part] = piece[2 * (HOP_BITS + n) + part] * window[HOP_BITS + n]
        for part in range(2):
            for word in range(HOP_WORDS):
                signs = sure = np.uint64(0)
                row = values[part, 64 * word :]
                for bit in range(64):
                    signs |= np.uint64(row[bit] > 0) << np.uint64(bit)
                    sure |= np.uint64(abs(row[bit]) > np.float32(_SURE)) << np.uint64(bit)
                planes[hop, 2 * part, word], planes[hop, 2 * part + 1, word] = signs, sure
