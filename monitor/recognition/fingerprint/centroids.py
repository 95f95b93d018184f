"""The Real AdaBoost paper's features: normalised spectral subband centroids (NSSC), and the images that they form."""

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ
from monitor.kernels.fourier import Spectra, Transform
from monitor.kernels.jit import kernel
from monitor.recognition.fingerprint.bands import SILENCE_DB, unit_power
from monitor.recognition.fingerprint.block import Block

Centroids = NDArray[np.float32]
"""Shape (windows, 16): where in each band its power lies, from -0.5 at the lower edge to 0.5 at the upper."""

WINDOW_SAMPLES = 4096
WINDOW_HOP_SAMPLES = WINDOW_SAMPLES // 2
CRITICAL_EDGES_HZ = (300, 400, 510, 630, 770, 920, 1080, 1270, 1480, 1720, 2000, 2320, 2700, 3150, 3700, 4400, 5300)
IMAGE_WINDOWS = 10
IMAGE_BANDS = len(CRITICAL_EDGES_HZ) - 1

_TRANSFORM = Transform(unit_power(np.hamming(WINDOW_SAMPLES)))
_BIN_HZ = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / RATE_HZ)
_EDGE_BINS = np.searchsorted(_BIN_HZ, CRITICAL_EDGES_HZ)
_PLACES = (np.interp(_BIN_HZ, CRITICAL_EDGES_HZ, np.arange(IMAGE_BANDS + 1)) % 1 - 0.5).astype(np.float32)


def centroids(block: Block, hop_samples: int) -> Centroids:
    """One row for each hop. A silent window is all zero."""
    return _centroids(block.spectrum(_TRANSFORM, hop_samples), _EDGE_BINS, _PLACES, 10 ** (SILENCE_DB / 10))


@kernel
def _centroids(spectrum: Spectra, edges: NDArray[np.int64], places: NDArray[np.float32], silence: float) -> Centroids:
    result = np.zeros((len(spectrum), len(edges) - 1), np.float32)
    for window in range(len(spectrum)):
        total = np.float32(0)
        for band in range(len(edges) - 1):
            first, end = edges[band], edges[band + 1]
            real, imaginary, band_places = spectrum[window, 0, first:], spectrum[window, 1, first:], places[first:]
            power = moment = np.float32(0)
            for k in range(end - first):
                bin_power = real[k] * real[k] + imaginary[k] * imaginary[k]
                power += bin_power
                moment += bin_power * band_places[k]
            result[window, band] = moment / (power + 1e-30)
            total += power
        if total <= silence:
            result[window] = 0
    return result


@kernel
def filter_images(rows: Centroids, masks: NDArray[np.float32], spacing: int) -> NDArray[np.float32]:
    """Apply masks of shape (filters, 10, 16) to each image: the ten rows from any one on, `spacing` apart."""
    filters, windows, bands = masks.shape
    outputs = np.empty((len(rows) - (windows - 1) * spacing, filters), np.float32)
    for image in range(len(outputs)):
        for j in range(filters):
            total = np.float32(0)
            for window in range(windows):
                row, mask = rows[image + window * spacing], masks[j, window]
                for band in range(bands):
                    total += row[band] * mask[band]
            outputs[image, j] = total
    return outputs


def quantise(outputs: NDArray[np.float32], thresholds: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Each filter's level, 0 to 3: how many of its three thresholds its output reaches. Filters are the last axis."""
    first, second, third = (outputs >= threshold for threshold in thresholds.T)
    levels: NDArray[np.uint8] = first.astype(np.uint8) + second + third
    return levels
