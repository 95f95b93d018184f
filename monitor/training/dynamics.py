"""Levels, and what a station's processor does to them."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt

from monitor.base.samples import RATE_HZ, Samples
from monitor.kernels.jit import kernel

PROGRAMME_LEVEL_DB = -23.0
_GAIN_STEP_SAMPLES = 8  # Under the fastest attack, and it saves most of the powers.


def level_db(samples: Samples) -> float:
    return float(10 * np.log10(np.mean(np.square(samples), dtype=np.float64) + 1e-20))


def at_level(samples: Samples, relative_db: float = 0.0) -> Samples:
    """Scale to a mean level, given relative to a programme's."""
    return samples * np.float32(10 ** ((PROGRAMME_LEVEL_DB + relative_db - level_db(samples)) / 20))


def compressed(samples: Samples, threshold_db: float, ratio: float, attack_s: float, release_s: float) -> Samples:
    """Let the level rise by only one decibel in `ratio` above the threshold."""
    attack, release = (1 - np.exp(-1 / (RATE_HZ * seconds)) for seconds in (attack_s, release_s))
    return _compress(samples, 10 ** (threshold_db / 10), (1 / ratio - 1) / 2, attack, release)


@kernel
def _compress(samples: Samples, threshold: float, exponent: float, attack: float, release: float) -> Samples:
    result = np.empty_like(samples)
    power, gain = threshold, 1.0
    for i in range(len(samples)):
        change = samples[i] * samples[i] - power
        power += change * (attack if change > 0 else release)
        if i % _GAIN_STEP_SAMPLES == 0:
            gain = (power / threshold) ** exponent if power > threshold else 1.0
        result[i] = samples[i] * gain
    return result


def compress(samples: Samples, rng: np.random.Generator) -> Samples:
    threshold_db, ratio = level_db(samples) - rng.uniform(3, 25), rng.uniform(2, 10)
    return compressed(samples, threshold_db, ratio, rng.uniform(0.002, 0.03), rng.uniform(0.04, 0.4))


def compress_bands(samples: Samples, rng: np.random.Generator) -> Samples:
    """Split into three to five bands at Linkwitz-Riley crossovers, and drive each towards much the same level."""
    count = rng.integers(2, 5)
    crossovers_hz = np.geomspace(rng.uniform(120, 400), rng.uniform(2000, 4200), count)
    bands = []
    rest = samples
    for hz in crossovers_hz:
        low, high = (np.tile(butter(2, hz, kind, fs=RATE_HZ, output="sos"), (2, 1)) for kind in ("low", "high"))
        bands.append(sosfilt(low, rest).astype(np.float32))
        rest = sosfilt(high, rest).astype(np.float32)
    threshold_db, ratio = level_db(samples) - rng.uniform(8, 30), rng.uniform(2.5, 10)
    timing_s = rng.uniform(0.002, 0.02), rng.uniform(0.05, 0.3)
    parts = [compressed(band, threshold_db + rng.uniform(-3, 3), ratio, *timing_s) for band in (*bands, rest)]
    joined: Samples = np.sum(parts, axis=0)
    return joined


def clip(samples: Samples, rng: np.random.Generator) -> Samples:
    """Hard or soft, from 3 to 12 dB above the mean level."""
    driven = samples / np.float32(10 ** ((level_db(samples) + rng.uniform(3, 12)) / 20))
    return np.tanh(driven) if rng.random() < 0.5 else driven.clip(-1, 1)


def limit(samples: Samples, rng: np.random.Generator) -> Samples:
    """Drive it into a peak limiter, as the last stage of a loud station does."""
    return compressed(samples, level_db(samples) + rng.uniform(-8, 4), 50, 0.0005, rng.uniform(0.02, 0.1))


def gate(samples: Samples, rng: np.random.Generator) -> Samples:
    """Make digital silence of the pauses, as in a voice-over that was cleaned."""
    threshold = 10 ** ((level_db(samples) - rng.uniform(10, 28)) / 10)
    is_open = uniform_filter1d(np.square(samples), round(rng.uniform(0.02, 0.1) * RATE_HZ)) > threshold
    gated: Samples = samples * uniform_filter1d(is_open.astype(np.float32), 48).round(4)
    return gated
