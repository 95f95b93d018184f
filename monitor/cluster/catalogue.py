"""The catalogue's way from the hub to the nodes."""

import asyncio
from pathlib import Path

import structlog

from monitor.cluster.protocol import decode, encode
from monitor.cluster.shelf import CATALOGUE, Shelf
from store.index import Index
from store.index.environment import flush
from store.index.replica import Cutter, Edition, Replica, content

log = structlog.get_logger()


class Shipper:
    """The hub's end."""

    def __init__(self, data: Path) -> None:
        self._index = Index(data)
        self._cutter = Cutter()
        self._generation = -1
        self.name: str | None = None
        """Of the edition that is on the shelf."""
        self._published: list[str] = []
        self.objects: list[str] = []
        """All that must stay on the shelf."""

    def is_current(self, shelf: Shelf) -> bool:
        return self._generation == self._index.generation() and all(map(shelf.has, self.objects))

    async def ship(self, shelf: Shelf) -> None:
        """Put up the pieces that the shelf lacks, and only then point at them."""
        snapshot = await asyncio.to_thread(self._index.snapshot)
        edition = await asyncio.to_thread(self._cutter.edition, snapshot)
        self._generation, self.objects = -1, [*filter(None, [self.name]), *self._published, *edition.names()]
        for name in edition.names():
            if not shelf.has(name):
                with await asyncio.to_thread(content, self._index, snapshot, edition, name) as file:
                    await shelf.put(name, file)
        self.name = await shelf.publish(CATALOGUE, encode(edition))
        self._published = edition.names()
        self._generation, self.objects = snapshot.generation, [self.name, *self._published]
        log.info("catalogue published", references=len(snapshot))


class Fetcher:
    """A node's end."""

    def __init__(self, data: Path) -> None:
        self._replica = Replica(data)
        self.name: str | None = None
        """Of the edition that was adopted last, with the `generation` that it has here."""
        self.generation = 0

    async def fetch(self, shelf: Shelf) -> None:
        name = await shelf.current(CATALOGUE)
        if name is None or name == self.name:
            return
        edition: Edition = decode(await shelf.read(name), Edition)
        fetched_bytes = 0
        while lacking := await asyncio.to_thread(self._replica.lacking, edition):
            for piece in lacking:
                partial = self._replica.incoming / "partial"
                with partial.open("wb") as file:
                    await shelf.download(piece, file)
                    fetched_bytes += file.tell()
                await asyncio.to_thread(flush, partial)
                partial.rename(self._replica.incoming / piece)
        self.generation = await asyncio.to_thread(self._replica.adopt, edition)
        self.name = name
        log.info("catalogue fetched", bytes=fetched_bytes)
