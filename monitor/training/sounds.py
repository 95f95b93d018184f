"""The raw material of made-up broadcasts: music, voices and chimes, real or synthetic."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import soxr
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ, Samples
from monitor.demo import synth
from monitor.training import dynamics
from monitor.training.dynamics import at_level, level_db

_QUIETEST_DB = -55.0
_TRIES = 20


def count(seconds: float) -> int:
    return round(seconds * RATE_HZ)


def fitted(samples: Samples, length: int) -> Samples:
    """Cut to a length, or filled up with silence."""
    return np.pad(samples[:length], (0, max(0, length - len(samples))))


class Sounds:
    """Draws sounds at a programme's level. Whatever the recordings lack is synthesised."""

    def __init__(
        self, recordings: Sequence[NDArray[np.float16]], talk: Samples | None, rng: np.random.Generator
    ) -> None:
        self.recordings, self.rng = recordings, rng
        self._talk = talk

    def of(self, recordings: Sequence[NDArray[np.float16]]) -> Self:
        """The same, with other recordings."""
        return type(self)(recordings, self._talk, self.rng)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def excerpt(self, recording: NDArray[np.float16], seconds: float) -> tuple[Samples, float]:
        """A stretch that is not silent, if there is one, and where it starts."""
        for _ in range(_TRIES):
            start = int(self.rng.integers(max(1, len(recording) - count(seconds))))
            part = np.resize(recording[start : start + count(seconds)], count(seconds)).astype(np.float32)
            if min(level_db(part[: RATE_HZ // 2]), level_db(part[-RATE_HZ // 2 :])) > _QUIETEST_DB:
                break
        return at_level(part), start / RATE_HZ

    def music(self, seconds: float) -> Samples:
        """Played faster, slower or backwards, so that a few hours of recordings go a long way."""
        if self.chance(0.05):
            return at_level(synth.song(self._seed(), seconds))
        if self.chance(0.05):
            return self._tune(seconds)
        speed = np.exp(self.rng.uniform(-0.15, 0.25))
        part, _ = self.excerpt(self.recordings[int(self.rng.integers(len(self.recordings)))], seconds * speed + 0.01)
        part = soxr.resample(part[::-1].copy() if self.chance(0.2) else part, speed, 1, "LQ")
        if self.chance(0.05):
            part = np.resize(part[: count(self.rng.uniform(1.5, 4))], len(part))
        return at_level(fitted(part, count(seconds)))

    def voices(self, *seconds: float) -> list[Samples]:
        """Different words of these lengths, mostly from one speaker, with pauses and perhaps gated."""
        total, speed = sum(seconds), np.exp(self.rng.uniform(-0.12, 0.12))
        if self._talk is None or self.chance(0.08):
            talk = synth.voice(self._seed(), total)
        else:
            start = self.rng.integers(max(1, len(self._talk) - count(total * speed)))
            talk = soxr.resample(self._talk[start : start + count(total * speed)], speed, 1, "LQ")
        talk = np.resize(talk, count(total) + len(seconds))
        if self.chance(0.6):
            talk = dynamics.compressed(talk, level_db(talk) - 10, 3, 0.02, 0.4)
        if self.chance(0.5):
            places = np.sort(self.rng.integers(len(talk), size=int(total / 3) + 1))
            talk = np.insert(talk, np.repeat(places, self.rng.integers(count(0.1), count(0.9), len(places))), 0)
        talk = at_level(dynamics.gate(talk, self.rng) if self.chance(0.3) else talk)
        return np.split(talk, np.cumsum([count(each) for each in seconds]))[:-1]

    def babble(self, seconds: float) -> Samples:
        """Many people who talk at once."""
        (talk,) = self.voices(2 * seconds)
        starts = self.rng.integers(count(seconds), size=self.rng.integers(3, 12))
        voices = [fitted(talk[start:], count(seconds)) * np.float32(self.rng.uniform(0.3, 1)) for start in starts]
        return at_level(np.sum(voices, axis=0))

    def chime(self, seconds: float, notes_hz: Sequence[float]) -> Samples:
        """A few notes of a bell, a gong or a plain tone."""
        time_s = np.arange(count(seconds)) / RATE_HZ
        step_s = seconds / (len(notes_hz) + self.rng.uniform(0, 1.5))
        ratios = [1.0, *self.rng.choice([2, 2.76, 3, 4.07, 5.4], self.rng.integers(4), replace=False)]
        gains, decay, rings = self.rng.uniform(0.1, 0.6, len(ratios)), self.rng.uniform(0, 4), self.chance(0.5)
        gains[0], chime = 1, np.zeros(len(time_s))
        for number, hz in enumerate(notes_hz):
            age_s = time_s - number * step_s
            held = (age_s >= 0) & (rings or number == len(notes_hz) - 1 or age_s < step_s)
            for ratio, gain in zip(ratios, gains, strict=True):
                if hz * ratio < RATE_HZ / 2:
                    phase = 2 * np.pi * (hz * ratio * age_s[held] + self.rng.random())
                    chime[held] += gain * np.exp(-decay * age_s[held]) * np.sin(phase)
        return at_level(chime.astype(np.float32))

    def notes_hz(self, notes: int) -> list[float]:
        return list(self.rng.uniform(200, 500) * 2 ** (self.rng.integers(17, size=notes) / 12))

    def filler(self, seconds: float) -> Samples:
        """What else is on the air."""
        if self.chance(0.12):
            return at_level(self.rng.standard_normal(count(seconds), np.float32), self.rng.uniform(-70, -5))
        if self.chance(0.6):
            return self.music(seconds)
        (voice,) = self.voices(seconds)
        return voice + at_level(self.music(seconds), self.rng.uniform(-14, -4)) if self.chance(0.5) else voice

    def _tune(self, seconds: float) -> Samples:
        """Sparse music of nearly pure tones."""
        parts = []
        for octave in range(self.rng.integers(1, 4)):
            notes_hz = np.array(self.notes_hz(int(seconds * self.rng.uniform(1, 5)) + 1)) * 2.0 ** (octave - 1)
            step = count(seconds) // len(notes_hz) + 1
            phases = 2 * np.pi * np.repeat(notes_hz, step) * np.arange(step * len(notes_hz)) / RATE_HZ
            envelope = np.tile(np.exp(-self.rng.uniform(0, 4) * np.arange(step) / step), len(notes_hz))
            tone = sum(self.rng.random() ** overtone * np.sin((overtone + 1) * phases) for overtone in range(3))
            parts.append((envelope * tone)[: count(seconds)].astype(np.float32))
        hiss = at_level(self.rng.standard_normal(count(seconds), np.float32), self.rng.uniform(-60, -10))
        return at_level(at_level(np.sum(parts, axis=0)) + hiss)

    def _seed(self) -> int:
        return int(self.rng.integers(1 << 31))
