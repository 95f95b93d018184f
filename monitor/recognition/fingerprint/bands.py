"""The copy-detection paper's pre-processing: the energy of each frame in bands of equal width on the mel scale."""

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ
from monitor.kernels.fourier import Spectra, Transform
from monitor.kernels.jit import kernel
from monitor.recognition.fingerprint.block import Block

HOP_SAMPLES = 256
WINDOW_SAMPLES = 2 * HOP_SAMPLES
_LOWEST_HZ = 300.0
_HIGHEST_HZ = 4000.0

# Just above the rounding noise of 16-bit audio, so that a feed that is 40 dB too quiet is still heard.
SILENCE_DB = -95.0


def _mel(hz: NDArray[np.float64]) -> NDArray[np.float64]:
    return 2595 * np.log10(1 + hz / 700)


def unit_power(window: NDArray[np.float64]) -> NDArray[np.float32]:
    """Scale a window so that the powers of a frame's bins add up to the mean square of its samples."""
    scaled: NDArray[np.float64] = window / np.sqrt(np.square(window).sum() * len(window) / 2)
    return scaled.astype(np.float32)


_TRANSFORM = Transform(unit_power(np.hanning(WINDOW_SAMPLES + 1)[:-1]))
_BIN_HZ = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / RATE_HZ)
_FIRST_BIN, _END_BIN = (int(index) for index in np.searchsorted(_BIN_HZ, [_LOWEST_HZ, _HIGHEST_HZ]))


def triangular_filters(count: int) -> NDArray[np.float32]:
    """Equation 1 over each of `count` adjoining bands. Shape (bands, bins from 300 to 4,000 Hz)."""
    low, high = _mel(np.array([_LOWEST_HZ, _HIGHEST_HZ]))
    edges_hz = 700 * (10 ** (np.linspace(low, high, count + 1)[:, None] / 2595) - 1)
    across = (_BIN_HZ[_FIRST_BIN:_END_BIN] - edges_hz[:-1]) / np.diff(edges_hz, axis=0)
    filters: NDArray[np.float32] = np.maximum(0, 1 - np.abs(2 * across - 1)).astype(np.float32)
    return filters


def band_energies(block: Block, filters: NDArray[np.float32]) -> NDArray[np.float32]:
    """Shape (frames, bands). A silent frame is all zero."""
    return _filter_power(block.spectrum(_TRANSFORM, HOP_SAMPLES), _FIRST_BIN, filters, 10 ** (SILENCE_DB / 10))


@kernel
def _filter_power(
    spectrum: Spectra, first_bin: int, filters: NDArray[np.float32], silence: float
) -> NDArray[np.float32]:
    bands, bins = filters.shape
    energies = np.zeros((len(spectrum), bands), np.float32)
    power = np.empty(bins, np.float32)
    for frame in range(len(spectrum)):
        real, imaginary = spectrum[frame, 0, first_bin:], spectrum[frame, 1, first_bin:]
        total = np.float32(0)
        for k in range(bins):
            power[k] = real[k] * real[k] + imaginary[k] * imaginary[k]
            total += power[k]
        if total > silence:
            for band in range(bands):
                energy = np.float32(0)
                for k in range(bins):
                    energy += filters[band, k] * power[k]
                energies[frame, band] = energy
    return energies
