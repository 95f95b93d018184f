"""Air with a known truth, made of the test catalogue's references."""

from dataclasses import dataclass

import numpy as np

from monitor.base.samples import RATE_HZ
from tests.support.encoding import live_mp3


@dataclass(frozen=True)
class Airing:
    reference: str
    start_s: float
    end_s: float


class Programme:
    """Each item is a reference's id, a number of seconds of hiss, or an array of samples."""

    def __init__(self, catalogue, *items):
        parts, self.airings, self.duration_s = [], [], 0
        for number, item in enumerate(items):
            if isinstance(item, str):
                parts.append(catalogue.audio[item])
                self.airings.append(Airing(item, self.duration_s, self.duration_s + len(parts[-1]) / RATE_HZ))
            else:
                parts.append(item if isinstance(item, np.ndarray) else _hiss(number, item))
            self.duration_s += len(parts[-1]) / RATE_HZ
        self.mp3 = live_mp3(np.concatenate(parts), to_hz=22050, bit_rate=64000)

    def on(self, station, path, **options):
        return station.mount(path, self.mp3, self.duration_s, **options)


def _hiss(seed, seconds):
    return np.random.default_rng(seed).standard_normal(round(seconds * RATE_HZ), np.float32) / 30


def silence(seconds):
    return np.zeros(round(seconds * RATE_HZ), np.float32)
