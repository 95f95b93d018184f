"""How well a code and a metric tell matching pairs of snippets from other pairs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.training.boosting import Code
from monitor.training.channel import Metric
from monitor.training.snippets import Pairs


def false_negative_rates(
    pairs: Pairs, code: Code, metrics: Sequence[Metric], false_positive_rates: Sequence[float]
) -> NDArray[np.float64]:
    """Points of each metric's ROC curve. Shape (metrics, rates).

    Between two thresholds the curve is straight, as if ties were settled by lot. That is fair to the fixed metric,
    which has few values.
    """
    f, g = code.levels(pairs.originals), code.levels(pairs.copies)
    other_f, other_g = f[pairs.others[0]], g[pairs.others[1]]
    return np.array([roc(m.score(f, g), m.score(other_f, other_g), false_positive_rates) for m in metrics])


def roc(matching: NDArray[np.float64], others: NDArray[np.float64], rates: Sequence[float]) -> NDArray[np.float64]:
    """The share of the `matching` scores that is lost where each of `rates` of the `others` is let through."""
    levels, counts = np.unique(-others, return_counts=True)
    reached = np.cumsum(counts) / len(others)
    ranked = np.sort(-matching)
    lost_above = 1 - np.searchsorted(ranked, levels, "left") / len(matching)
    lost_at = 1 - np.searchsorted(ranked, levels, "right") / len(matching)
    level = np.minimum(np.searchsorted(reached, rates), len(levels) - 1)
    short = (reached[level] - rates) * len(others) / counts[level]
    lost: NDArray[np.float64] = lost_at[level] + short * (lost_above[level] - lost_at[level])
    return lost
