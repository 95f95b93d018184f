"""Whether two references are one recording, so strictly that it need be stored only once.

They may differ in their encoding, their level and the silence around them, but in no stretch of sound. To keep two
copies apart costs only space, whereas to merge two versions bills the wrong one. So doubt keeps them apart.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from monitor.base.samples import RATE_HZ, Samples

_Floats = NDArray[np.float32]

_STRETCH_HOPS = 3  # 140 ms, which is less than a syllable.
FARTHEST_SHIFT_S = 10  # Longer silence was trimmed away.

_HEARD_DB, _MASKED_DB = 35, 25  # Levels count down to this far below the loudest, and below the loudest at the time.
MOST_LEVEL_DIFFERENCE_DB = 10.0  # Copies differed by 1 dB as a rule, and by up to 9 dB at a sharp attack.

_HOP_SAMPLES = 512
_WINDOW = np.hanning(2 * _HOP_SAMPLES).astype(np.float32)
_BAND_EDGES = np.array([8, 28, 52, 84, 128, 184, 264, 372])  # In bins: 86 Hz to 4 kHz, which every codec keeps.
_DELAYS = np.linspace(-2, 2, 401)  # In samples.
_FLOOR, _MASKED = 1e-4, 3e-3  # Noise is ignored below these shares of the usual power, and of the power at the time.
_SPREAD_HOPS = 3  # A codec spreads the noise of a loud moment over its block.
_EDGE_STRETCHES = 4  # These hold the first or the last 50 ms of sound, which an encoder may cut off.
# Codecs from 64 kb/s up left at most -18 dB in all and -10 dB in one place. A word of 250 ms that was changed or muted
# left at least -5 dB in its place, even with the voice 15 dB below the music.
_MOST_ERROR_DB, _MOST_LOCAL_ERROR_DB = -20.0, -8.0
_MOST_RISE_DB, _NEGLIGIBLE_DB = 10.0, -12.0


def level_difference_db(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> float:
    """The greatest difference between two waveforms' levels, in any band and stretch, once they are aligned.

    This is the quick test. Two references can be one recording only if it is under `MOST_LEVEL_DIFFERENCE_DB`.
    """
    a, b = _relative_powers(one), _relative_powers(other)
    shift = _best_shift(np.sqrt(a.sum(axis=1)), np.sqrt(b.sum(axis=1)), FARTHEST_SHIFT_S * RATE_HZ // _HOP_SAMPLES)
    a, b = _aligned(a, b, shift, margin=1)
    floor = np.maximum(
        a.max() / 10 ** (_HEARD_DB / 10), np.maximum(a, b).max(axis=1)[:, None] / 10 ** (_MASKED_DB / 10)
    )
    a, b = a + floor, b + floor
    # The hops of the two may be up to half a hop apart, so each level is held against the other's nearest three.
    ratios = (x[1:-1] / np.maximum(np.maximum(y[:-2], y[2:]), y[1:-1]) for x, y in ((a, b), (b, a)))
    return float(10 * np.log10(max(ratio.max() for ratio in ratios)))


def _relative_powers(levels_db: NDArray[np.uint8]) -> _Floats:
    powers = _summed(np.power(10, levels_db / 10, dtype=np.float32))
    powers /= powers.sum()
    return powers


def is_same_recording(one: Samples, other: Samples) -> bool:
    """The null test: one is subtracted from the other, and what is left must be no more than a codec's noise.

    Such noise follows the sound at a steady distance, whereas another word stands out from it.
    """
    overall_db, local_db, rise_db = _errors_db(one, other)
    return overall_db < _MOST_ERROR_DB and local_db < _MOST_LOCAL_ERROR_DB and rise_db < _MOST_RISE_DB


def _errors_db(one: Samples, other: Samples) -> tuple[float, float, float]:
    """The difference against the sound: in all, in its worst band and stretch, and there against the band's usual."""
    shift = _best_shift(one, other, FARTHEST_SHIFT_S * RATE_HZ)
    a, b = map(_spectra, _aligned(one, other, shift, margin=2 * _HOP_SAMPLES))
    turns = np.exp(2j * np.pi * np.outer(_DELAYS, np.arange(a.shape[1]) + _BAND_EDGES[0]) / len(_WINDOW))
    fits = (turns * (a * b.conj()).sum(axis=0)).sum(axis=1).real
    best = np.abs(fits).argmax()
    gain = np.sign(fits[best]) * np.sqrt(_band_powers(a).sum() / max(_band_powers(b).sum(), 1e-20))
    b *= (gain * turns[best].conj()).astype(np.complex64)

    error, sound = _band_powers(a - b), np.maximum(_band_powers(a), _band_powers(b))
    totals = sound.sum(axis=1, keepdims=True)
    nearby = np.max([np.roll(totals, hops) for hops in range(-_SPREAD_HOPS, _SPREAD_HOPS + 1)], axis=0)
    floor = _FLOOR * totals.mean() + _MASKED * nearby + 1e-20
    shares_db = 10 * np.log10(error / (sound + floor) + 1e-9)
    sounding = np.flatnonzero(totals >= _FLOOR * totals.mean())
    usual_db = np.quantile(shares_db[sounding], 0.6, axis=0)
    shares_db = shares_db[sounding[0] + _EDGE_STRETCHES : sounding[-1] + 1 - _EDGE_STRETCHES]
    rises_db = np.where(shares_db > _NEGLIGIBLE_DB, shares_db - usual_db, 0)
    overall_db = 10 * np.log10((error.sum() + 1e-20) / (sound.sum() + 1e-20))
    return float(overall_db), float(shares_db.max(initial=-90)), float(rises_db.max(initial=0))


def _best_shift(one: _Floats, other: _Floats, farthest: int) -> int:
    """How much later `other` is, by cross-correlation."""
    length = fft.next_fast_len(max(len(one), len(other), farthest + 1) + farthest, real=True)
    correlation = fft.irfft(fft.rfft(other, length) * fft.rfft(one, length).conj(), length)
    return int(np.abs(correlation[np.arange(-farthest, farthest + 1)]).argmax()) - farthest


def _aligned(one: _Floats, other: _Floats, shift: int, margin: int) -> tuple[_Floats, _Floats]:
    """Both on one time axis that holds the whole of each, with silence where one has nothing."""
    starts = margin + max(shift, 0), margin + max(-shift, 0)
    both = np.zeros((2, max(starts[0] + len(one), starts[1] + len(other)) + margin, *one.shape[1:]), np.float32)
    both[0, starts[0] :][: len(one)], both[1, starts[1] :][: len(other)] = one, other
    return both[0], both[1]


def _spectra(samples: Samples) -> NDArray[np.complex64]:
    frames = np.lib.stride_tricks.sliding_window_view(samples, len(_WINDOW))[::_HOP_SAMPLES]
    spectra: NDArray[np.complex64] = fft.rfft(frames * _WINDOW)[:, _BAND_EDGES[0] : _BAND_EDGES[-1]].copy()
    return spectra


def _band_powers(spectra: NDArray[np.complex64]) -> _Floats:
    """Shape (stretches, bands)."""
    return _summed(np.add.reduceat(spectra.real**2 + spectra.imag**2, _BAND_EDGES[:-1] - _BAND_EDGES[0], axis=1))


def _summed(powers: _Floats) -> _Floats:
    """The sums over every stretch of `_STRETCH_HOPS` that holds one of these hops."""
    sums = np.zeros((len(powers) + _STRETCH_HOPS - 1, powers.shape[1]), np.float32)
    for hop in range(_STRETCH_HOPS):
        sums[hop : hop + len(powers)] += powers
    return sums
