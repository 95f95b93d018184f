"""Whether all of a reference's sound is on the air, or only a part that it shares with something else.

Versions of a spot share a music bed, and songs share loops and samples, so the waveform correlates for all of them.
They differ where the reference is loud and the stream is not. A true copy, however buried, correlates best there:
nothing else is in the way. A mere relative correlates worst there, since that is the sound that it lacks.
"""

from abc import ABC, abstractmethod
from enum import Enum

import numpy as np

from monitor.recognition.fingerprint.waveform import BANDS
from monitor.recognition.verification.cells import Cells


class Presence(Enum):
    UNDECIDED = "undecided"
    WHOLE = "whole"
    FOREIGN = "foreign"


class Inspection(ABC):
    """The verdict on one track, from the cells of all its traces."""

    def __init__(self, reference_hops: int) -> None:
        self._reference_hops = reference_hops
        self._cells: Cells = np.empty((0, 3, BANDS), np.float32)
        self.verdict = Presence.UNDECIDED
        self.chance = 0.0
        """That the reference is whole."""
        self.settled = False
        """Whether more cells would change nothing."""

    @abstractmethod
    def add(self, cells: Cells, word_gain: float, trail: float) -> None:
        """`word_gain` is the words' mean score a hop along the track, and `trail` is `identity.trailing` of it."""
