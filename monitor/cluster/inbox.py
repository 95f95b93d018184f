"""The hub's end of the events stream.

It is read by position, and not through a consumer, whose redeliveries would come after newer messages.
"""

import asyncio

import structlog
from nats.aio.client import Client

from monitor.cluster import protocol
from monitor.cluster.layout import delete_message
from monitor.cluster.protocol import Parcel, UnreadableError

log = structlog.get_logger()

_AT_ONCE = 256  # The further behind the hub is, the more heartbeats it can merge.
_BYTES_AT_ONCE = 8 << 20  # A server drops a client that has 64 MB waiting.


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
        most = min(_AT_ONCE, _BYTES_AT_ONCE * state.messages // max(1, state.bytes))
        places = range(state.first_seq, state.last_seq + 1)[:most]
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
        """Delete what was read."""
        await asyncio.gather(*(delete_message(self._client, protocol.EVENTS_STREAM, place) for place in self._read))
