"""The one maker of degraded copies. A copy is as long as its original, and aligned with it sample for sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.base.samples import Samples
from monitor.training import dynamics, effects
from monitor.training.codecs import LossyCodec
from monitor.training.dynamics import at_level

Degradation = Callable[[Samples, np.random.Generator], Samples]
"""The same samples and the same state of the generator give the same copy."""

WMA = LossyCodec("wmav2", 44100, 64)

PAPER_DISTORTIONS: dict[str, Degradation] = {
    "equalisation": effects.equalise_octaves,
    "wma": lambda samples, _: WMA(samples),
    "sample rate": effects.change_rate,
    "band-pass": effects.band_pass,
    "echo": effects.echo,
}

# With how often each is drawn: the costly ones less often. At a low sample rate, few bits do the same harm sooner.
BROADCAST_CODECS = {
    LossyCodec("libmp3lame", 11025, 16): 4,
    LossyCodec("libmp3lame", 11025, 24): 2,
    LossyCodec("libmp3lame", 8000, 8): 1,
    LossyCodec("libmp3lame", 22050, 32): 1,
    LossyCodec("aac", 11025, 16): 2,
    LossyCodec("aac", 11025, 28): 1,
    LossyCodec("libopus", 12000, 10): 1,
    LossyCodec("libopus", 12000, 20): 2,
    LossyCodec("mp2", 16000, 24): 1,
    LossyCodec("mp2", 16000, 40): 1,
    LossyCodec("wmav2", 22050, 24): 2,
    LossyCodec("pcm_mulaw", 8000, 64): 1,
}


def chained(steps: Sequence[Degradation], samples: Samples, rng: np.random.Generator) -> Samples:
    """Each step gets its input at a programme's level, and so does the caller."""
    for step in steps:
        samples = step(at_level(samples), rng)
    return at_level(samples)


def as_in_the_paper(samples: Samples, rng: np.random.Generator) -> Samples:
    """One of the Real AdaBoost paper's five distortions, or as often two different ones."""
    distortions = list(PAPER_DISTORTIONS.values())
    return chained([distortions[i] for i in rng.permutation(len(distortions))[: rng.integers(1, 3)]], samples, rng)


def encode(samples: Samples, rng: np.random.Generator) -> Samples:
    shares = np.array(list(BROADCAST_CODECS.values()))
    return list(BROADCAST_CODECS)[rng.choice(len(shares), p=shares / shares.sum())](samples)


@dataclass(frozen=True, slots=True)
class Broadcast:
    """A random chain from studio to listener. The numbers are the probabilities of its steps, in their order."""

    talk: Samples | None = None
    """Speech to lay on top. Without it, that step is left out."""
    speech: float = 0.6
    phase_rotation: float = 0.25
    equalisation: float = 0.5
    compression: float = 0.2
    multiband_compression: float = 0.4
    clipping: float = 0.15
    band_limit: float = 0.3
    echo: float = 0.07
    reverberation: float = 0.15
    noise: float = 0.25
    codec: float = 0.35
    polarity: float = 0.5
    speech_db: tuple[float, float] = (-8.0, 20.0)
    """The range of the speech's level, relative to what it covers."""

    def __call__(self, samples: Samples, rng: np.random.Generator) -> Samples:
        steps: list[tuple[float, Degradation]] = [
            (self.speech, self._talk_over),
            (self.phase_rotation, effects.rotate_phase),
            (self.equalisation, effects.equalise),
            (self.compression, dynamics.compress),
            (self.multiband_compression, dynamics.compress_bands),
            (self.clipping, dynamics.clip),
            (self.band_limit, effects.limit_band),
            (self.echo, effects.echo),
            (self.reverberation, effects.reverberate),
            (self.noise, effects.add_noise),
            (self.codec, encode),
            (self.polarity, lambda sound, _: -sound),
        ]
        return chained([step for probability, step in steps if rng.random() < probability], samples, rng)

    def _talk_over(self, samples: Samples, rng: np.random.Generator) -> Samples:
        if self.talk is None:
            return samples
        start = rng.integers(max(1, len(self.talk) - len(samples)))
        voice = np.resize(self.talk[start : start + len(samples)], len(samples))
        return effects.mixed(samples, voice, rng.uniform(*self.speech_db))
