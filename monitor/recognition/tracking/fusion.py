"""Joining the scores of several methods along one alignment."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.recognition.search.scoring import best_span

_SAY_SHARE = 0.3  # Of the strongest method's result, for another to count.


def fused_gains(gains_by_method: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
    """Join the methods' scores along one alignment, as section V of the copy-detection paper joins their results.

    The scores of methods that agree add up, so two weak results can make a strong one. A method that hears little
    or nothing is left out, so it cannot veto another's strong result.
    """
    if len(gains_by_method) == 1:
        return gains_by_method[0]
    results = [best_span(gains)[0] for gains in gains_by_method]
    agreeing = [
        gains for gains, result in zip(gains_by_method, results, strict=True) if result >= _SAY_SHARE * max(results)
    ]
    fused: NDArray[np.float32] = np.sum(agreeing, axis=0)
    return fused
