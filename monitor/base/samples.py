"""The one form in which audio travels between stages."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
"""Mono audio at `RATE_HZ`, with full scale at 1."""

RATE_HZ = 11025

TICK_SAMPLES = 4096
"""The recogniser's step, 0.37 s. Every method's hop divides it."""
