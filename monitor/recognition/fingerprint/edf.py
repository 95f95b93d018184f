"""The energy difference feature: each of 16 bands against the next (equation 2 of the copy-detection paper)."""

import numpy as np

from monitor.recognition.fingerprint.bands import triangular_filters
from monitor.recognition.fingerprint.ordinal import WORD_BITS, OrdinalMethod


class Edf(OrdinalMethod):
    name = "edf"
    filters = triangular_filters(WORD_BITS + 1)
    relations = np.array([(band, band + 1) for band in range(WORD_BITS)])
