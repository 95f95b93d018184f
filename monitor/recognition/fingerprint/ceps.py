"""The cepstrum-like feature: neighbouring groups of 8, 4, 2 and 1 of `edf`'s first 16 bands."""

import numpy as np

from monitor.recognition.fingerprint.edf import Edf
from monitor.recognition.fingerprint.ordinal import OrdinalMethod

# For each bit, the first band and the size of the lower group. The upper group follows it.
_GROUPS = [(first, size) for size in (8, 4, 2) for first in range(0, 16 - size, size)]
_GROUPS += [(first, 1) for first in (0, 3, 6, 9, 12)]


class Ceps(OrdinalMethod):
    name = "ceps"
    filters = np.array(
        [Edf.filters[start : start + size].sum(axis=0) for first, size in _GROUPS for start in (first, first + size)]
    )
    relations = np.arange(len(filters)).reshape(-1, 2)
