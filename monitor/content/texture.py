"""Measuring how the spectrum moves: music holds its notes, while speech glides and comes in bursts.

The ripple is each bin's amplitude over that of its neighbourhood, less one. It ignores level and equalisation.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import TICK_SAMPLES
from monitor.kernels.fourier import Spectra
from monitor.kernels.jit import kernel, lean_kernel
from monitor.kernels.lanes import LANES, filled, load, roots, store, total
from monitor.recognition.fingerprint.block import SPECTRUM_HOP_SAMPLES, SPECTRUM_WINDOW_SAMPLES, Block

_EDGES = np.array([0, 16, 32, 48, 80, 128, 192, 272, 384])  # In bins of 10.8 Hz, so up to 4.1 kHz.
_BINS = 384
WHOLE = len(_EDGES) - 1
"""The column for the whole spectrum. Those before it are its regions, from low to high."""

# The rows of a tick's measures. Each is a mean over the tick's frames, unless its line says otherwise.
_STRENGTH, _HELD_1, HELD_2, _HELD_4, _HELD_7, HELD_15 = range(6)  # The ripple times that of so many frames before.
_GLIDE = 6  # How far the ripple moves up or down.
_RISE, _FALL, _SWING, _APART = range(7, 11)  # Changes of level: up, down, over three frames, and against the whole.
_HELD_SQUARED, _HELD_LEAST = 11, 12  # The mean square of `HELD_2`, and its least.
_QUIET_STRENGTH, _QUIET_HELD_2, _QUIET_HELD_4 = range(13, 16)  # In the quietest frame, where a bed shows.
LEVEL, LOWEST, HIGHEST = range(16, 19)  # In decibels of full scale: the mean, the least and the most.
MEASURES = 19

Texture = NDArray[np.float32]
"""Shape (ticks, `MEASURES`, `WHOLE` + 1)."""

_TICK_FRAMES = TICK_SAMPLES // SPECTRUM_HOP_SAMPLES
_RING = 16
_REACH = 8  # Bins on each side of a neighbourhood.
_FULL_SCALE_POWER = (SPECTRUM_WINDOW_SAMPLES / 2) ** 2
_FLOOR_POWER = 1e-8  # About what the rounding of 16-bit audio leaves in a bin.


class TextureMeter:
    """Measures one stream."""

    def __init__(self) -> None:
        self._ripples = np.zeros((_RING, _BINS + LANES), np.float32)
        self._levels = np.zeros((_RING, WHOLE + 1), np.float32)
        self._frames = 0

    def feed(self, block: Block) -> Texture:
        """One row for each of the block's ticks."""
        spectrum = block.spectrum()
        texture = _measure(spectrum, self._frames, self._ripples, self._levels)
        self._frames += len(spectrum)
        return texture


@kernel
def _measure(spectrum: Spectra, first: int, ripples: NDArray[np.float32], levels: NDArray[np.float32]) -> Texture:
    """`ripples` and `levels` are rings of the last frames. A ripple's first bin is in column 1."""
    texture = np.zeros((len(spectrum) // _TICK_FRAMES, MEASURES, WHOLE + 1), np.float32)
    amplitudes = np.empty(_BINS + 2 * _REACH, np.float32)
    sums = np.empty((_GLIDE + 1, WHOLE + 1), np.float32)
    for row in range(len(spectrum)):
        frame, tick = first + row, row // _TICK_FRAMES
        _amplitudes(spectrum, row, amplitudes, levels[frame % _RING])
        if frame == 0:
            for earlier in range(1, _RING):
                for region in range(WHOLE + 1):
                    levels[earlier, region] = levels[0, region]
        _compare_ripples(amplitudes, frame, ripples, sums)
        _add_frame(sums, levels, frame, texture[tick])
    return texture


@lean_kernel
def _amplitudes(spectrum: Spectra, row: int, amplitudes: NDArray[np.float32], levels: NDArray[np.float32]) -> None:
    whole = np.float32(0)
    for region in range(WHOLE):
        powers = filled(np.float32(0))
        for k in range(_EDGES[region], _EDGES[region + 1], LANES):
            real, imaginary = load(spectrum, (row, 0, k)), load(spectrum, (row, 1, k))
            power = real * real + imaginary * imaginary + _FLOOR_POWER
            store(amplitudes, _REACH + k, roots(power))
            powers += power
        levels[region] = total(powers)
        whole += levels[region]
    levels[WHOLE] = whole
    for region in range(WHOLE + 1):
        levels[region] = np.float32(10 / np.log(10)) * np.log(levels[region] / np.float32(_FULL_SCALE_POWER))
    for k in range(_REACH):
        amplitudes[k], amplitudes[-1 - k] = amplitudes[2 * _REACH - k], amplitudes[-1 - 2 * _REACH + k]


@lean_kernel
def _compare_ripples(
    amplitudes: NDArray[np.float32], frame: int, ripples: NDArray[np.float32], sums: NDArray[np.float32]
) -> None:
    now, last = frame % _RING, (frame - 1) % _RING
    for region in range(WHOLE):
        strength = held_1 = held_2 = held_4 = held_7 = held_15 = glide = filled(np.float32(0))
        for k in range(_EDGES[region], _EDGES[region + 1], LANES):
            envelope = filled(np.float32(0))
            for neighbour in range(0, 2 * _REACH + 1, 2):
                envelope += load(amplitudes, k + neighbour)
            ripple = load(amplitudes, _REACH + k) * (_REACH + 1.0) / envelope - 1
            store(ripples, (now, k + 1), ripple)
            strength += ripple * ripple
            held_1 += ripple * load(ripples, (last, k + 1))
            held_2 += ripple * load(ripples, ((frame - 2) % _RING, k + 1))
            held_4 += ripple * load(ripples, ((frame - 4) % _RING, k + 1))
            held_7 += ripple * load(ripples, ((frame - 7) % _RING, k + 1))
            held_15 += ripple * load(ripples, ((frame - 15) % _RING, k + 1))
            glide += ripple * (load(ripples, (last, k + 2)) - load(ripples, (last, k)))
        share = np.float32(1 / (_EDGES[region + 1] - _EDGES[region]))
        totals = total(strength), total(held_1), total(held_2), total(held_4), total(held_7), total(held_15)
        for measure in range(_GLIDE):
            sums[measure, region] = totals[measure] * share
        sums[_GLIDE, region] = total(glide) * share
    for measure in range(_GLIDE + 1):
        sums[measure, WHOLE] = 0
        for region in range(WHOLE):
            sums[measure, WHOLE] += sums[measure, region] / np.float32(WHOLE)


@lean_kernel
def _add_frame(sums: NDArray[np.float32], levels: NDArray[np.float32], frame: int, tick: NDArray[np.float32]) -> None:
    now, last, begins = frame % _RING, (frame - 1) % _RING, frame % _TICK_FRAMES == 0
    share, most_db, zero = np.float32(1 / _TICK_FRAMES), np.float32(15), np.float32(0)
    change_of_whole = levels[now, WHOLE] - levels[last, WHOLE]
    for region in range(WHOLE + 1):
        level, held = levels[now, region], sums[HELD_2, region]
        change = level - levels[last, region]
        for measure in range(_GLIDE):
            tick[measure, region] += share * sums[measure, region]
        tick[_GLIDE, region] += share * abs(sums[_GLIDE, region])
        tick[_RISE, region] += share * min(max(change, zero), most_db)
        tick[_FALL, region] += share * min(max(-change, zero), most_db)
        tick[_SWING, region] += share * min(abs(level - levels[(frame - 3) % _RING, region]), most_db + most_db)
        tick[_APART, region] += share * min(abs(change - change_of_whole), most_db)
        tick[_HELD_SQUARED, region] += share * held * held
        tick[LEVEL, region] += share * level
        tick[_HELD_LEAST, region] = held if begins else min(held, tick[_HELD_LEAST, region])
        tick[HIGHEST, region] = level if begins else max(level, tick[HIGHEST, region])
        if begins or level < tick[LOWEST, region]:
            tick[LOWEST, region], tick[_QUIET_STRENGTH, region] = level, sums[_STRENGTH, region]
            tick[_QUIET_HELD_2, region], tick[_QUIET_HELD_4, region] = held, sums[_HELD_4, region]
