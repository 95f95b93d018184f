"""One delivery loop for each webhook, so that a slow receiver delays only itself."""

import asyncio
from collections.abc import Iterable
from typing import Self

from monitor.delivery.loop import DeliveryLoop, JournalCall
from monitor.delivery.receivers import AnySender

_CLOSING_S = 2.0  # What is not delivered by then stays in the outbox.


class Dispatcher:
    def __init__(self, journal: JournalCall) -> None:
        self._journal = journal
        self._loops: dict[DeliveryLoop, asyncio.Task[None]] = {}
        self._tasks = asyncio.TaskGroup()

    async def __aenter__(self) -> Self:
        await self._tasks.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.set_senders([])
        await self._tasks.__aexit__(None, None, None)

    def wake(self) -> None:
        """There may be new events."""
        for loop in self._loops:
            loop.wake()

    async def set_senders(self, senders: Iterable[AnySender]) -> None:
        """A webhook whose settings and secret are as before is not touched."""
        new = {(sender.config, sender.keys): sender for sender in senders}
        leaving = []
        for loop in list(self._loops):
            if new.pop((loop.sender.config, loop.sender.keys), None) is None:
                loop.close()
                leaving.append(self._loops.pop(loop))
        if leaving:
            _, late = await asyncio.wait(leaving, timeout=_CLOSING_S)
            for task in late:
                task.cancel()
        for sender in new.values():
            loop = DeliveryLoop(sender, self._journal)
            self._loops[loop] = self._tasks.create_task(loop.run())
