"""A stretch of a stream, with the spectrum that several stages share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import TICK_SAMPLES, Samples
from monitor.kernels.fourier import Spectra, Transform

PAST_SAMPLES = 4096
SPECTRUM_HOP_SAMPLES = 512
SPECTRUM_WINDOW_SAMPLES = 2 * SPECTRUM_HOP_SAMPLES
_LONGEST_SAMPLES = 12 * TICK_SAMPLES  # Long enough to hide the cost of a call, short enough to stay in the cache.


def sine_window(length: int) -> NDArray[np.float32]:
    """The window whose square sums to one at half overlap."""
    return np.sin(np.pi * (np.arange(length) + 0.5) / length).astype(np.float32)


_TRANSFORM = Transform(sine_window(SPECTRUM_WINDOW_SAMPLES))


class Block:
    """A whole number of hops of new samples, after the `PAST_SAMPLES` that came before them."""

    def __init__(self, samples_with_past: Samples) -> None:
        self._samples = samples_with_past
        self._spectra: dict[tuple[Transform, int], Spectra] = {}
        self.words: dict[str, NDArray[np.uint16]] = {}
        """By method, the words that the recogniser has made of this block."""

    def __len__(self) -> int:
        return len(self._samples) - PAST_SAMPLES

    @property
    def samples(self) -> Samples:
        return self._samples[PAST_SAMPLES:]

    def spectrum(self, transform: Transform = _TRANSFORM, hop_samples: int = SPECTRUM_HOP_SAMPLES) -> Spectra:
        """One frame for each hop of new samples, which ends with that hop. It is computed once for all callers."""
        key = transform, hop_samples
        if key not in self._spectra:
            first = PAST_SAMPLES + hop_samples - transform.length
            self._spectra[key] = transform.spectra(self._samples[first:], hop_samples)
        return self._spectra[key]


class Blocks:
    """Cuts a stream that arrives in chunks of any size into blocks."""

    def __init__(self) -> None:
        self._held: Samples = np.zeros(PAST_SAMPLES, np.float32)

    def feed(self, samples: Samples) -> Iterator[Block]:
        for start in range(0, len(samples), _LONGEST_SAMPLES):
            joined = np.concatenate((self._held, samples[start : start + _LONGEST_SAMPLES]), dtype=np.float32)
            whole = (len(joined) - PAST_SAMPLES) // TICK_SAMPLES * TICK_SAMPLES
            self._held = joined[whole:].copy()
            if whole:
                yield Block(joined[: PAST_SAMPLES + whole])

    def flush(self, silence_samples: int) -> Iterator[Block]:
        """End the stream with this much silence, and as much more as completes a tick."""
        return self.feed(np.zeros(silence_samples + -(len(self._held) + silence_samples) % TICK_SAMPLES, np.float32))
