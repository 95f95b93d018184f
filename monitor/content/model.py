"""The trained model: for a step of air, the odds that it holds music, and those that it holds speech."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.content.features import FEATURES
from monitor.recognition.fingerprint.method import Model
from monitor.recognition.fingerprint.model_file import ModelFile, table
from store.errors import AirtallyError

SHIPPED_FILE = Path(__file__).with_name("content.npz")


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


@cache
def content_model() -> ContentModel:
    return ContentModel(ModelFile.from_bytes(SHIPPED_FILE.read_bytes()).tables)
