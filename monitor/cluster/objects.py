"""Immutable objects in the object store, and the pointers that say which of them are current."""

import asyncio
import base64
import contextlib
import hashlib
import io
from collections.abc import Collection
from typing import BinaryIO, Self, cast

from nats.aio.client import Client
from nats.js.api import ObjectMeta, ObjectMetaOptions
from nats.js.errors import NotFoundError
from nats.js.kv import KeyValue
from nats.js.object_store import ObjectStore

from monitor.cluster import protocol
from monitor.cluster.layout import OBJECTS_STREAM, delete_message
from store.errors import AirtallyError

PLAN, CATALOGUE = "plan", "catalogue"

_CHUNK_BYTES = 512 << 10  # Large, since each chunk waits for its own acknowledgement.
_STALL_S = 15.0
_CHUNKS, _METAS = f"$O.{protocol.BUCKET}.C.", f"$O.{protocol.BUCKET}.M."


class SharedObjects:
    def __init__(self, client: Client, objects: ObjectStore, pointers: KeyValue) -> None:
        self._client = client
        self._jetstream = client.jetstream()
        self._objects = objects
        self._pointers = pointers
        self._stored: set[str] = set()
        self._unwanted: set[str] = set()
        self._changing = asyncio.Lock()

    @classmethod
    async def open(cls, client: Client) -> Self:
        jetstream = client.jetstream()
        try:
            return cls(
                client, await jetstream.object_store(protocol.BUCKET), await jetstream.key_value(protocol.BUCKET)
            )
        except NotFoundError:
            raise AirtallyError(
                "no hub has used this NATS yet: start `airtally run` with a [cluster] section"
            ) from None

    async def current(self, pointer: str) -> str | None:
        """The name of the object that a pointer points at."""
        with contextlib.suppress(NotFoundError):
            return ((await self._pointers.get(pointer)).value or b"").decode()
        return None

    async def publish(self, pointer: str, data: bytes) -> str:
        name = f"{pointer}-{hashlib.sha256(data).hexdigest()[:32]}"
        if not self.has(name):
            await self.put(name, io.BytesIO(data))
        if await self.current(pointer) != name:
            await self._pointers.put(pointer, name.encode())
        return name

    def has(self, name: str) -> bool:
        """Whether an object was in the last listing, or has been uploaded since."""
        return name in self._stored

    async def put(self, name: str, file: BinaryIO) -> None:
        meta = ObjectMeta(name, options=ObjectMetaOptions(max_chunk_size=_CHUNK_BYTES))
        async with self._changing:
            await self._objects.put(name, cast(io.BufferedIOBase, file), meta)
            self._stored.add(name)

    async def read(self, name: str) -> bytes:
        await self.download(name, file := io.BytesIO())
        return file.getvalue()

    async def download(self, name: str, file: BinaryIO) -> None:
        """The client waits for ever on a download that stalls, and takes one that is cut for complete."""
        getting = asyncio.create_task(self._objects.get(name, writeinto=cast(io.BufferedIOBase, file)))
        try:
            position = -1
            while not getting.done() and position < (position := file.tell()):
                await asyncio.wait([getting], timeout=_STALL_S)
            if not getting.done():
                await self._client.close()  # Nothing else ends its subscription.
            if not getting.done() or getting.result().info.size != file.tell():
                raise AirtallyError(f"the download of {name} broke off")
        finally:
            getting.cancel()

    async def refresh_listing(self) -> None:
        """List the stored objects anew, and delete the chunks of uploads that were broken off."""
        async with self._changing:
            metas, chunks = await self._subjects(_METAS), await self._subjects(_CHUNKS)
            self._stored = {base64.urlsafe_b64decode(subject.removeprefix(_METAS)).decode() for subject in metas}
            if len(chunks) > len(metas):
                for subject in chunks - {await self._chunks_of(name) for name in list(self._stored)}:
                    await self._delete(subject)

    async def delete_unwanted(self, wanted: Collection[str]) -> None:
        """Delete what was not wanted last time either, so that a node has time to finish fetching it."""
        unwanted = self._stored.difference(wanted)
        for name in unwanted & self._unwanted:
            self._stored.discard(name)
            with contextlib.suppress(NotFoundError):
                chunks = await self._chunks_of(name)
                await self._delete(_METAS + base64.urlsafe_b64encode(name.encode()).decode())
                await self._delete(chunks)
        self._unwanted = unwanted

    async def _chunks_of(self, name: str) -> str:
        return _CHUNKS + (await self._objects.get_info(name)).nuid

    async def _subjects(self, prefix: str) -> set[str]:
        return set((await self._jetstream.stream_info(OBJECTS_STREAM, f"{prefix}>")).state.subjects or ())

    async def _delete(self, subject: str) -> None:
        """Message by message: nats-server 2.9.10 replays a purge at its next start, and then on the whole stream."""
        place = 1
        with contextlib.suppress(NotFoundError):
            while True:
                place = (await self._jetstream.get_msg(OBJECTS_STREAM, place, subject, next=True)).seq or 0
                await delete_message(self._client, OBJECTS_STREAM, place)
