"""Reading the nodes' batches from the events stream, on the hub.

It is read by position, and not through a consumer, whose redeliveries would come after newer messages.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

import structlog
from nats.aio.client import Client

from monitor.cluster import protocol
from monitor.cluster.layout import delete_message
from monitor.cluster.protocol import MessageBatch, UnreadableError

log = structlog.get_logger()

T = TypeVar("T")

_AT_ONCE = 4096  # The further behind the hub is, the more heartbeats it can merge: this is 25 s of 40 nodes.
_IN_FLIGHT = 256
_BYTES_AT_ONCE = 8 << 20  # A server drops a client that has 64 MB waiting.


class Inbox:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._jetstream = client.jetstream()
        self._read: list[int] = []
        self.unread = 0
        """How many batches the last `read` left waiting."""

    async def read(self) -> list[MessageBatch]:
        """The oldest batches, in order. They come again until `clear` is called."""
        state = (await self._jetstream.stream_info(protocol.EVENTS_STREAM)).state
        most = min(_AT_ONCE, _BYTES_AT_ONCE * state.messages // max(1, state.bytes))
        places = range(state.first_seq, state.last_seq + 1)[:most]
        get = partial(self._jetstream.get_msg, protocol.EVENTS_STREAM, subject=protocol.EVENTS_SUBJECT, next=True)
        found = {message.seq or 0: message.data or b"" for message in await _for_each(get, places)}
        batches: list[MessageBatch] = []
        for _, data in sorted(found.items()):
            try:
                batches.append(protocol.decode(data, MessageBatch))
            except UnreadableError as error:
                log.error("event skipped", cause=error)
        self._read, self.unread = sorted(found), state.messages - len(found)
        return batches

    async def clear(self) -> None:
        """Delete what was read."""
        await _for_each(partial(delete_message, self._client, protocol.EVENTS_STREAM), self._read)


async def _for_each(request: Callable[[int], Awaitable[T]], places: Sequence[int]) -> list[T]:
    answers: list[T] = []
    for start in range(0, len(places), _IN_FLIGHT):
        answers += await asyncio.gather(*map(request, places[start : start + _IN_FLIGHT]))
    return answers
