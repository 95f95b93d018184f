"""Work that is done again and again, and whose failures matter only when they last."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

import structlog

from monitor.cluster.link import FAILURES, explain

log = structlog.get_logger()

T = TypeVar("T")

_RETRY_S = 0.5
_GRACE_S = 12.0  # Longer than NATS takes to elect a leader.


class Retrier:
    def __init__(self) -> None:
        self._troubles: dict[str, str] = {}

    def troubles(self) -> list[str]:
        return list(self._troubles.values())

    def is_failing(self, what: str) -> bool:
        return what in self._troubles

    async def until_success(self, what: str, step: Callable[[], Awaitable[T]]) -> T:
        """Try until it works. `what` completes "cannot …"."""
        began = time.monotonic()
        while True:
            if (task := asyncio.current_task()) and task.cancelling():  # The client's `wait_for` can swallow that.
                raise asyncio.CancelledError
            try:
                result = await step()
            except FAILURES as error:
                trouble = f"cannot {what}: {explain(error)}"
                log.debug(trouble)
                if time.monotonic() - began > _GRACE_S:
                    if what not in self._troubles:
                        log.error(trouble)
                    self._troubles[what] = trouble
                await asyncio.sleep(_RETRY_S)
            else:
                if self._troubles.pop(what, None):
                    log.info(f"can {what} again")
                return result

    async def repeat(
        self, what: str, step: Callable[[], Awaitable[object]], every_s: float = 0, wake: asyncio.Event | None = None
    ) -> NoReturn:
        """Rest for `every_s` after each success, or until `wake` is set."""
        wake = wake or asyncio.Event()
        while True:
            wake.clear()
            await self.until_success(what, step)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(every_s):
                    await wake.wait()
