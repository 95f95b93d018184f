"""How the first two channels of some audio compare."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Balance:
    """Means over the audio, with full scale at 1: of each channel's square, and of their product."""

    left: float
    right: float
    agreement: float
