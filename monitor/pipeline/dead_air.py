"""Measuring a stream's level, and noticing dead air."""

import math

import numpy as np

from monitor.base.samples import RATE_HZ, Samples
from monitor.pipeline.messages import SilenceChanged

_WINDOW_SAMPLES = 2048  # 0.19 s: the precision of a silence's edges, and long enough for the lowest hum.
_FLOOR_POWER = 1e-12


class DeadAirDetector:
    """Finds the stretches that stay under `level_db` for `seconds` or longer."""

    def __init__(self, stream: str, level_db: float, seconds: float) -> None:
        self._stream = stream
        self._least_power = 10 ** (level_db / 10)
        self._seconds = seconds
        self._rest: Samples = np.zeros(0, np.float32)
        self._quiet_since: float | None = None
        self._quiet_s = 0.0
        self.silent = False
        self.level_db: float | None = None
        """The level of the latest audio, in decibels against full scale."""

    def feed(self, samples: Samples, at: float) -> list[SilenceChanged]:
        """`at` is the time of the first sample."""
        at -= len(self._rest) / RATE_HZ
        joined = np.concatenate((self._rest, samples))
        whole = len(joined) - len(joined) % _WINDOW_SAMPLES
        self._rest = joined[whole:]
        if not whole:
            return []
        windows = joined[:whole].reshape(-1, _WINDOW_SAMPLES)
        # The level is the variance, since a constant offset from a dead converter is no sound.
        powers = (np.vecdot(windows, windows) / _WINDOW_SAMPLES - (windows.sum(axis=1) / _WINDOW_SAMPLES) ** 2).tolist()
        self.level_db = 10 * math.log10(max(sum(powers) / len(powers), _FLOOR_POWER))
        edges = []
        for number, power in enumerate(powers):
            window_at = at + number * _WINDOW_SAMPLES / RATE_HZ
            if power >= self._least_power:
                edges += self._end(window_at)
                continue
            if self._quiet_since is None:
                self._quiet_since = window_at
            self._quiet_s += _WINDOW_SAMPLES / RATE_HZ
            if not self.silent and self._quiet_s >= self._seconds:
                self.silent = True
                edges.append(SilenceChanged(self._stream, self._quiet_since, True))
        return edges

    def _end(self, at: float) -> list[SilenceChanged]:
        edges = [SilenceChanged(self._stream, at, False)] if self.silent else []
        self.silent, self._quiet_since, self._quiet_s = False, None, 0.0
        return edges
