"""The trained model: for a step of air, the odds that it holds music, and those that it holds speech."""

from functools import lru_cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from monitor.content.features import FEATURES
from monitor.recognition.fingerprint.method import Model
from monitor.recognition.fingerprint.model_file import ModelFile, table
from store.errors import AirtallyError

METHOD = "content"
"""What its file gives as its method."""


class ContentModel:
    """One layer of rectified units."""

    def __init__(self, tables: Model) -> None:
        try:
            units = len(tables["biases"])
            self._weights = table(tables, "weights", np.float32, (FEATURES, units))
            self._biases = table(tables, "biases", np.float32, (units,))
            self._outputs = table(tables, "outputs", np.float32, (units, 2))
            self._constants = table(tables, "constants", np.float32, (2,))
        except (KeyError, TypeError, ValueError) as error:
            raise AirtallyError("not a model from this release's `airtally train content`") from error

    def log_odds(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """Shape (steps, 2): of music, and of speech."""
        odds: NDArray[np.float32] = np.maximum(features @ self._weights + self._biases, 0) @ self._outputs
        return odds + self._constants


@lru_cache(maxsize=2)
def content_model(file: bytes | None = None) -> ContentModel:
    """The model in a file with this content, or else the one that this release ships."""
    return ContentModel(ModelFile.from_bytes(file or files(__package__).joinpath("content.npz").read_bytes()).tables)
