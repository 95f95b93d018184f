"""The one record of numbers from which an airing is judged."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.recognition.verification.cell_network import CellNetwork, units_of
from monitor.recognition.verification.cells import Cells
from monitor.recognition.verification.cues import Cues, cues_of
from monitor.recognition.verification.measures import MEASURES, measure


class Facts(NamedTuple):
    """What the tracks themselves say, each on a scale of about 1."""

    warped: float
    tempo: float
    pitch: float
    changed: float
    spot: float
    evidence: float
    evidence_rate: float
    share: float
    """Of the reference."""
    reference_length: float
    trail: float
    pieces: float
    claimed: float
    """The share of the airing that a track holds."""
    gaps: float


FEATURES = MEASURES + len(Facts._fields)

Record = NDArray[np.float32]
"""Shape (FEATURES,)."""


class Excerpt(NamedTuple):
    """The cells of an airing, and of the air beside it."""

    cells: Cells
    hop: int
    """That of the first row, in the stream."""
    first: int
    end: int
    """The rows in which the reference was heard."""
    facts: Facts

    def cues(self) -> tuple[Cues, NDArray[np.bool_]]:
        return cues_of(self.cells, self.first, self.end, self.facts.warped, self.facts.tempo)

    def record(self, network: CellNetwork) -> Record:
        record, (cues, sounding) = np.empty(FEATURES, np.float32), self.cues()
        units = units_of(cues, sounding, network.first, network.second, network.hop)
        measure(self.cells, cues, sounding, units, network.odds, self.first, self.end, record)
        record[MEASURES:] = self.facts
        return record
