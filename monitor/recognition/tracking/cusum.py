"""How far the evidence carries a play, in one direction of time."""

import math
from collections.abc import Iterable
from typing import NamedTuple

_TOLL_SHARE = 0.6
_ADAPTING = 0.4


class Advance(NamedTuple):
    """The play passed over `skipped` steps just beyond its edge, and then extended through each of `steps`."""

    skipped: int
    steps: list[int]


class EdgeCusum:
    """Takes one step's gain after another.

    The play extends when the gains since its edge add up to more than nothing, or when a fresh run of gains adds up
    to `regained`, however deep the trough before it. While the usual gain is above `strong`, each step pays a toll, so
    that a chance likeness in the next item does not stretch a play that is heard well.
    """

    def __init__(self, regained: float, strong: float = math.inf) -> None:
        self._regained, self._strong = regained, strong
        self._since_edge = self._run = self._usual = self._toll = 0.0
        self._steps = self._run_steps = 0
        self.evidence = 0.0

    def take(self, gains: Iterable[float], first: int = 0, patience: float = math.inf) -> list[Advance]:
        """Take the steps numbered from `first`. It gives up after `patience` steps that extend nothing."""
        advances: list[Advance] = []
        since_edge, run, usual, toll = self._since_edge, self._run, self._usual, self._toll
        steps, run_steps = self._steps, self._run_steps
        for step, gain in enumerate(gains, first):
            steps += 1
            since_edge += gain - toll
            run += gain - toll
            run, run_steps = (run, run_steps + 1) if run > 0 else (0.0, 0)
            gained = run - self._regained if run - self._regained > since_edge else since_edge
            if gained <= 0:
                if steps > patience:
                    break
                continue
            if steps > run_steps or not advances:
                advances.append(Advance(steps - run_steps, []))
            advances[-1].steps.append(step)
            self.evidence += gained + toll * run_steps
            usual += (1 - (1 - _ADAPTING) ** steps) * (since_edge / steps + toll - usual)
            toll = _TOLL_SHARE * (usual - self._strong) if usual > self._strong else 0.0
            since_edge, run, steps, run_steps = 0.0, 0.0, 0, 0
        self._since_edge, self._run, self._usual, self._toll = since_edge, run, usual, toll
        self._steps, self._run_steps = steps, run_steps
        return advances
