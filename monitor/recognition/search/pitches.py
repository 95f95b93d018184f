"""Which changes of pitch are searched for, and when."""

from itertools import cycle
from typing import NamedTuple

from monitor.recognition.budgets import BUDGETS

_STEP = 1.0156  # A word tolerates about half of this either way.
_NEAR = [_STEP**steps for steps in (1, -1, 2, -2, 3, -3)]
_SPED_UP = [_STEP**steps for steps in (1, 2)]
_SQUEEZED = [_STEP**steps for steps in (4, 5, 6)]
# Music that is changed by up to a quarter is rarely faint too, so its steps are longer. Two rounds fill each other in.
_WIDE = [
    _STEP ** (sign * (first + 1.4 * (step + turn)))
    for turn in (0, 0.5)
    for step in range(11)
    for sign, first in ((-1, 4), (1, 7))
    if sign < 0 or step < 6
]
WINDOW_TICKS = 3
_INTRO_WINDOW_TICKS = 6
_SHORT_REACH = 0.04
_LONGEST_WINDOW_TICKS = len(_NEAR) * BUDGETS.near_pitch_ticks


class Turn(NamedTuple):
    pitch: float
    ticks: int
    """How much of the recent air to look up."""


class PitchSchedule:
    """One stream's turns. Stations change the pitch by a few percent, squeeze spots by a tenth, and rarely do more."""

    def __init__(self) -> None:
        self._near, self._squeezed, self._wide = cycle(_NEAR), cycle(_SQUEEZED), cycle(_WIDE)
        self._sped_up = cycle(_SPED_UP)
        self._explained_tick = 0
        self._usual: float | None = None
        self._usual_until_tick = 0
        self._spot_tick = -1

    def remember(self, pitch: float, tick: int, spot: bool) -> None:
        """A station that speeds up one song speeds up the next, and a spot may yet prove to be another version."""
        self._spot_tick = tick if spot else -1
        self._usual, self._usual_until_tick = pitch, tick + BUDGETS.usual_pitch_memory_ticks

    def due(self, tick: int, busy: bool, short: bool) -> list[Turn]:
        """`busy` is whether a known reference explains the air, and `short` whether the catalogue holds jingles.

        A jingle would slip between two turns of its pitch, so for jingles a turn covers all the air since the last.
        """
        turns = []
        if tick % (BUDGETS.busy_pitch_ticks if busy else BUDGETS.near_pitch_ticks) == 1:
            pitch = next(self._near)
            turns.append(
                Turn(pitch, _LONGEST_WINDOW_TICKS if short and abs(pitch - 1) < _SHORT_REACH else WINDOW_TICKS)
            )
        if busy:
            if self._usual and self._spot_tick == tick and tick % WINDOW_TICKS == 0:
                turns.append(Turn(self._usual, WINDOW_TICKS))
            self._explained_tick = tick
            return turns
        unexplained = tick - self._explained_tick
        patient = unexplained > BUDGETS.wide_pitch_patience_ticks
        if (
            self._usual
            and tick < self._usual_until_tick
            and unexplained % BUDGETS.usual_pitch_ticks == 1
            and not patient
        ):
            turns.append(Turn(self._usual, WINDOW_TICKS))
        if unexplained <= BUDGETS.intro_ticks and tick % BUDGETS.near_pitch_ticks == 0:
            turns.append(Turn(next(self._sped_up), _INTRO_WINDOW_TICKS))
        if tick % BUDGETS.squeezed_pitch_ticks == 0:
            turns.append(Turn(next(self._squeezed), WINDOW_TICKS))
        if unexplained > BUDGETS.wide_pitch_delay_ticks and not (patient and tick % BUDGETS.patient_pitch_ticks):
            turns.append(Turn(next(self._wide), WINDOW_TICKS))
        return turns
