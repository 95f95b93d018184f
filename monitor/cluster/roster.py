"""The last status of each node. It decides nothing: who holds a ticket is JetStream's word."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import NoRespondersError

from monitor.cluster import protocol
from monitor.cluster.protocol import HubAnswer, NodeReport, Timing
from store.errors import AirtallyError

_FORGET_S = 86_400
_HUB_ANSWER_S = 2


@dataclass(frozen=True, slots=True)
class Seen:
    status: NodeReport
    at: float
    """On the monotonic clock."""


async def ask_hub(client: Client) -> HubAnswer | None:
    """None if no hub is running."""
    try:
        answer = await client.request(protocol.HUB_SUBJECT, timeout=_HUB_ANSWER_S)
    except (NoRespondersError, TimeoutError):
        return None
    return protocol.decode(answer.data, HubAnswer)


async def live_nodes(client: Client, timing: Timing) -> dict[str, str]:
    """Their names by their ids. Without the hub that takes a while."""
    if (hub := await ask_hub(client)) and hub.nodes is not None:
        return hub.nodes
    await (roster := Roster()).listen(client)
    await asyncio.sleep(timing.roll_call_s)
    return {id: seen.status.name for id, seen in roster.seen.items()}


class Roster:
    """`greet` is called with the first status of a node."""

    def __init__(self, greet: Callable[[NodeReport], None] = lambda status: None) -> None:
        self.seen: dict[str, Seen] = {}
        self._greet = greet
        self._listening_since = float("inf")

    async def listen(self, client: Client) -> None:
        await client.subscribe(protocol.STATUS_SUBJECT, cb=self._take)
        self._listening_since = time.monotonic()

    def listened_s(self) -> float:
        """On this connection."""
        return time.monotonic() - self._listening_since

    def live(self, patience_s: float) -> list[NodeReport]:
        now = time.monotonic()
        self.seen = {id: seen for id, seen in self.seen.items() if now - seen.at < _FORGET_S}
        return [seen.status for seen in self.seen.values() if now - seen.at < patience_s]

    async def _take(self, message: Msg) -> None:
        with contextlib.suppress(AirtallyError):  # The events and the plan tell of another version.
            status: NodeReport = protocol.decode(message.data, NodeReport)
            if status.gone:
                self.seen.pop(status.id, None)
                return
            if status.id not in self.seen:
                self._greet(status)
            self.seen[status.id] = Seen(status, time.monotonic())
