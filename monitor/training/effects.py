"""Filters, echoes and noise, each with settings drawn at random. None moves the audio in time."""

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.signal import ShortTimeFFT, butter, firwin2, get_window, iirpeak, lfilter, oaconvolve, sosfilt

from monitor.base.samples import RATE_HZ, Samples
from monitor.training.dynamics import level_db

_OCTAVES_HZ = 31.25 * 2.0 ** np.arange(8)
_EQUALISER_TAPS = 511


def _with_octave_gains(samples: Samples, gains_db: NDArray[np.float64]) -> Samples:
    gains = 10 ** (np.pad(gains_db, 1, "edge") / 20)
    taps = firwin2(_EQUALISER_TAPS, [0, *_OCTAVES_HZ, RATE_HZ / 2], gains, fs=RATE_HZ)
    filtered: Samples = oaconvolve(samples, taps.astype(np.float32), "same")
    return filtered


def equalise_octaves(samples: Samples, rng: np.random.Generator) -> Samples:
    """Raise and lower the octaves in turn, by 3 to 6 dB each."""
    signs = (-1.0) ** (np.arange(len(_OCTAVES_HZ)) + rng.integers(2))
    return _with_octave_gains(samples, signs * rng.uniform(3, 6, len(signs)))


def equalise(samples: Samples, rng: np.random.Generator) -> Samples:
    """A tilt of up to 3 dB an octave, with bumps of up to 8 dB."""
    tilt_db = rng.uniform(-3, 3) * np.arange(len(_OCTAVES_HZ))
    return _with_octave_gains(samples, tilt_db + rng.uniform(0, 8) * rng.uniform(-1, 1, len(tilt_db)))


def _band_passed(samples: Samples, low_hz: float, high_hz: float, order: int) -> Samples:
    filtered: Samples = sosfilt(butter(order, [low_hz, high_hz], "band", fs=RATE_HZ, output="sos"), samples)
    return filtered.astype(np.float32)


def band_pass(samples: Samples, rng: np.random.Generator) -> Samples:
    """About a telephone's band."""
    return _band_passed(samples, rng.uniform(300, 500), rng.uniform(3000, 4000), 2)


def limit_band(samples: Samples, rng: np.random.Generator) -> Samples:
    """Anything from a small loudspeaker to a narrow radio link."""
    return _band_passed(samples, rng.uniform(60, 700), rng.uniform(2200, 5200), int(rng.integers(2, 7)))


def high_pass(samples: Samples, rng: np.random.Generator) -> Samples:
    """A line that carries no bass at all."""
    return _band_passed(samples, rng.uniform(250, 600), rng.uniform(3000, 5000), 4)


def change_rate(samples: Samples, rng: np.random.Generator) -> Samples:
    """To a lower sample rate and back, through a cheap resampler."""
    rate_hz = rng.choice([8000, 9600])
    lower = soxr.resample(np.pad(samples, (0, 16)), RATE_HZ, rate_hz, "LQ")
    restored: Samples = soxr.resample(lower, rate_hz, RATE_HZ, "LQ")
    return restored[: len(samples)]


def echo(samples: Samples, rng: np.random.Generator) -> Samples:
    """One reflection, 30 to 250 ms late."""
    late = np.pad(samples, (round(rng.uniform(0.03, 0.25) * RATE_HZ), 0))[: len(samples)]
    return samples + np.float32(rng.uniform(0.3, 0.7)) * late


def reverberate(samples: Samples, rng: np.random.Generator) -> Samples:
    """A tail of 0.15 to 1 s, from 12 dB weaker to 4 dB stronger than the direct sound."""
    length = round(rng.uniform(0.15, 1) * RATE_HZ)
    response = lfilter([1], [1, -rng.uniform(0, 0.6)], rng.standard_normal(length)) * np.logspace(0, -3, length)
    response *= 10 ** (rng.uniform(-12, 4) / 20) / np.linalg.norm(response)
    response[0] = 1
    heard: Samples = oaconvolve(samples, response.astype(np.float32))
    return heard[: len(samples)]


def mixed(samples: Samples, other: Samples, relative_db: float) -> Samples:
    """Add another sound, at a mean level relative to the first."""
    return samples + other * np.float32(10 ** ((level_db(samples) + relative_db - level_db(other)) / 20))


def add_noise(samples: Samples, rng: np.random.Generator) -> Samples:
    """From hiss to rumble, 0 to 35 dB below the sound."""
    noise = lfilter([1], [1, -rng.uniform(-0.3, 0.98)], rng.standard_normal(len(samples)))
    return mixed(samples, noise.astype(np.float32), -rng.uniform(0, 35))


def rotate_phase(samples: Samples, rng: np.random.Generator) -> Samples:
    """A chain of all-pass filters, as FM processors use to make peaks symmetric."""
    tangent = np.tan(np.pi * rng.uniform(120, 400) / RATE_HZ)
    pole = (tangent - 1) / (tangent + 1)
    rotated: Samples = sosfilt([[pole, 1, 0, 1, pole, 0]] * rng.integers(2, 7), samples)
    return rotated.astype(np.float32)


def across_a_room(samples: Samples, rng: np.random.Generator) -> Samples:
    """A small loudspeaker that distorts, in a room whose reverberation is up to 13 dB above the direct sound."""
    thin = _band_passed(samples, rng.uniform(100, 500), rng.uniform(3000, 5200), 2)
    played = np.tanh(thin * np.float32(rng.uniform(0.1, 0.8) / 10 ** (level_db(thin) / 20)))
    length = round(rng.uniform(0.25, 1.1) * RATE_HZ)
    response = rng.standard_normal(length) * np.logspace(0, -3, length)
    response *= 10 ** (rng.uniform(-2, 13) / 20) / np.linalg.norm(response)
    response[0] = 1
    response[rng.integers(8, 300, 4)] += rng.uniform(-0.8, 0.8, 4) * rng.random()  # Off the table and the walls.
    heard: Samples = oaconvolve(played, response.astype(np.float32))
    return heard[: len(samples)]


def tiny_loudspeaker(samples: Samples, rng: np.random.Generator) -> Samples:
    """That of a phone or a laptop: no bass, little of the middle, and a few resonances."""
    thin = _band_passed(samples, rng.uniform(300, 1500), rng.uniform(3500, 5200), int(rng.integers(1, 4)))
    for _ in range(rng.integers(4)):
        ringing = lfilter(*iirpeak(rng.uniform(700, 3200), rng.uniform(2, 10), fs=RATE_HZ), thin)
        thin = thin + ringing.astype(np.float32) * np.float32(rng.uniform(0, 5))
    return thin


def muffle(samples: Samples, rng: np.random.Generator) -> Samples:
    """As distant sound is, which loses up to 6 dB an octave."""
    muffled: Samples = lfilter([1], [1, -rng.uniform(0, 0.9)], samples)
    return muffled.astype(np.float32)


def scramble_phases(samples: Samples, rng: np.random.Generator) -> Samples:
    """The same notes with another waveform, as another performance of them has."""
    transform = ShortTimeFFT(get_window("hann", length := int(rng.choice([256, 512, 1024]))), length // 2, RATE_HZ)
    spectra = transform.stft(samples)
    scrambled: Samples = transform.istft(spectra * np.exp(2j * np.pi * rng.random(spectra.shape)), k1=len(samples))
    return scrambled.astype(np.float32)
