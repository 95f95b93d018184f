"""What the copy-detection paper's three methods share: each bit of a word says which of two bands has more energy."""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import kernel
from monitor.recognition.fingerprint.bands import HOP_SAMPLES, band_energies
from monitor.recognition.fingerprint.block import Block
from monitor.recognition.fingerprint.method import Extractor, Frames, Method
from store.index.records import Description, Layout

WORD_BITS = 16

# A bit survives in a copy with this probability when one band has all the energy, and with none when they are level.
# Otherwise it is as likely to be set as in a sound-alike.
_SURVIVAL = 0.8
# A sound-alike has the stream's habits: its bits lean this far towards the stream's mean of the last 0.75 s.
_LIKENESS = 0.9
_HABIT_RATE = 1 / 32
# Neighbouring bits share a band and neighbouring frames overlap, so their log-likelihood ratios do not simply add.
_TEMPER = 0.12


class OrdinalMethod(Method):
    layout = Layout(key_count=1 << WORD_BITS, carries_codes=False)
    hop_samples = HOP_SAMPLES
    stride = 1
    lag_frames = 0

    filters: NDArray[np.float32]
    """Shape (bands, bins)."""
    relations: NDArray[np.int64]
    """Shape (16, 2). Bit `b` is set when band `relations[b, 0]` has more energy than band `relations[b, 1]`."""

    def extractor(self) -> Extractor:
        return _OrdinalListener(self)

    def describe(self, frames: Frames) -> Description:
        filed = np.flatnonzero(frames.probes[:, 0] >= 0)
        return Description(
            frames.words.astype(np.uint64), frames.words[filed, 0].astype(np.uint32), filed.astype(np.uint32)
        )


class _OrdinalListener(Extractor):
    def __init__(self, method: OrdinalMethod) -> None:
        self._method = method
        self._habits = np.full(WORD_BITS, 0.5, np.float32)
        self._last_word = np.full(1, -1, np.int32)

    def feed(self, block: Block) -> Frames:
        energies = band_energies(block, self._method.filters)
        return Frames(*_compare_bands(energies, self._method.relations, self._habits, self._last_word))


@kernel
def _compare_bands(
    energies: NDArray[np.float32],
    relations: NDArray[np.int64],
    habits: NDArray[np.float32],
    last_word: NDArray[np.int32],
) -> tuple[NDArray[np.uint16], NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]:
    count = len(energies)
    words = np.zeros((count, 1), np.uint16)
    probes = np.full((count, 1), -1, np.int32)
    weights = np.zeros((count, WORD_BITS), np.float32)
    bias = np.zeros(count, np.float32)
    for frame in range(count):
        if energies[frame].max() == 0:
            last_word[0] = -1
            continue
        word, all_clear = 0, 1.0
        for bit in range(WORD_BITS):
            first, second = energies[frame, relations[bit, 0]], energies[frame, relations[bit, 1]]
            is_set = first > second
            word |= int(is_set) << bit
            survival = _SURVIVAL * abs(first - second) / (first + second + 1e-30)
            set_by_chance = 0.5 + _LIKENESS * (habits[bit] - 0.5)
            if_set = 1 - survival + survival * is_set / set_by_chance
            if_clear = 1 - survival + survival * (1 - is_set) / (1 - set_by_chance)
            weights[frame, bit] = _TEMPER * np.log(np.float32(if_set / if_clear))
            all_clear *= if_clear
            habits[bit] += _HABIT_RATE * (is_set - habits[bit])
        words[frame, 0] = word
        bias[frame] = _TEMPER * np.log(all_clear)
        if word != last_word[0]:  # A held note repeats its word, and counts once.
            probes[frame, 0] = last_word[0] = word
    return words, probes, weights, bias
