"""An event loop that skips the time in which it would have waited, and takes the process's clocks with it."""

import asyncio
import selectors
import time

_STEP_S = 3.0  # Timers that fall within one step fire together, which saves most of the loop's turns.


class _SkippingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list:
        ready = super().select(0)  # Whatever was sent over loopback has arrived already.
        if not ready and timeout != 0:
            self.now += _STEP_S
        return ready


class _Loop(asyncio.SelectorEventLoop):
    def run_in_executor(self, _executor, function, *arguments) -> asyncio.Future:
        """Work takes no time, so it cannot be left to a thread."""
        future = self.create_future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


def simulated_loop() -> asyncio.AbstractEventLoop:
    """Call it before importing anything that keeps a reference to a clock."""
    selector, epoch = _SkippingSelector(), time.time()
    time.monotonic = lambda: selector.now
    time.time = lambda: epoch + selector.now
    return _Loop(selector)
