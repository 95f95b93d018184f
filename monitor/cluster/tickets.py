"""The work queue: one ticket for each stream that any node may take.

A node holds a ticket by saying that its work is in progress. When it falls silent, JetStream gives it to another.
"""

import asyncio
import hashlib
from dataclasses import dataclass

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext

from monitor.cluster import protocol
from monitor.cluster.protocol import Plan

RENEW, RELEASE, DISCARD = Msg.Ack.Progress, Msg.Ack.Nak, Msg.Ack.Ack

_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class Ticket:
    queue: str
    stream: str
    delivery: tuple[float, int]
    reply: str
    """The subject to which its acknowledgements go, on any connection."""

    def fits(self, plan: Plan) -> bool:
        return self.queue == plan.queue and plan.is_free(self.stream)


async def issue(client: Client, plan: Plan) -> None:
    """Issue the tickets that are missing. The nodes discard those of streams that have left the plan."""
    jetstream = client.jetstream()
    issued = (
        await jetstream.stream_info(protocol.TICKETS_STREAM, f"{protocol.TICKETS_SUBJECT}.*")
    ).state.subjects or {}
    missing = [name for name in plan.streams if plan.is_free(name) and _subject(name) not in issued]
    for start in range(0, len(missing), _AT_ONCE):
        names = missing[start : start + _AT_ONCE]
        await asyncio.gather(*(jetstream.publish(_subject(name), f"{plan.queue} {name}".encode()) for name in names))


async def join_queue(client: Client) -> JetStreamContext.PullSubscription:
    return await client.jetstream().pull_subscribe_bind(protocol.TICKETS_CONSUMER, protocol.TICKETS_STREAM)


async def draw(queue: JetStreamContext.PullSubscription, most: int, wait_s: float) -> list[Ticket]:
    try:
        messages = await queue.fetch(min(most, _AT_ONCE), wait_s)
    except TimeoutError:
        return []
    for surplus in messages[most:]:  # They answer an earlier request, and came too late for it.
        await surplus.nak()
    return list(map(_ticket, messages[:most]))


def _ticket(message: Msg) -> Ticket:
    queue, _, stream = message.data.decode(errors="replace").partition(" ")
    delivery = message.metadata.timestamp.timestamp(), message.metadata.sequence.consumer
    return Ticket(queue, stream, delivery, message.reply)


def _subject(stream: str) -> str:
    """A stream's name is hashed, since it may hold dots, spaces and wildcards."""
    return f"{protocol.TICKETS_SUBJECT}.{hashlib.sha256(stream.encode()).hexdigest()[:20]}"
