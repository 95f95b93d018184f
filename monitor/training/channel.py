"""How degradation changes a fingerprint's levels, and the metrics that follow (section 4 of the Real AdaBoost paper).

Levels have the shape (snippets, frames, filters). `f` is the original's and `g` the copy's, as in the paper.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.recognition.fingerprint.boosted import LEVELS

Levels = NDArray[np.uint8]
Table = NDArray[np.float64]

_UNSEEN = 0.5  # Added to every count, so that nothing is impossible.


def _log_conditional(counts: Table) -> Table:
    """The logarithm of the last axis's distribution, given the others."""
    logs: Table = np.log((counts + _UNSEEN) / (counts + _UNSEEN).sum(axis=-1, keepdims=True))
    return logs


@dataclass(frozen=True, slots=True)
class Channel:
    """Counts over matching pairs. The first axis is the filter, or has one row that serves all filters."""

    singles: Table
    """By filter, `f`, `g`."""
    steps: Table
    """By filter, `f` before, `f` now, `g` before, `g` now."""

    @classmethod
    def estimate(cls, f: Levels, g: Levels) -> Self:
        filters = np.arange(f.shape[2])
        singles, steps = np.zeros((len(filters), *[LEVELS] * 2)), np.zeros((len(filters), *[LEVELS] * 4))
        np.add.at(singles, (filters, f, g), 1)
        np.add.at(steps, (filters, f[:, :-1], f[:, 1:], g[:, :-1], g[:, 1:]), 1)
        return cls(singles, steps)

    def pooled(self) -> Self:
        """One law for all filters, as in the paper."""
        return type(self)(self.singles.sum(axis=0, keepdims=True), self.steps.sum(axis=0, keepdims=True))

    def order0(self, ratio: bool = False) -> "Metric":
        """ln W(g | f) for each frame. With `ratio`, less the log-probability of `g` whatever the original."""
        log_w = _log_conditional(self.singles)
        if ratio:
            log_w -= _log_conditional(self.singles.sum(axis=1, keepdims=True))
        return Metric.memoryless(log_w)

    def markov(self, ratio: bool = False) -> "Metric":
        """Equation 1, negated: ln W for the first frame, and ln V(g | g before, f, f before) for each later one."""
        log_v = _log_conditional(self.steps)
        if ratio:
            log_v -= _log_conditional(self.steps.sum(axis=(1, 2), keepdims=True))
        return Metric(self.order0(ratio).first, log_v)


@dataclass(frozen=True, slots=True)
class Metric:
    """A score that is higher for a likelier copy. Its tables are laid out as a `Channel`'s counts."""

    first: Table
    later: Table

    @classmethod
    def memoryless(cls, scores: Table) -> Self:
        return cls(scores, np.broadcast_to(scores[:, None, :, None, :], (len(scores), *[LEVELS] * 4)))

    @classmethod
    def hamming(cls) -> Self:
        """The fixed metric of equation 2."""
        return cls.memoryless(2 * np.eye(LEVELS)[None] - 1)

    def score(self, f: Levels, g: Levels) -> NDArray[np.float64]:
        """One number for each pair of snippets."""
        row = np.arange(f.shape[2]) % len(self.first)
        total: NDArray[np.float64] = self.first[row, f[:, 0], g[:, 0]].sum(axis=1)
        for now in range(1, f.shape[1]):
            total += self.later[row, f[:, now - 1], f[:, now], g[:, now - 1], g[:, now]].sum(axis=1)
        return total
