"""Leaving out what a master has around its recording and no station airs: line-up tone, a 2-pop, and long silence."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from monitor.base.samples import RATE_HZ, Samples

_SEARCHED_SAMPLES = 180 * RATE_HZ  # At each end. Delivery standards ask for at most 90 s of tone, and 30 s of clock.
_FRAME_SAMPLES = 64
_SILENT_POWER, _SILENT_SHARE = 1e-6, 1e-4  # Silence is below -60 dB of full scale, and 40 dB below the loudest frame.
_SHORTEST_GAP_S = 0.15  # An ident interrupts its tone for 250 ms.
_BLACK = 0.01  # Where no tone or pop marks a master, silence must be 20 dB lower still, so that a song keeps its fade.
_LONG_BLACK_S = 5.0  # Less may be a pause that belongs to the recording, and does no harm.

_TONES_HZ = np.array([400, 440, 997, 1000])
_TONE_WINDOW = np.hanning(1024).astype(np.float32)
_TONE_TOLERANCE_HZ = 4.0
_TONE_PURITY = 0.99  # Of the power. The overtones of an instrument's note hold far more than the rest.
_TONE_SHARE = 0.6  # Of the time, since an ident switches one channel off and on.
_STEADY_DB = 0.3
_SHORTEST_TONE_S = 2.0  # A time pip lasts at most 0.5 s, or 1 s in some countries.
_SILENCE_AFTER_TONE_S = 0.4

_POP_HZ = 1000
_LONGEST_POP_S = 0.075  # A 2-pop is one frame of video, and a time pip lasts 100 ms.
_SILENCE_AFTER_POP_S = 1.8


class Trimmer:
    """Passes one recording on without its lead-in and lead-out. It holds at most some minutes of audio."""

    def __init__(self) -> None:
        self._before = self._after = self._length = 0

    @property
    def duration_s(self) -> float:
        """Of what was passed on."""
        return self._length / RATE_HZ

    def of(self, pieces: Iterable[Samples]) -> Iterator[Samples]:
        for samples in self._without_lead_out(self._without_lead_in(iter(pieces))):
            self._length += len(samples)
            yield samples

    def notes(self) -> tuple[str, ...]:
        ends = {"start": self._before, "end": self._after}
        return tuple(
            f"has {samples / RATE_HZ:.1f} s of line-up tone or silence at its {end}, which is not listened for"
            for end, samples in ends.items()
            if samples
        )

    def _without_lead_in(self, pieces: Iterator[Samples]) -> Iterator[Samples]:
        held: list[Samples] = [np.empty(0, np.float32)]
        while sum(map(len, held)) < _SEARCHED_SAMPLES and (samples := next(pieces, None)) is not None:
            held.append(samples)
        head = np.concatenate(held)
        self._before = _lead_in(head[:_SEARCHED_SAMPLES])
        return chain([head[self._before :]], pieces)

    def _without_lead_out(self, pieces: Iterator[Samples]) -> Iterator[Samples]:
        held: deque[Samples] = deque()
        for samples in pieces:
            held.append(samples)
            while sum(map(len, held)) - len(held[0]) >= _SEARCHED_SAMPLES:
                yield held.popleft()
        tail = np.concatenate(held)
        self._after = _lead_in(tail[: -_SEARCHED_SAMPLES - 1 : -1])
        yield tail[: len(tail) - self._after]


def _lead_in(samples: Samples) -> int:
    """How many samples come before the recording itself. None do if there is nothing but tone and silence."""
    frames = samples[: len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
    powers = np.einsum("ij,ij->i", frames, frames) / _FRAME_SAMPLES
    if not powers.any():
        return 0
    silent_power = min(_SILENT_POWER, _SILENT_SHARE * powers.max())
    black = int(np.argmax(powers > _BLACK * silent_power)) * _FRAME_SAMPLES
    start, toned, bursts = black if black >= _LONG_BLACK_S * RATE_HZ else 0, False, _bursts(powers > silent_power)
    for position, (first, end) in enumerate(bursts[:-1]):
        burst, following = samples[first:end], bursts[position + 1][0]
        if len(burst) <= _LONGEST_POP_S * RATE_HZ:
            if not _is_pop(burst) or (position and not toned):
                break
            needed_s = _SILENCE_AFTER_POP_S
        elif _is_tone(burst):
            is_long = len(burst) >= _SHORTEST_TONE_S * RATE_HZ
            if (
                start > black and not is_long
            ):  # After the line-up, a short tone is the first of the recording's own pips.
                break
            toned, needed_s = toned or is_long, _SILENCE_AFTER_TONE_S
            if not toned:
                continue
        else:
            break
        if following - end >= needed_s * RATE_HZ:
            start = following
    return start


def _bursts(is_sounding: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first sample and the end of each stretch of sounding frames."""
    sounding = np.flatnonzero(is_sounding) * _FRAME_SAMPLES
    gaps = np.flatnonzero(np.diff(sounding) > _SHORTEST_GAP_S * RATE_HZ)
    firsts, ends = sounding[np.append(0, gaps + 1)], sounding[np.append(gaps, -1)] + _FRAME_SAMPLES
    return list(zip(firsts.tolist(), ends.tolist(), strict=True))


def _is_pop(burst: Samples) -> bool:
    powers = np.abs(fft.rfft(burst, RATE_HZ)) ** 2  # One bin a hertz.
    return bool(powers[_POP_HZ - 60 : _POP_HZ + 60].sum() > 0.85 * powers.sum())


def _is_tone(burst: Samples) -> bool:
    """Whether it is all one sine at a standard frequency, and for the most part at one level."""
    size = len(_TONE_WINDOW)
    frames = np.pad(burst, (0, max(0, size - len(burst))))[: max(size, len(burst) // size * size)].reshape(-1, size)
    powers = np.abs(fft.rfft(frames * _TONE_WINDOW)) ** 2
    spectrum, totals = powers.sum(axis=0), powers.sum(axis=1) + 1e-20
    peak = np.arange(-3, 4) + np.clip(spectrum.argmax(), 3, len(spectrum) - 4)
    if spectrum[peak].sum() < _TONE_PURITY * totals.sum():
        return False
    frequency_hz = np.average(peak, weights=spectrum[peak] + 1e-20) * RATE_HZ / size
    steady = np.abs(10 * np.log10(totals / np.median(totals))) < _STEADY_DB
    # Every frame is checked, so that a word or a note beside a long tone is never taken for a part of it.
    tonal = (powers[:, peak].sum(axis=1) > 0.7 * totals) | (totals < 1e-2 * totals.max())
    return bool(
        np.abs(_TONES_HZ - frequency_hz).min() < _TONE_TOLERANCE_HZ and steady.mean() >= _TONE_SHARE and tonal.all()
    )
