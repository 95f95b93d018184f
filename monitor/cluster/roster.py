"""The last report of each node. It only informs: JetStream alone decides who holds a ticket."""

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
    """When it arrived, on the monotonic clock."""


async def ask_hub(client: Client) -> HubAnswer | None:
    """The answer of the hub, or None if no hub is running."""
    try:
        answer = await client.request(protocol.HUB_SUBJECT, timeout=_HUB_ANSWER_S)
    except (NoRespondersError, TimeoutError):
        return None
    return protocol.decode(answer.data, HubAnswer)


async def live_nodes(client: Client, timing: Timing) -> dict[str, str]:
    """The live nodes' names by their ids. Without a hub to ask, this waits for a round of their reports."""
    if (hub := await ask_hub(client)) and hub.nodes is not None:
        return hub.nodes
    await (roster := Roster()).listen(client)
    await asyncio.sleep(timing.roll_call_s)
    return {id: seen.status.name for id, seen in roster.seen.items()}


class Roster:
    """`on_join` is called with the first status of a node."""

    def __init__(self, on_join: Callable[[NodeReport], None] = lambda status: None) -> None:
        self.seen: dict[str, Seen] = {}
        self._on_join = on_join
        self._listening_since = float("inf")

    async def listen(self, client: Client) -> None:
        await client.subscribe(protocol.STATUS_SUBJECT, cb=self._take)
        self._listening_since = time.monotonic()

    def listened_s(self) -> float:
        """For how long reports have been received on the current connection."""
        return time.monotonic() - self._listening_since

    def live(self, patience_s: float) -> list[NodeReport]:
        now = time.monotonic()
        self.seen = {id: seen for id, seen in self.seen.items() if now - seen.at < _FORGET_S}
        return [seen.status for seen in self.seen.values() if now - seen.at < patience_s]

    async def _take(self, message: Msg) -> None:
        with contextlib.suppress(
            AirtallyError
        ):  # A mismatch of versions is reported where events and the plan are read.
            status: NodeReport = protocol.decode(message.data, NodeReport)
            if status.gone:
                self.seen.pop(status.id, None)
                return
            if status.id not in self.seen:
                self._on_join(status)
            self.seen[status.id] = Seen(status, time.monotonic())
