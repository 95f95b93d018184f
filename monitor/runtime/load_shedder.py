"""How many streams a worker can carry.

A worker that falls far behind spends its time decoding audio which it then has to drop, and hears nothing of any
stream. It does better to let some streams go, and hear the others whole.
"""

from dataclasses import dataclass

_BUSY_SHARE = 0.5
_KEEPING_UP = 0.8  # A smaller shortfall is met by each stream's `max_lag_s`.
_SAFETY = 0.9
_CALM_LAG_S = 2.0
_CALM_LOAD = 0.8
_STEP_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class LoadSample:
    """How a worker did over some seconds."""

    running: int
    """How many streams it was listening to."""
    heard_share: float
    """Audio recognised, over audio that the streams which were not down should have brought."""
    late_share: float
    """The share of the time for which a timer was overdue."""
    lag_s: float
    """The median of its streams' lags."""
    load: float


class LoadShedder:
    def __init__(self) -> None:
        self._was_behind = False

    def allowed(self, sample: LoadSample) -> int:
        """How many streams to run from now on. One bad sample may be a pause, or many connections at once."""
        behind = sample.late_share > _BUSY_SHARE and sample.heard_share < _KEEPING_UP
        again, self._was_behind = behind and self._was_behind, behind
        if again:
            return max(1, int(sample.running * max(0.5, sample.heard_share * _SAFETY)))
        if not behind and sample.lag_s < _CALM_LAG_S and sample.load < _CALM_LOAD:
            return sample.running + max(1, int(sample.running * _STEP_SHARE))
        return sample.running
