"""Made-up programmes of music, song, talk and noise, in which it is known what each moment holds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import istft, lfilter, stft

from monitor.base.samples import RATE_HZ, Samples
from monitor.training import effects
from monitor.training.degradation import Broadcast
from monitor.training.dynamics import at_level
from monitor.training.sounds import Sounds, count, fitted

_PIECES = 6
_STATION = Broadcast(speech=0, multiband_compression=0.5, echo=0.01, reverberation=0.03, noise=0, codec=0.4)
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12])
_VOWEL_SAMPLES = 256


@dataclass(frozen=True, slots=True)
class Programme:
    samples: Samples
    holds: NDArray[np.bool_]
    """Shape (samples, 2): whether there is music, and whether there is speech. Singing is music."""


def programme(sounds: Sounds) -> Programme:
    """About a minute, as it sounds after a station's processing."""
    pieces, holds = [], []
    for seconds in sounds.rng.uniform(4, 14, _PIECES):
        music, speech = sounds.rng.choice([(1, 0), (0, 1), (1, 1), (0, 0)], p=[0.37, 0.24, 0.32, 0.07]).astype(bool)
        if music and speech:
            sound = effects.mixed(_talk(sounds, seconds), _music(sounds, seconds, 0.1), sounds.rng.uniform(-19, 3))
        else:
            sound = _music(sounds, seconds, 0.4) if music else (_talk if speech else _noise)(sounds, seconds)
        pieces.append(at_level(sound, sounds.rng.uniform(-3, 3)))
        holds.append(np.tile([music, speech], (len(sound), 1)))
    return Programme(_STATION(np.concatenate(pieces), sounds.rng), np.concatenate(holds))


def _music(sounds: Sounds, seconds: float, sung: float) -> Samples:
    music = sounds.music(seconds)
    return effects.mixed(music, singing(sounds, seconds), sounds.rng.uniform(-6, 7)) if sounds.chance(sung) else music


def _talk(sounds: Sounds, seconds: float) -> Samples:
    """In a studio, or in a room with its noise, and perhaps with somebody talking across it."""
    voice, rng = fitted(sounds.voices(seconds)[0], count(seconds)), sounds.rng
    if sounds.chance(0.1):
        voice = effects.mixed(voice, fitted(sounds.voices(seconds)[0], len(voice)), rng.uniform(-15, -3))
    if sounds.chance(0.2):
        voice = effects.mixed(voice, effects.reverberate(voice, rng), rng.uniform(-15, 3))
    return effects.mixed(voice, _noise(sounds, seconds), rng.uniform(-45, -12)) if sounds.chance(0.45) else voice


def _noise(sounds: Sounds, seconds: float) -> Samples:
    """Hiss, rumble, wind, applause or a crowd, perhaps with the hum of the mains."""
    rng, length = sounds.rng, count(seconds)
    if sounds.chance(0.15):
        return at_level(np.sum([fitted(sounds.voices(seconds)[0], length) for _ in range(10)], axis=0))
    if sounds.chance(0.3):
        return applause(rng, seconds)
    noise = lfilter([1], [1, -rng.uniform(-0.3, 0.99)], rng.standard_normal(length)).astype(np.float32)
    if sounds.chance(0.4):
        noise *= np.exp(_wandering(rng, length, 2, 0.7))
    if sounds.chance(0.2):
        period = round(RATE_HZ / rng.choice([50, 60]))
        buzz = np.resize(lfilter([1], [1, -0.97], rng.standard_normal(period)).astype(np.float32), length)
        noise = effects.mixed(noise, buzz, rng.uniform(-15, 5))
    return at_level(noise)


def applause(rng: np.random.Generator, seconds: float) -> Samples:
    """From a few pairs of hands to a hall, swelling and ebbing."""
    length, claps_a_second = count(seconds), np.exp(rng.uniform(np.log(15), np.log(1500)))
    claps = (rng.random(length) < claps_a_second / RATE_HZ) * rng.exponential(1, length) ** 2
    power = lfilter([1], [1, -np.exp(-1 / count(rng.uniform(0.003, 0.02)))], claps)
    turn = 2 * np.pi * rng.uniform(800, 2200) / RATE_HZ
    sound = lfilter([1, -1], [1, -1.4 * np.cos(turn), 0.49], np.sqrt(power) * rng.standard_normal(length))
    return at_level(effects.reverberate(sound.astype(np.float32) * np.exp(_wandering(rng, length, 2, 0.35)), rng))


def _wandering(rng: np.random.Generator, length: int, step_s: float, spread: float) -> Samples:
    """Straight lines between random values."""
    values = rng.normal(0, spread, length // count(step_s) + 2)
    return np.interp(np.linspace(0, len(values) - 1, length), np.arange(len(values)), values).astype(np.float32)


def singing(sounds: Sounds, seconds: float) -> Samples:
    """A vocoder: the vowels and consonants of slowed speech, on a melody with scoops, drift and vibrato."""
    rng, length, slowed = sounds.rng, count(seconds), sounds.rng.uniform(1.2, 3)
    notes = rng.choice([1, 1, 2, 2, 3, 5], int(seconds * 8) + 1) * count(rng.uniform(0.14, 0.3))
    degrees = np.abs(np.cumsum(rng.integers(-2, 3, len(notes))) % 14 - 7)
    semitones = uniform_filter1d(np.repeat(_SCALE[degrees], notes)[:length] * 1.0, count(rng.uniform(0.03, 0.14)))
    semitones += rng.uniform(0, 0.5) * np.sin(2 * np.pi * rng.uniform(4.5, 6.5) / RATE_HZ * np.arange(length))
    semitones += _wandering(rng, length, 0.12, rng.uniform(0.05, 0.3))
    cycles = np.cumsum(rng.uniform(100, 300) * 2 ** (semitones / 12) / RATE_HZ)
    harmonics = 2 * np.floor(0.45 / np.gradient(cycles)) + 1
    pulses = np.sin(np.pi * harmonics * cycles) / (np.sin(np.pi * cycles) + 1e-12) - 1
    source = stft(
        (pulses / pulses.std() + 0.1 * rng.standard_normal(length)).astype(np.float32), nperseg=_VOWEL_SAMPLES
    )[2]
    spoken = np.abs(stft(sounds.voices(seconds / slowed + 0.1)[0], nperseg=_VOWEL_SAMPLES)[2])
    vowels = uniform_filter1d(spoken, 7, axis=0)[:, (np.arange(source.shape[1]) / slowed).astype(int)]
    voice = fitted(istft(source * vowels / (vowels.sum(axis=0) + 1e-4) ** 0.4)[1].astype(np.float32), length)
    return at_level(effects.reverberate(voice, rng) if sounds.chance(0.6) else voice)
