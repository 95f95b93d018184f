"""A node's events on its own disk, from when they are heard until JetStream has them on its disk too.

JetStream acknowledges a message at once, and syncs it to disk up to two minutes later. So a batch stays in the spool
for longer than that after it was sent, and each new connection, as after a server's crash, sends it again. The hub
skips the batches that it has entered before.
"""

import asyncio
import contextlib
import itertools
import secrets
import shutil
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import lmdb
import structlog
from nats.aio.client import Client

from monitor.cluster import protocol
from monitor.cluster.protocol import MessageBatch
from monitor.pipeline.messages import Message
from monitor.runtime.message_buffer import MessageBuffer
from store.errors import AirtallyError, DiskFullError
from store.index.environment import writable
from store.journal.reserve import Reserve

log = structlog.get_logger()

RESERVE_FILE = "spool.reserve"

_MOST_BYTES = protocol.MOST_BYTES // 2  # JetStream's API answers in base64.
_SENT_AT_ONCE = 32
_KEPT_AFTER_SENDING_S = 150.0
_GATHER_S = 0.25  # Each batch costs the hub two requests, however little it holds.


class Spool:
    def __init__(self, data: Path, node_id: str, node_name: str) -> None:
        self._path = data / "spool.mdb"
        self._reserve = Reserve(data, RESERVE_FILE)
        with self._explained():
            self._environment = writable(self._path)
            with self._environment.begin() as transaction:
                cursor = transaction.cursor()
                self._last_place = int.from_bytes(cursor.key()) if cursor.last() else 0
                self._sent_up_to = int.from_bytes(cursor.key()) - 1 if cursor.first() else 0
        self._client: Client | None = None
        self._sent: deque[tuple[int, float]] = deque()
        """The place of each batch that was sent on the current connection and is still kept, and when that was."""
        self._sender, self._numbers = secrets.token_hex(8), itertools.count(1)
        self._node = node_id, node_name
        self._backlog = MessageBuffer()
        self._writing = False
        self.submitted, self.stored = asyncio.Event(), asyncio.Event()

    def __len__(self) -> int:
        """The number of batches that have yet to be sent."""
        return max(0, self._last_place - self._sent_up_to) + bool(self._backlog or self._writing)

    def close(self) -> None:
        self._environment.close()
        self._reserve.shrink()

    def submit(self, messages: Iterable[Message]) -> None:
        self._backlog.extend(messages)
        self.submitted.set()

    async def store(self) -> None:
        """Write what was submitted, drawing on the reserve if the disk is full. If that fails it stays in memory."""
        if self._backlog:
            taken, self._backlog = self._backlog, MessageBuffer()
            self._writing = True
            try:
                await asyncio.to_thread(self._reserve.drawing, partial(self._append, list(taken)))
            except AirtallyError:
                taken.extend(self._backlog)
                self._backlog = taken
                raise
            finally:
                self._writing = False
            self.stored.set()
            await asyncio.sleep(_GATHER_S)

    async def send(self, client: Client) -> None:
        """Send one batch at a time, since the hub takes one with a lower number than the last for a repeat."""
        if client is not self._client:
            self._client = client
            if self._sent:
                self._sent_up_to = self._sent[0][0] - 1
                self._sent.clear()
        jetstream = client.jetstream()
        while batches := self._unsent():
            for place, batch in batches:
                await jetstream.publish(protocol.EVENTS_SUBJECT, batch, stream=protocol.EVENTS_STREAM)
                self._sent_up_to = place
                self._sent.append((place, time.monotonic()))
        safe_up_to = 0
        while self._sent and time.monotonic() - self._sent[0][1] > _KEPT_AFTER_SENDING_S:
            safe_up_to, _ = self._sent.popleft()
        if safe_up_to:
            await asyncio.to_thread(self._reserve.drawing, partial(self._remove_up_to, safe_up_to))

    def _append(self, messages: list[Message]) -> None:
        with self._explained(), self._environment.begin(write=True) as transaction:
            cursor = transaction.cursor()
            place = int.from_bytes(cursor.key()) if cursor.last() else self._last_place  # No place is used twice.
            for batch in self._batches(messages):
                place += 1
                transaction.put(place.to_bytes(8), batch, append=True)
        self._last_place = place
        self._reserve.refill()

    def _batches(self, messages: list[Message]) -> Iterator[bytes]:
        batch = protocol.encode(MessageBatch(self._sender, next(self._numbers), *self._node, time.time(), messages))
        if len(batch) <= _MOST_BYTES:
            yield batch
        elif half := len(messages) // 2:
            yield from self._batches(messages[:half])
            yield from self._batches(messages[half:])
        else:
            log.error("an event is too large for NATS; shorten its reference's metadata", stream=messages[0].stream)

    def _unsent(self) -> list[tuple[int, bytes]]:
        with self._explained(), self._environment.begin() as transaction:
            cursor = transaction.cursor()
            if not cursor.set_range((self._sent_up_to + 1).to_bytes(8)):
                return []
            return [(int.from_bytes(key), batch) for key, batch in itertools.islice(cursor, _SENT_AT_ONCE)]

    def _remove_up_to(self, place: int) -> None:
        with self._explained(), self._environment.begin(write=True) as transaction:
            cursor = transaction.cursor()
            while cursor.first() and int.from_bytes(cursor.key()) <= place:
                cursor.delete()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except lmdb.Error as error:
            # LMDB reports a write for which the disk had only some of the room as an input/output error.
            if isinstance(error, lmdb.DiskError) or shutil.disk_usage(self._path.parent).free < _MOST_BYTES:
                raise DiskFullError(f"{self._path}: the disk is full") from error
            raise AirtallyError(f"{self._path}: {error}") from error
