"""The catalogue's way from the hub to the nodes."""

import asyncio
import io
from pathlib import Path
from typing import BinaryIO

import structlog

from monitor.cluster.protocol import decode, encode
from monitor.cluster.shelf import CATALOGUE, Shelf
from store.index import Index, Snapshot, manifest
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
        self.objects: list[str] = []

    def is_current(self, shelf: Shelf) -> bool:
        return self._generation == self._index.generation() and all(map(shelf.has, self.objects))

    async def ship(self, shelf: Shelf) -> None:
        """Put up the pieces that the shelf lacks, and only then point at them."""
        snapshot = await asyncio.to_thread(self._index.snapshot)
        edition = await asyncio.to_thread(self._cutter.edition, snapshot)
        for name in edition.names():
            if not shelf.has(name):
                with await asyncio.to_thread(self._open, snapshot, edition, name) as file:
                    await shelf.put(name, file)
        self.name = await shelf.publish(CATALOGUE, encode(edition))
        self._generation, self.objects = snapshot.generation, [self.name, *edition.names()]
        log.info("catalogue published", references=len(snapshot))

    def _open(self, snapshot: Snapshot, edition: Edition, name: str) -> BinaryIO:
        if name in edition.segments:
            return (self._index.folder / manifest.SEGMENTS_FOLDER / name).open("rb")
        for method, model in edition.models.items():
            if model == name:
                return io.BytesIO(snapshot.models[method])
        return io.BytesIO(content(snapshot, next(s for s in (*edition.pages, *edition.packs) if s.name == name)))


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
