"""Time that a busy machine cannot take away from a test."""

import time

from monitor.sources.timebase import Timebase


class Stopwatch:
    """A steady clock that runs for `most_s` after each `tick`, and then stands still until the next."""

    def __init__(self, most_s=0.04):
        self._most_s = most_s
        self._last = (time.monotonic(),) * 2
        self._epoch = time.time() - self.read()

    def read(self):
        ticked_at, reading = self._last
        return reading + min(time.monotonic() - ticked_at, self._most_s)

    def tick(self):
        self._last = time.monotonic(), self.read()

    def drive(self, loop):
        """Become the clock of an event loop, which ticks for the rest of its life."""
        loop.time = self.read
        self.tick()
        loop.call_at(self._last[1] + self._most_s / 2, self.drive, loop)  # Counted from later, it might never come.

    def timebase(self, speed, error_s=lambda: 0):
        """`error_s()` is how far its system clock is off."""
        return Timebase(speed, lambda: self._epoch + self.read() + error_s(), self.read)
