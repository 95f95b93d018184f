"""Audio reduced to the signs of its whitened waveform, which only a copy of the same recording shares.

Every bin of the spectrum up to 2 kHz is given one magnitude, so that only its phase is left, and the result is
turned back into a signal at 3/8 of the sample rate. A hop of 512 samples is then three words of 64 bits.
"""

from dataclasses import dataclass
from typing import Self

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

PLANES = 4
REAL, REAL_SURE, IMAGINARY, IMAGINARY_SURE = range(PLANES)
"""A stream keeps both parts of the analytic signal, so that a turn of phase does not hide it, and beside each sign
whether the value was far from zero. A reference keeps only the signs of the real part."""

_LOWEST_BIN = 6  # Below 60 Hz are hum and rumble.
_SURE = 0.6 * ((HOP_BITS - _LOWEST_BIN) / 2) ** 0.5  # Three levels lose least with a step at 0.6 standard deviations.
_SILENT_POWER = 1e-12
_LEVEL_FLOOR_DB = -120.0
_WINDOW = sine_window(2 * HOP_BITS)


class Whitener:
    """The waveform of one stream."""

    def __init__(self) -> None:
        self._overlap = np.zeros(HOP_BITS, np.complex64)

    def feed(self, block: Block, planes: NDArray[np.uint64]) -> None:
        """Fill `planes`, of shape (hops, PLANES, HOP_WORDS), with the hops that end `LAG_HOPS` before the block's."""
        pieces = scipy.fft.ifft(_phases(block.spectrum()), norm="forward", overwrite_x=True)
        _add_and_pack(pieces, _WINDOW, self._overlap, planes)


@dataclass(frozen=True, slots=True)
class Waveform:
    """A reference's waveform."""

    signs: NDArray[np.uint64]
    """`HOP_WORDS` a hop, with the earliest sample in the lowest bit."""
    levels_db: NDArray[np.uint8]
    """Each hop's level above -120 dB of full scale."""

    @classmethod
    def from_bytes(cls, content: bytes | memoryview) -> Self:
        hops = len(content) // (8 * HOP_WORDS + 1)
        return cls(np.frombuffer(content, np.uint64, hops * HOP_WORDS), np.frombuffer(content[-hops:], np.uint8))

    def to_bytes(self) -> bytes:
        return self.signs.tobytes() + self.levels_db.tobytes()


def levels_db(block: Block) -> NDArray[np.uint8]:
    """The level of the band from 200 Hz up, where a voice is, around the start of each of the block's hops."""
    parts = block.spectrum()[:, 19:HOP_BITS].view(np.float32)
    power = np.einsum("ij,ij->i", parts, parts) * (4 / SPECTRUM_WINDOW_SAMPLES**2)
    levels: NDArray[np.uint8] = (10 * np.log10(power + _SILENT_POWER) - _LEVEL_FLOOR_DB).clip(0, 255).astype(np.uint8)
    return levels


@kernel
def _phases(spectrum: NDArray[np.complex64]) -> NDArray[np.complex64]:
    phases = np.zeros((len(spectrum), 2 * HOP_BITS), np.complex64)
    for frame in range(len(spectrum)):
        row, out = spectrum[frame].view(np.float32), phases[frame].view(np.float32)
        for k in range(_LOWEST_BIN, HOP_BITS):
            real, imaginary = row[2 * k], row[2 * k + 1]
            scale = np.float32(1) / np.sqrt(real * real + imaginary * imaginary + np.float32(_SILENT_POWER))
            out[2 * k], out[2 * k + 1] = real * scale, imaginary * scale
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
