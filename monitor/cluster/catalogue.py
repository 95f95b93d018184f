"""Copying the catalogue from the hub to the nodes, through the object store."""

import asyncio
import time
from pathlib import Path

import structlog

from monitor.cluster.objects import CATALOGUE, SharedObjects
from monitor.cluster.protocol import decode, encode
from store.index import Index
from store.index.environment import flush
from store.index.replica import Edition, PieceLister, Replica, content

log = structlog.get_logger()

_PATIENCE_S = 60.0  # A new node fetches the sparse index for this long before it turns to a newer deep one.


class CataloguePublisher:
    """Uploads each edition of the hub's catalogue."""

    def __init__(self, data: Path) -> None:
        self._index = Index(data)
        self._lister = PieceLister()
        self._generation = -1
        self.name: str | None = None
        """The name of the edition that is on the object store."""
        self._published: list[str] = []
        self.objects: list[str] = []
        """The names of the objects that must stay on the object store."""

    def is_current(self, objects: SharedObjects) -> bool:
        return self._generation == self._index.generation() and all(map(objects.has, self.objects))

    async def publish(self, objects: SharedObjects) -> None:
        """Upload the pieces that the object store lacks, and only then point at them."""
        snapshot = await asyncio.to_thread(self._index.snapshot)
        edition = await asyncio.to_thread(self._lister.edition, snapshot)
        self._generation, self.objects = -1, [*filter(None, [self.name]), *self._published, *edition.names()]
        for name in edition.names():
            if not objects.has(name):
                with await asyncio.to_thread(content, self._index, snapshot, edition, name) as file:
                    await objects.put(name, file)
        self.name = await objects.publish(CATALOGUE, encode(edition))
        self._published = edition.names()
        self._generation, self.objects = snapshot.generation, [self.name, *self._published]
        log.info("catalogue published", references=len(snapshot))


class CatalogueFetcher:
    """Keeps a node's copy of the catalogue up to date."""

    def __init__(self, data: Path) -> None:
        self._replica = Replica(data)
        self.name: str | None = None
        """The name of the edition that was adopted last. `generation` is its number in the local index."""
        self.generation = 0
        self.whole = False
        """Whether more than its deep index was adopted, if it has more."""

    async def fetch(self, objects: SharedObjects) -> None:
        """A new node adopts the deep index first, and keeps that up to date while it fetches the sparse one."""
        name = await objects.current(CATALOGUE)
        if name is None or (name == self.name and self.whole):
            return
        edition: Edition = decode(await objects.read(name), Edition)
        in_steps = edition.deep_part().state.partial and not await asyncio.to_thread(self._replica.is_whole)
        if in_steps and name != self.name:
            edition = edition.deep_part()
        fetched_bytes = 0
        while lacking := await asyncio.to_thread(self._replica.lacking, edition):
            patient_until = time.monotonic() + _PATIENCE_S  # From now, since listing what lacks can take that long.
            for piece in lacking:
                may_yield = in_steps and name == self.name and time.monotonic() > patient_until
                if may_yield and await objects.current(CATALOGUE) != name:
                    return
                partial = self._replica.incoming / "partial"
                with partial.open("wb") as file:
                    await objects.download(piece, file)
                    fetched_bytes += file.tell()
                await asyncio.to_thread(flush, partial)
                partial.rename(self._replica.incoming / piece)
        self.generation = await asyncio.to_thread(self._replica.adopt, edition)
        self.name, self.whole = name, not edition.state.partial
        log.info("catalogue fetched" if self.whole else "deep index fetched", bytes=fetched_bytes)
