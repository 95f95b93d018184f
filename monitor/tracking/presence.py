"""Whether all of a spot's sound is on the air, or only its music bed under another voice.

A voice is louder than its bed. So where only the bed is shared, the waveform correlates in the spot's quiet moments
and fails in its loud ones. Noise, a poor codec or a presenter's voice does the opposite, or harms both alike.
"""

from enum import Enum

import numpy as np
from numpy.typing import NDArray

from monitor.jit import kernel

_AUDIBLE_DB = 40
_LEAST_HOPS = 28  # 1.3 s
_WINDOW_HOPS = 54  # 2.5 s


class Presence(Enum):
    UNDECIDED = "undecided"
    WHOLE = "whole"
    FOREIGN = "foreign"


def audible(levels_db: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return levels_db > max(int(levels_db.max(initial=0)) - _AUDIBLE_DB, 0)


@kernel
def contrast(correlations: NDArray[np.float32], levels_db: NDArray[np.uint8]) -> tuple[float, float]:
    """The mean correlation in the hops that are louder than the mean level, and in the others, weighted by how far."""
    mean = levels_db.sum() / len(levels_db)
    loud = quiet = weight = 0.0
    for hop in range(len(levels_db)):
        above = levels_db[hop] - mean
        loud += max(above, 0.0) * correlations[hop]
        quiet += max(-above, 0.0) * correlations[hop]
        weight += max(above, 0.0)
    return (loud / weight, quiet / weight) if weight else (correlations.mean(), correlations.mean())


def presence(correlations: NDArray[np.float32], levels_db: NDArray[np.uint8], whole_hops: int) -> Presence:
    """Judge the audible hops that were measured, out of the spot's `whole_hops`."""
    if len(correlations) < min(_LEAST_HOPS, 0.6 * whole_hops) or not len(correlations):
        return Presence.UNDECIDED
    loud, quiet = contrast(correlations, levels_db)
    if loud < 0.75 * quiet:
        return Presence.FOREIGN
    return Presence.WHOLE
