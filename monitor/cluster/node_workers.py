"""A node's workers, which run with whatever settings the hub has."""

import asyncio
from collections.abc import Callable, Mapping
from statistics import fmean

import structlog
from msgspec.structs import replace

from monitor.archive.janitor import Janitor
from monitor.cluster.protocol import Settings
from monitor.config import Config
from monitor.config.streams import StreamConfig
from monitor.runtime.disk_watch import DiskWatch
from monitor.runtime.pool import Consumer, WorkerPool
from store.intervals import Interval
from store.journal.streams import Retention

log = structlog.get_logger()


class NodeWorkers:
    """The workers start before there are streams for them, so that a failover does not wait for one."""

    def __init__(self, config: Config, capacity: int, consume: Consumer) -> None:
        self.config = config
        """The node's config, which takes on the hub's settings once they arrive."""
        self._capacity, self._consume = capacity, consume
        self._settings: Settings | None = None
        self._streams: Mapping[str, StreamConfig] = {}
        self._retentions: Mapping[str, Retention] = {}
        self._pool: WorkerPool | None = None
        self._disk: DiskWatch | None = None
        self._changed = asyncio.Event()
        self._closing = False

    def configure(self, settings: Settings, retentions: Mapping[str, Retention]) -> None:
        self._retentions = retentions
        if settings != self._settings:
            self._settings = settings
            self.config = replace(self.config, threshold=settings.threshold, archive=settings.archive)
            self._changed.set()

    def listen(self, streams: Mapping[str, StreamConfig], cause_of_leaving: Callable[[str], str]) -> None:
        if streams.keys() != self._streams.keys():
            taken, left = streams.keys() - self._streams.keys(), self._streams.keys() - streams.keys()
            log.info("streams changed", taken=len(taken), left=len(left), held=len(streams))
        if self._pool:
            for name in self._streams.keys() - streams.keys():
                self._pool.remove(name, cause_of_leaving(name))
            self._pool.set_streams(streams.values())
        self._streams = streams

    def close(self) -> None:
        """`run` returns once the workers have handed over their last messages."""
        self._closing = True
        self._changed.set()

    def generation(self) -> int | None:
        """The oldest generation of the catalogue that a worker uses, or None while a worker is not running."""
        return self._pool.generation() if self._pool and not self._pool.troubles() else None

    def disk_trouble(self) -> str | None:
        return self._disk.trouble if self._disk else None

    def load(self) -> float:
        return fmean(worker.load for worker in self._pool.workers()) if self._pool else 0.0

    async def run(self) -> None:
        await self._changed.wait()
        while not self._closing:
            self._changed.clear()
            async with WorkerPool(self.config, self._consume) as self._pool:
                self._pool.prepare(self._capacity)
                self._pool.set_streams(self._streams.values())
                tidying = Janitor(self.config.data, self.config.archive, _no_spots, retentions=lambda: self._retentions)
                janitor = asyncio.create_task(tidying.run())
                self._disk = DiskWatch(self.config.data, self.config.archive)
                disk_watch = asyncio.create_task(self._disk.run())
                await self._changed.wait()
                janitor.cancel()
                disk_watch.cancel()
                self._pool = None


def _no_spots(stream: str, start: float, end: float) -> list[Interval]:
    """A node saves no clips of spots, because the hub does."""
    return []
