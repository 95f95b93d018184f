"""A stretch of a stream, with the spectrum that several stages share."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from monitor.samples import Samples

PAST_SAMPLES = 4096
SPECTRUM_HOP_SAMPLES = 512
SPECTRUM_WINDOW_SAMPLES = 2 * SPECTRUM_HOP_SAMPLES


def sine_window(length: int) -> NDArray[np.float32]:
    """The window whose square sums to one at half overlap."""
    return np.sin(np.pi * (np.arange(length) + 0.5) / length).astype(np.float32)


_WINDOW = sine_window(SPECTRUM_WINDOW_SAMPLES)


class Block:
    """A whole number of ticks of new samples, after the `PAST_SAMPLES` that came before them."""

    def __init__(self, samples_with_past: Samples) -> None:
        self._samples = samples_with_past
        self._spectra: dict[tuple[int, int], NDArray[np.complex64]] = {}

    def __len__(self) -> int:
        return len(self._samples) - PAST_SAMPLES

    def spectrum(
        self, window: NDArray[np.float32] = _WINDOW, hop_samples: int = SPECTRUM_HOP_SAMPLES
    ) -> NDArray[np.complex64]:
        """One row for each hop of new samples, of the window that ends with that hop.

        It is computed once for all callers that pass the same window object.
        """
        key = id(window), hop_samples
        if key not in self._spectra:
            first = self._samples[PAST_SAMPLES + hop_samples - len(window) :]
            shape, strides = (len(self) // hop_samples, len(window)), (hop_samples * first.itemsize, first.itemsize)
            self._spectra[key] = scipy.fft.rfft(as_strided(first, shape, strides) * window, overwrite_x=True)
        return self._spectra[key]
