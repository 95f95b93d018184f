"""A node's events on its own disk, from when they are heard until JetStream has them."""

import asyncio
import contextlib
import itertools
import secrets
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import lmdb
import structlog
from nats.aio.client import Client

from monitor.cluster import protocol
from monitor.cluster.protocol import Parcel
from monitor.daemon.backlog import Backlog
from monitor.daemon.messages import Message
from store.errors import AirtallyError
from store.index.environment import writable

log = structlog.get_logger()

_MOST_BYTES = protocol.MOST_BYTES // 2  # JetStream's API answers in base64.
_SENT_AT_ONCE = 32
_GATHER_S = 0.25  # Each parcel costs the hub two requests, however little it holds.


class Spool:
    def __init__(self, data: Path, node_id: str, node_name: str) -> None:
        self._path = data / "spool.mdb"
        with self._explained():
            self._environment = writable(self._path)
        self._sender, self._numbers = secrets.token_hex(8), itertools.count(1)
        self._node = node_id, node_name
        self._backlog = Backlog()
        self._writing = False
        self.submitted, self.stored = asyncio.Event(), asyncio.Event()

    def __len__(self) -> int:
        """The parcels that wait."""
        return int(self._environment.stat()["entries"]) + bool(self._backlog or self._writing)

    def close(self) -> None:
        self._environment.close()

    def submit(self, messages: Iterable[Message]) -> None:
        self._backlog.extend(messages)
        self.submitted.set()

    async def store(self) -> None:
        """Write what was submitted. If that fails it stays in memory."""
        if self._backlog:
            batch, self._backlog = self._backlog, Backlog()
            self._writing = True
            try:
                await asyncio.to_thread(self._append, list(batch))
            except AirtallyError:
                batch.extend(self._backlog)
                self._backlog = batch
                raise
            finally:
                self._writing = False
            self.stored.set()
            await asyncio.sleep(_GATHER_S)

    async def send(self, client: Client) -> None:
        """One at a time, since the hub takes a parcel with a lower number than the last for a repeat."""
        jetstream = client.jetstream()
        while parcels := self._oldest():
            for parcel in parcels.values():
                await jetstream.publish(protocol.EVENTS_SUBJECT, parcel, stream=protocol.EVENTS_STREAM)
            await asyncio.to_thread(self._remove, parcels)

    def _append(self, messages: list[Message]) -> None:
        with self._explained(), self._environment.begin(write=True) as transaction:
            cursor = transaction.cursor()
            last = int.from_bytes(cursor.key()) if cursor.last() else 0
            for place, parcel in enumerate(self._parcels(messages), last + 1):
                transaction.put(place.to_bytes(8), parcel, append=True)

    def _parcels(self, messages: list[Message]) -> Iterator[bytes]:
        parcel = protocol.encode(Parcel(self._sender, next(self._numbers), *self._node, time.time(), messages))
        if len(parcel) <= _MOST_BYTES:
            yield parcel
        elif half := len(messages) // 2:
            yield from self._parcels(messages[:half])
            yield from self._parcels(messages[half:])
        else:
            log.error("an event is too large for NATS; shorten its reference's metadata", stream=messages[0].stream)

    def _oldest(self) -> dict[bytes, bytes]:
        with self._explained(), self._environment.begin() as transaction:
            return dict(itertools.islice(transaction.cursor(), _SENT_AT_ONCE))

    def _remove(self, parcels: dict[bytes, bytes]) -> None:
        with self._explained(), self._environment.begin(write=True) as transaction:
            for key, parcel in parcels.items():
                if transaction.get(key) == parcel:  # An earlier connection may have freed the key for another.
                    transaction.delete(key)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except lmdb.Error as error:
            raise AirtallyError(f"{self._path}: {error}") from error
