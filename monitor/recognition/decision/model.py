"""The fitted decision: from the record of an airing's measures to the chance that it is the reference itself."""

import math
from functools import cache
from typing import Self

import numpy as np

from monitor.recognition.decision.record import FEATURES, Record
from monitor.recognition.fingerprint.method import Model
from monitor.recognition.fingerprint.model_file import DECISION, ModelFile, table
from monitor.recognition.fingerprint.registry import SHIPPED_MODELS
from monitor.recognition.verification.cell_network import CellNetwork
from store.errors import AirtallyError
from store.index.records import Kind


def network_name(kind: Kind, with_peaks: bool) -> str:
    """References that were indexed in format 1 have no peaks, and are judged by networks of their own."""
    return kind if with_peaks else f"{kind}_without_peaks"


class _Network:
    """One layer of rectified units. Its output is calibrated log odds."""

    def __init__(self, tables: Model, name: str) -> None:
        units = len(tables[f"{name}.biases"])
        self._weights = table(tables, f"{name}.weights", np.float32, (units, FEATURES))
        self._biases = table(tables, f"{name}.biases", np.float32, (units,))
        self._outputs = table(tables, f"{name}.outputs", np.float32, (units,))
        self._constant = float(table(tables, f"{name}.constant", np.float32, (1,))[0])

    def log_odds(self, record: Record) -> float:
        return float(np.maximum(self._weights @ record + self._biases, 0) @ self._outputs) + self._constant


class DecisionModel:
    def __init__(self, tables: Model) -> None:
        kinds: tuple[Kind, ...] = ("music", "spot")
        names = [network_name(kind, with_peaks) for kind in kinds for with_peaks in (True, False)]
        self.cell_network = CellNetwork.of(tables)
        self._networks = {name: _Network(tables, name) for name in names}

    @classmethod
    @cache
    def load(cls, content: bytes | None = None) -> Self:
        """From the content of a model file. The default is the one that comes with the release."""
        try:
            return cls(ModelFile.from_bytes(content or (SHIPPED_MODELS / f"{DECISION}.npz").read_bytes()).tables)
        except (KeyError, TypeError, ValueError) as error:
            raise AirtallyError(f"the decision model does not fit this release: train it again ({error})") from error

    def confidence(self, record: Record, kind: Kind, with_peaks: bool) -> float:
        log_odds = self._networks[network_name(kind, with_peaks)].log_odds(record)
        return 1 / (1 + math.exp(-max(log_odds, -50)))
