"""Sixteen comparisons among the weighted energies of 15 bands on four scales, chosen by conditional entropy."""

import numpy as np

from monitor.recognition.fingerprint.bands import triangular_filters
from monitor.recognition.fingerprint.method import Model
from monitor.recognition.fingerprint.model_file import table
from monitor.recognition.fingerprint.ordinal import WORD_BITS, OrdinalMethod

BANDS_BY_SCALE = (8, 4, 2, 1)
MULTISCALE_FILTERS = np.concatenate([triangular_filters(count) for count in BANDS_BY_SCALE])


class CeEdf(OrdinalMethod):
    name = "ce-edf"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        bands = len(MULTISCALE_FILTERS)
        self.filters = MULTISCALE_FILTERS * table(model, "band_weights", np.float32, (bands,))[:, None]
        self.relations = table(model, "relations", np.int64, (WORD_BITS, 2))
        if self.relations.min() < 0 or self.relations.max() >= bands or self.filters.min() < 0:
            raise ValueError("it names a band that does not exist, or gives one a negative weight")
