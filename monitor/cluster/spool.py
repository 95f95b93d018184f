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
from monitor.cluster.protocol import MessageBatch
from monitor.pipeline.messages import Message
from monitor.runtime.message_buffer import MessageBuffer
from store.errors import AirtallyError
from store.index.environment import writable

log = structlog.get_logger()

_MOST_BYTES = protocol.MOST_BYTES // 2  # JetStream's API answers in base64.
_SENT_AT_ONCE = 32
_GATHER_S = 0.25  # Each batch costs the hub two requests, however little it holds.


class Spool:
    def __init__(self, data: Path, node_id: str, node_name: str) -> None:
        self._path = data / "spool.mdb"
        with self._explained():
            self._environment = writable(self._path)
        self._sender, self._numbers = secrets.token_hex(8), itertools.count(1)
        self._node = node_id, node_name
        self._backlog = MessageBuffer()
        self._writing = False
        self.submitted, self.stored = asyncio.Event(), asyncio.Event()

    def __len__(self) -> int:
        """The batches that wait."""
        return int(self._environment.stat()["entries"]) + bool(self._backlog or self._writing)

    def close(self) -> None:
        self._environment.close()

    def submit(self, messages: Iterable[Message]) -> None:
        self._backlog.extend(messages)
        self.submitted.set()

    async def store(self) -> None:
        """Write what was submitted. If that fails it stays in memory."""
        if self._backlog:
            taken, self._backlog = self._backlog, MessageBuffer()
            self._writing = True
            try:
                await asyncio.to_thread(self._append, list(taken))
            except AirtallyError:
                taken.extend(self._backlog)
                self._backlog = taken
                raise
            finally:
                self._writing = False
            self.stored.set()
            await asyncio.sleep(_GATHER_S)

    async def send(self, client: Client) -> None:
        """One at a time, since the hub takes a batch with a lower number than the last for a repeat."""
        jetstream = client.jetstream()
        while batches := self._oldest():
            for batch in batches.values():
                await jetstream.publish(protocol.EVENTS_SUBJECT, batch, stream=protocol.EVENTS_STREAM)
            await asyncio.to_thread(self._remove, batches)

    def _append(self, messages: list[Message]) -> None:
        with self._explained(), self._environment.begin(write=True) as transaction:
            cursor = transaction.cursor()
            last = int.from_bytes(cursor.key()) if cursor.last() else 0
            for place, batch in enumerate(self._batches(messages), last + 1):
                transaction.put(place.to_bytes(8), batch, append=True)

    def _batches(self, messages: list[Message]) -> Iterator[bytes]:
        batch = protocol.encode(MessageBatch(self._sender, next(self._numbers), *self._node, time.time(), messages))
        if len(batch) <= _MOST_BYTES:
            yield batch
        elif half := len(messages) // 2:
            yield from self._batches(messages[:half])
            yield from self._batches(messages[half:])
        else:
            log.error("an event is too large for NATS; shorten its reference's metadata", stream=messages[0].stream)

    def _oldest(self) -> dict[bytes, bytes]:
        with self._explained(), self._environment.begin() as transaction:
            return dict(itertools.islice(transaction.cursor(), _SENT_AT_ONCE))

    def _remove(self, batches: dict[bytes, bytes]) -> None:
        with self._explained(), self._environment.begin(write=True) as transaction:
            for key, batch in batches.items():
                if transaction.get(key) == batch:  # An earlier connection may have freed the key for another.
                    transaction.delete(key)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except lmdb.Error as error:
            raise AirtallyError(f"{self._path}: {error}") from error
