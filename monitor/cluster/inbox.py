"""The hub's end of the events stream.

It is read by position, and not through a consumer, whose redeliveries would come after newer messages.
"""

import asyncio

import msgspec
import structlog
from nats.aio.client import Client

from monitor.cluster import protocol
from monitor.cluster.protocol import Parcel, UnreadableError
from store.errors import AirtallyError

log = structlog.get_logger()

_AT_ONCE = 256  # The further behind the hub is, the more heartbeats it can merge.
_ANSWER_S = 5


class Inbox:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._jetstream = client.jetstream()
        self._read: list[int] = []
        self.unread = 0
        """How many parcels the last `read` left waiting."""

    async def read(self) -> list[Parcel]:
        """The oldest parcels, in order. They come again until `clear` is called."""
        state = (await self._jetstream.stream_info(protocol.EVENTS_STREAM)).state
        places = range(state.first_seq, state.last_seq + 1)[:_AT_ONCE] if state.messages else ()
        asked = (self._jetstream.get_msg(protocol.EVENTS_STREAM, n, protocol.EVENTS_SUBJECT, next=True) for n in places)
        found = {message.seq or 0: message.data or b"" for message in await asyncio.gather(*asked)}
        parcels: list[Parcel] = []
        for _, data in sorted(found.items()):
            try:
                parcels.append(protocol.decode(data, Parcel))
            except UnreadableError as error:
                log.error("event skipped", cause=error)
        self._read, self.unread = sorted(found), state.messages - len(found)
        return parcels

    async def clear(self) -> None:
        """Delete what was read. The client's own call has the server overwrite each message first, which is slow."""
        subject = f"$JS.API.STREAM.MSG.DELETE.{protocol.EVENTS_STREAM}"
        orders = (msgspec.json.encode({"seq": place, "no_erase": True}) for place in self._read)
        for answer in await asyncio.gather(*(self._client.request(subject, order, _ANSWER_S) for order in orders)):
            if error := msgspec.json.decode(answer.data).get("error"):
                raise AirtallyError(error["description"])
