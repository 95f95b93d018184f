"""Choosing filters one at a time, with Discrete or Real AdaBoost (tables 1 and 2 of the Real AdaBoost paper)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from monitor.recognition.fingerprint.boosted import FILTERS, LEVELS
from monitor.recognition.fingerprint.centroids import IMAGE_BANDS, IMAGE_WINDOWS, filter_images, quantise
from monitor.training.quantisers import QuantiserSearch
from monitor.training.snippets import Pairs, Snippets
from monitor.training.viola_jones import candidate_masks

LevelTable = NDArray[np.float64]
_TINY = 1e-12

# Equation 8 is printed with β = 1. But the loss is least at half the log-odds (section 6), and at less still once the
# weight has moved to the pairs that the first filters got wrong.
SCALES = (1, 0.5, 0.35, 0.25, 0.15, 0.08)


@dataclass(frozen=True, slots=True)
class Code:
    """The paper's φ: filters with their quantisers."""

    masks: NDArray[np.float32]
    thresholds: NDArray[np.float32]

    def levels(self, snippets: Snippets) -> NDArray[np.uint8]:
        """Shape (snippets, frames, filters)."""
        count, windows, _ = snippets.shape
        rows = np.pad(snippets.reshape(-1, IMAGE_BANDS), [(0, IMAGE_WINDOWS - 1), (0, 0)])
        outputs = filter_images(rows, self.masks, 1).reshape(count, windows, -1)
        return quantise(outputs[:, : windows - IMAGE_WINDOWS + 1], self.thresholds)


class Rule(Protocol):
    """What tells the two boosters apart. Tables of shape (2, 4, 4) are by match, original's level and copy's level."""

    costs: LevelTable
    multiply: bool

    def confidences(self, weights: LevelTable) -> LevelTable:
        """The weak classifier's output for each pair of levels, given the weight that falls on each."""


class Discrete:
    """Symmetric pairwise boosting: a filter says "match" when its two levels are equal."""

    multiply = False

    def __init__(self) -> None:
        self.costs = np.array([[np.eye(LEVELS), 1 - np.eye(LEVELS)]])

    def confidences(self, weights: LevelTable) -> LevelTable:
        error = np.clip((weights * self.costs).sum(), _TINY, 1 - _TINY)
        alpha = float(np.log((1 - error) / error) / 2)
        return alpha * (2 * np.eye(LEVELS) - 1)


class Real:
    """A filter says `τ + β ln W(g | f)`, with the τ and the β among `scales` that give the least exponential loss.

    At the best τ, that loss is twice the root of the product of the two costs.
    """

    multiply = True

    def __init__(self, log_channel: LevelTable, scales: Sequence[float] = SCALES) -> None:
        self._shapes = np.multiply.outer(scales, log_channel)
        self.costs = np.exp(np.stack([self._shapes, -self._shapes], axis=1))

    def confidences(self, weights: LevelTable) -> LevelTable:
        of_others, of_matching = (weights * self.costs).sum(axis=(2, 3)).T
        best = np.argmin(of_others * of_matching)
        confidences: LevelTable = self._shapes[best] + np.log(of_matching[best] / of_others[best]) / 2
        return confidences


def reweighted(
    weights: NDArray[np.float64], cells: tuple[NDArray[np.uint8], ...], rule: Rule
) -> tuple[NDArray[np.float64], float]:
    """The pairs' next weights, and the factor by which the loss fell. `cells` are each pair's match and two levels."""
    by_cell = np.zeros((2, LEVELS, LEVELS))
    np.add.at(by_cell, cells, weights)
    confidences = rule.confidences(by_cell)
    updated = weights * np.exp([confidences, -confidences])[cells]
    return updated / updated.sum(), float(updated.sum())


class Booster:
    """Boosts on the first frame of each pair of snippets."""

    def __init__(self, pairs: Pairs) -> None:
        originals, copies = pairs.originals[:, :IMAGE_WINDOWS], pairs.copies[:, :IMAGE_WINDOWS]
        self._originals = np.concatenate([originals, originals[pairs.others[0]]])
        self._copies = np.concatenate([copies, copies[pairs.others[1]]])
        self._matching = np.arange(len(self._originals)) < len(originals)
        self._search = QuantiserSearch(candidate_masks(), self._originals, self._copies, self._matching)

    def boost(self, rule: Rule, on_filter: Callable[[], None] = lambda: None) -> tuple[Code, float]:
        """The code, and the exponential loss of its classifier on the pairs."""
        weights = np.full(len(self._matching), 1 / len(self._matching))
        chosen, loss = [], 1.0
        for _ in range(FILTERS):
            best = self._search.best(weights, rule.costs, rule.multiply)
            single = Code(best.mask[None], best.thresholds[None])
            levels = [single.levels(images).ravel() for images in (self._originals, self._copies)]
            weights, factor = reweighted(weights, (self._matching.astype(np.uint8), *levels), rule)
            chosen.append(best)
            loss *= factor
            on_filter()
        return Code(np.array([q.mask for q in chosen]), np.array([q.thresholds for q in chosen])), loss
