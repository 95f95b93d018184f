"""The contour: a word that follows whatever is loudest in the air, as a voice is over its music bed.

The words of `learned` are made to hear music through speech. They hardly tell two voices on one bed apart, and are
noisy on a bare voice. So in the air's codes the contour takes the place of the least reliable of them, the lowest
moving word. Each of its bits says whether the level of a band rises more than that of the band below, as in Haitsma and
Kalker's fingerprint.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.archive.words import CONTOUR_WORD, Codes
from monitor.kernels.fourier import Spectra
from monitor.kernels.jit import lean_kernel
from monitor.recognition.fingerprint.block import Block, Blocks

_EDGES = 4 * np.array([3, 4, 6, 8, 10, 12, 15, 18, 21, 25, 30, 35, 41, 48, 56, 65, 76, 88])
"""Of 17 bands from 130 Hz to 3.8 kHz, in bins."""
_BANDS = len(_EDGES) - 1
_SIDE_FRAMES = 3  # The levels of so many frames on each side are compared: about half a syllable.
_FLOOR_POWER = 1e-7
_LEAST_RATIO = 1.001  # A steady tone has no contour, whatever the rounding does.


class Contours:
    """The contours of one stream, which are `lag_frames` late as the other words are."""

    def __init__(self, lag_frames: int) -> None:
        self._past = np.full((lag_frames + _SIDE_FRAMES, _BANDS), _FLOOR_POWER)

    def feed(self, block: Block) -> NDArray[np.uint16]:
        """One for each of the block's hops."""
        spectrum = block.spectrum()
        powers = np.concatenate([self._past, np.empty((len(spectrum), _BANDS))])
        contours = np.empty(len(spectrum), np.uint16)
        _contours(spectrum, powers, contours)
        self._past = powers[len(spectrum) :]
        return contours


def air_codes(words: NDArray[np.uint16], contours: NDArray[np.uint16]) -> Codes:
    """The codes of some frames as the air has them. `words` are those of `learned`."""
    codes = words.copy()
    codes[:, CONTOUR_WORD] = contours
    return codes.view(np.uint64)


def warm_up_contours() -> None:
    """Compile or load the kernel, so that no stream waits for it."""
    for block in Blocks().flush(1):
        Contours(_SIDE_FRAMES).feed(block)


@lean_kernel
def _contours(spectrum: Spectra, powers: NDArray[np.float64], contours: NDArray[np.uint16]) -> None:
    """`powers` holds those of the past frames, and then has room for the spectrum's."""
    past = len(powers) - len(spectrum)
    for frame in range(len(spectrum)):
        for band in range(_BANDS):
            power = np.float32(_FLOOR_POWER)
            for k in range(np.uint64(_EDGES[band]), np.uint64(_EDGES[band + 1])):
                power += spectrum[frame, 0, k] ** 2 + spectrum[frame, 1, k] ** 2
            powers[past + frame, band] = power
        bits, rise_below = 0, 0.0
        for band in range(_BANDS):
            before = after = 1.0  # A product of powers is a sum of levels, and needs no logarithm.
            for step in range(_SIDE_FRAMES):
                before *= powers[frame + step, band]
                after *= powers[frame + _SIDE_FRAMES + 1 + step, band]
            bits = bits << 1 | (band > 0 and after / before > rise_below * _LEAST_RATIO)
            rise_below = after / before
        contours[frame] = bits
