"""The time of day, steady in the face of a system clock that is stepped."""

import asyncio
import time
from collections.abc import Callable

import structlog

_READING_S = 0.005
_STEP_S = 1  # A smaller difference is the system's ordinary adjustment.
_PROBATION_S = 120  # A step that is undone within this time was a mistake, and leaves no trace.
SLEW = 0.05


class Timebase:
    """Follows the system clock, but believes a step only once it has lasted two minutes.

    A step back into the time that has already been given out is then worked off gradually, so that times stay in order
    and none is given twice. A step forward is taken at once. So is one to before the clock's present setting began,
    which shows that the setting was wrong throughout. `speed` makes time pass that much faster, for simulations.
    """

    def __init__(
        self,
        speed: float = 1,
        system_clock: Callable[[], float] = time.time,
        steady_clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.speed = speed
        self._system_clock, self._steady_clock = system_clock, steady_clock
        self._began, self._offset = self._read_clocks()
        self._read_at = self._agreed_at = self._set_at = self._began
        self._slewing = False

    def now(self) -> float:
        """Unix seconds."""
        return self.reading()[0]

    def reading(self) -> tuple[float, float]:
        """`now()` and `steady()` of one and the same moment."""
        steady, offset = self._read_clocks()
        error = offset - self._offset
        most = (steady - self._read_at) * self.speed * SLEW
        believed = (steady - self._agreed_at) * self.speed > _PROBATION_S
        if abs(error) < _STEP_S:
            self._offset += max(error, -most)
            self._agreed_at, self._slewing = steady, False
        elif believed and 0 < -error < (steady - self._set_at) * self.speed:
            self._offset += max(error, -most)
            if not self._slewing:
                self._slewing = True
                advice = "the system clock was set back; times catch up gradually, or at once after a restart"
                structlog.get_logger().warning(advice, step_s=round(-error), takes_s=round(-error / SLEW))
        elif believed:
            self._offset, self._set_at = offset, steady
        self._read_at = steady
        return self._offset + steady + (steady - self._began) * (self.speed - 1), steady * self.speed

    def _read_clocks(self) -> tuple[float, float]:
        """The steady clock, and how far the system's is ahead of it. A hold-up between the two would seem a step."""
        while True:
            steady = self._steady_clock()
            offset = self._system_clock() - steady
            if self._steady_clock() - steady <= _READING_S:
                return steady, offset

    def steady(self) -> float:
        """Seconds since some moment, for measuring waits."""
        return self._steady_clock() * self.speed

    async def sleep(self, duration_s: float) -> None:
        await asyncio.sleep(duration_s / self.speed)
