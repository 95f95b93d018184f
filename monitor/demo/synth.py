"""Synthetic songs, speech and spots. A seed gives the same recording at any sample rate."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ

Sound = NDArray[np.float32]

_STUDIO_HZ = 22050
_TABLE_SAMPLES = 2048
_TOP_HZ = 9000
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 3, 5, 7, 9, 10), (0, 2, 4, 5, 7, 9, 10))
_VOWELS_HZ = ((730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480), (570, 840, 2410))


def song(seed: int, seconds: float, rate_hz: int = RATE_HZ) -> Sound:
    """Melody, chords, bass and drums, with a key, tempo and timbres of their own. No bar comes twice."""
    return _master(_band(np.random.default_rng([1, seed]), seconds), seconds, rate_hz)


def voice(seed: int, seconds: float, rate_hz: int = RATE_HZ) -> Sound:
    """Speech-like syllables in phrases, with short pauses between the phrases."""
    return _master(_talk(np.random.default_rng([2, seed]), seconds), seconds, rate_hz)


def spot(seed: int, seconds: float, rate_hz: int = RATE_HZ, bed: int | None = None) -> Sound:
    """A voice 8 dB above a bed: the opening of `song(bed)`, or else music that no song has."""
    music = _band(np.random.default_rng([3, seed] if bed is None else [1, bed]), seconds)
    speech = _talk(np.random.default_rng([4, seed]), seconds)
    return _master(_unit(speech) + 0.4 * _unit(music), seconds, rate_hz)


@dataclass(frozen=True, slots=True)
class _Instrument:
    partials: NDArray[np.float64]
    attack_s: float
    decay_s: float
    vibrato: float

    @classmethod
    def invent(cls, random: Generator, decay_s: float, vibrato: float = 0) -> "_Instrument":
        partials = random.uniform(0.2, 1, 40) / np.arange(1, 41) ** random.uniform(0.7, 1.3)
        return cls(partials, random.uniform(0.004, 0.03), decay_s * random.uniform(0.6, 1.6), vibrato)

    def note(self, random: Generator, pitch: float, seconds: float) -> Sound:
        time_s = _clock(seconds)
        frequency_hz = 440 * 2 ** ((pitch - 69) / 12)
        cycles = frequency_hz * (time_s + self.vibrato / 35 * np.sin(35 * time_s))
        partials = self.partials * random.uniform(0.5, 1, len(self.partials))
        tone = _oscillate(partials[: max(1, int(_TOP_HZ / frequency_hz))], cycles)
        return _struck(tone, self.attack_s, self.decay_s)


def _band(random: Generator, seconds: float) -> Sound:
    beat_s = 60 / random.uniform(84, 140)
    key, scale = random.uniform(45, 57), _SCALES[random.integers(len(_SCALES))]
    lead = _Instrument.invent(random, 0.6, vibrato=random.uniform(0, 0.008))
    keys, bass = _Instrument.invent(random, 0.7), _Instrument.invent(random, 0.35)
    snare_hz, hat_hz = random.uniform(1200, 2800), random.uniform(4000, 7000)
    mix = np.zeros(round(seconds * _STUDIO_HZ), np.float32)

    def play(instrument: _Instrument, degree: int, at_s: float, beats: float, gain: float) -> None:
        pitch = key + 12 * (degree // 7) + scale[degree % 7]
        _place(mix, at_s, instrument.note(random, pitch, beats * beat_s), gain * random.uniform(0.7, 1))

    melody = 11
    for bar_s in np.arange(0, seconds, 4 * beat_s).tolist():
        root = int(random.integers(7))
        for beat, beats in _rhythm(random, (1.0, 1.5, 2.0)):
            for step in (0, 2, 4):
                play(keys, root + step + 7 * int(random.integers(2)), bar_s + beat * beat_s, beats, 0.35)
        for beat, beats in _rhythm(random, (0.5, 1.0, 1.5)):
            play(bass, root - 7 + int(random.choice((0, 0, 2, 4))), bar_s + beat * beat_s, beats, 0.7)
        for beat, beats in _rhythm(random, (0.25, 0.5, 0.5, 0.75, 1.0)):
            melody = 7 + (melody - 7 + int(random.integers(-3, 4))) % 12
            play(lead, melody, bar_s + beat * beat_s, beats, 0.8)
        for eighth in range(8):
            at_s = bar_s + eighth * beat_s / 2
            _place(mix, at_s, _hiss(random, hat_hz, 0.1, 0.03), random.uniform(0.05, 0.25))
            if eighth % 4 == 2:
                _place(mix, at_s, _hiss(random, snare_hz, 0.2, 0.05), random.uniform(0.3, 0.5))
            elif random.random() < (0.2 if eighth % 4 else 0.9):
                _place(mix, at_s, _kick(), 1.2)
    return mix


def _rhythm(random: Generator, lengths: tuple[float, ...]) -> list[tuple[float, float]]:
    """The start and length of each note in a bar, in beats."""
    notes, beat = [], 0.0
    while beat < 4:
        length = min(lengths[random.integers(len(lengths))], 4 - beat)
        notes.append((beat, length))
        beat += length
    return notes


def _talk(random: Generator, seconds: float) -> Sound:
    speaker_hz, tract = random.uniform(95, 210), random.uniform(0.9, 1.15)
    mix = np.zeros(round(seconds * _STUDIO_HZ), np.float32)
    at_s = 0.0
    while at_s < seconds:
        for intonation in np.linspace(1.2, 0.85, random.integers(6, 16)).tolist():
            if random.random() < 0.6:
                _place(mix, at_s, _hiss(random, random.uniform(1500, 6000), 0.09, 0.05), random.uniform(0.1, 0.4))
                at_s += 0.05
            length_s = random.uniform(0.1, 0.26)
            syllable = _syllable(random, speaker_hz * intonation * random.uniform(0.88, 1.12), tract, length_s)
            _place(mix, at_s, syllable, random.uniform(0.5, 1))
            at_s += length_s - 0.02
        at_s += random.uniform(0.1, 0.35)
    return mix


def _syllable(random: Generator, pitch_hz: float, tract: float, seconds: float) -> Sound:
    """A glide in pitch, and from one vowel to another."""
    time_s = _clock(seconds)
    progress = time_s / np.float32(seconds)
    cycles = pitch_hz * time_s * (1 + random.uniform(-0.08, 0.08) * progress)
    partials_hz = pitch_hz * np.arange(1, int(_TOP_HZ / pitch_hz))
    vowels = []
    for vowel in random.integers(len(_VOWELS_HZ), size=2):
        formants_hz = np.array([*_VOWELS_HZ[vowel], 3700]) * tract * random.uniform(0.9, 1.1, 4)
        resonance = 1 / (1 + ((partials_hz[:, None] - formants_hz) / 110) ** 2) @ (1, 0.7, 0.4, 0.2)
        vowels.append(_oscillate(resonance + 0.01, cycles))
    syllable: Sound = (vowels[0] + (vowels[1] - vowels[0]) * progress) * _gate(time_s, 0.03)
    return syllable


def _oscillate(partials: NDArray[np.float64], cycles: NDArray[np.floating]) -> Sound:
    table = _unit(np.fft.irfft(np.concatenate([[0], 1j * partials]), _TABLE_SAMPLES).astype(np.float32))
    return table.take((cycles * _TABLE_SAMPLES).astype(np.int64) & (_TABLE_SAMPLES - 1))


def _hiss(random: Generator, centre_hz: float, seconds: float, decay_s: float) -> Sound:
    """A burst of noise: a drum, a cymbal or a consonant."""
    time_s = _clock(seconds)
    noise = random.standard_normal(len(time_s) + 3, np.float32)
    band = (noise[3:] + noise[2:-1] + noise[1:-2] + noise[:-3]) * np.sin(2 * np.pi * centre_hz * time_s)
    return _struck(band, 0.002, decay_s)


def _kick() -> Sound:
    time_s = _clock(0.2)
    kick: Sound = np.sin(2 * np.pi * (50 * time_s - 3 * np.exp(-35 * time_s))) * np.exp(-22 * time_s)
    return kick


def _clock(seconds: float) -> Sound:
    return np.arange(round(seconds * _STUDIO_HZ), dtype=np.float32) / np.float32(_STUDIO_HZ)


def _struck(sound: Sound, attack_s: float, decay_s: float) -> Sound:
    time_s = _clock(len(sound) / _STUDIO_HZ)
    struck: Sound = sound * np.exp(-time_s / decay_s) * _gate(time_s, attack_s)
    return struck


def _gate(time_s: Sound, attack_s: float) -> Sound:
    """Fades a sound in and out, so that it does not click."""
    gate: Sound = np.minimum(np.minimum(time_s / attack_s, time_s[::-1] / 0.02), 1)
    return gate


def _place(mix: Sound, at_s: float, sound: Sound, gain: float) -> None:
    stretch = mix[round(at_s * _STUDIO_HZ) :][: len(sound)]
    stretch += gain * sound[: len(stretch)]


def _unit(audio: Sound) -> Sound:
    """Scaled to a root mean square of 1."""
    return audio / np.float32(np.sqrt(np.mean(np.square(audio))))


def _master(mix: Sound, seconds: float, rate_hz: int) -> Sound:
    """At -18 dB of full scale, with the rare peak rounded off, and exactly as long as asked."""
    limited = np.pad(0.9 * np.tanh(0.14 * _unit(mix)), (0, 8))
    audio: Sound = soxr.resample(limited, _STUDIO_HZ, rate_hz)[: round(seconds * rate_hz)]
    return audio
