"""A cluster's hub: it hands out the streams and the catalogue, and enters the nodes' events in the journal."""

import asyncio
import math
import secrets
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any, Self

import structlog
from msgspec.structs import replace
from nats.aio.client import Client
from nats.aio.msg import Msg

from monitor.cluster import protocol, tickets
from monitor.cluster.catalogue import CataloguePublisher
from monitor.cluster.collector import Collector
from monitor.cluster.inbox import Inbox
from monitor.cluster.layout import lay_out
from monitor.cluster.link import Link, RefusedError
from monitor.cluster.merger import StreamMerger
from monitor.cluster.objects import PLAN, SharedObjects
from monitor.cluster.plans import make_plan
from monitor.cluster.protocol import HubAnswer, MessageBatch, NodeReport, Timing
from monitor.cluster.retrier import Retrier
from monitor.cluster.roster import Roster, ask_hub
from monitor.config import Config
from monitor.config.cluster import ClusterConfig
from monitor.config.streams import StreamConfig
from monitor.pipeline.messages import Message
from monitor.runtime.intake import enter
from monitor.runtime.message_buffer import MessageBuffer
from monitor.runtime.status import NodeStatus, WorkerStatus
from monitor.runtime.status_board import StatusBoard
from store.journal import Journal, JournalError

log = structlog.get_logger()

_POLL_S = 0.2
_SWEEP_S = 1.0
_LONGEST_REST_S = 3.0
_AUDIT_S = 20.0
_CLOCK_ERROR_S = 2.0

Write = Callable[[Callable[[Journal], Any]], Awaitable[Any]]


class Hub:
    def __init__(self, config: Config, cluster: ClusterConfig, board: StatusBoard, write: Write) -> None:
        self._config, self._cluster, self._board, self._write = config, cluster, board, write
        self._timing = Timing(cluster.lease_s)
        self._link = Link(cluster, "airtally hub")
        self._retrier = Retrier()
        self._roster = Roster(_on_join)
        self._merger = StreamMerger(self._timing)
        self._publisher = CataloguePublisher(config.data)
        self._collector = Collector(config)
        self._plan = make_plan(config, self._timing, config.streams)
        self._plan_name: str | None = None
        self._replanned, self._behind = asyncio.Event(), asyncio.Event()
        self._swept_at = -math.inf
        self._id = secrets.token_hex(8)
        self._tasks = asyncio.TaskGroup()

    async def __aenter__(self) -> Self:
        await self._tasks.__aenter__()
        self._running = self._tasks.create_task(self._link.keep(self._session))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._running.cancel()
        await self._tasks.__aexit__(None, None, None)

    def set_streams(self, streams: Iterable[StreamConfig]) -> None:
        self._plan = make_plan(self._config, self._timing, streams)
        self._replanned.set()

    def workers(self) -> list[WorkerStatus]:
        return []

    def nodes(self) -> list[NodeStatus]:
        names, nodes = self._names(), []
        for id, seen in self._roster.seen.items():
            status, silent_s = seen.status, time.monotonic() - seen.at
            up = silent_s < self._timing.patience_s
            current = status.catalogue is not None and status.catalogue == self._publisher.name
            figures = (len(status.leases) * up, status.capacity, status.load * up)
            nodes.append(NodeStatus(names[id], up, time.time() - silent_s, *figures, current))
        return nodes

    def troubles(self) -> list[str]:
        if self._link.trouble:
            return [self._link.trouble]
        own = self._retrier.troubles() or ([] if self._plan_name else ["setting up JetStream"])
        return [*own, *(f"node {node.name}: {node.trouble}" for node in self._live() if node.trouble)]

    def _live(self) -> list[NodeReport]:
        return self._roster.live(self._timing.patience_s)

    def _knows_the_nodes(self) -> bool:
        """Whether the hub has listened for long enough to have heard from every live node."""
        return self._roster.listened_s() > self._timing.patience_s

    def _names(self) -> dict[str, str]:
        """Each node's name by its id. Nodes on one machine have the same name unless they were given one."""
        statuses = [seen.status for seen in self._roster.seen.values()]
        counts = Counter(status.name for status in statuses)
        return {s.id: s.name if counts[s.name] == 1 else f"{s.name} ({s.id[:6]})" for s in statuses}

    async def _session(self, client: Client) -> None:
        await self._be_the_only_hub(client)
        await self._roster.listen(client)
        objects = await self._retrier.until_success("set up JetStream", partial(self._set_up, client))
        repeat = self._retrier.repeat
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(
                repeat("enter the nodes' events", partial(self._enter, Inbox(client)), _POLL_S, self._behind)
            )
            if self._config.archive.enabled:
                collect = partial(self._collector.collect, client, self._live)
                tasks.create_task(repeat("collect clips and the air on hold", collect, _SWEEP_S))
            tasks.create_task(repeat("tidy the object store", partial(self._tidy, objects), _AUDIT_S))
            tasks.create_task(repeat("publish the catalogue", partial(self._publish_catalogue, objects), _POLL_S))
            tasks.create_task(
                repeat("hand out the streams", partial(self._hand_out, client, objects), _AUDIT_S, self._replanned)
            )

    async def _be_the_only_hub(self, client: Client) -> None:
        """Refuse to run beside another hub, since each would get only some of the events."""

        async def answer(message: Msg) -> None:
            nodes = {status.id: status.name for status in self._live()} if self._knows_the_nodes() else None
            await message.respond(protocol.encode(HubAnswer(self._id, nodes)))

        if (rival := await ask_hub(client)) and rival.id != self._id:
            raise RefusedError("another hub is running on this NATS account")
        await client.subscribe(protocol.HUB_SUBJECT, cb=answer)

    async def _set_up(self, client: Client) -> SharedObjects:
        await lay_out(client.jetstream(), self._cluster)
        objects = await SharedObjects.open(client)
        await objects.refresh_listing()
        return objects

    async def _hand_out(self, client: Client, objects: SharedObjects) -> None:
        """Publish the plan and its tickets. This also runs periodically, to restore whatever NATS has lost."""
        queue = await lay_out(client.jetstream(), self._cluster)
        retentions = await self._write(lambda journal: journal.streams.retentions())
        plan = replace(self._plan, queue=queue, retentions=retentions)
        self._plan_name = await objects.publish(PLAN, await asyncio.to_thread(protocol.encode, plan))
        await tickets.issue(client, plan)

    async def _publish_catalogue(self, objects: SharedObjects) -> None:
        if not self._publisher.is_current(objects):
            await self._publisher.publish(objects)

    async def _tidy(self, objects: SharedObjects) -> None:
        """List the object store anew, so that missing objects are uploaded again, and delete outdated ones."""
        await objects.refresh_listing()
        if self._plan_name and self._publisher.name:
            await objects.delete_unwanted({self._plan_name, *self._publisher.objects})

    async def _enter(self, inbox: Inbox) -> None:
        writing_s = 0.0
        if batches := await inbox.read():
            began = time.monotonic()
            await self._record(await self._write(partial(_not_yet_entered, batches=batches)))
            writing_s = time.monotonic() - began
        await inbox.clear()
        if inbox.unread:
            self._behind.set()
        elif time.monotonic() - self._swept_at > _SWEEP_S and self._knows_the_nodes():
            self._swept_at = time.monotonic()
            await self._sweep()
        await asyncio.sleep(min(writing_s, _LONGEST_REST_S))  # The webhooks need their turn at the journal.

    async def _record(self, batches: list[MessageBatch]) -> None:
        messages = MessageBuffer(sys.maxsize)
        for batch in batches:
            messages.extend(self._merger.take(batch, time.monotonic()))
        await self._commit(list(messages), batches)

    async def _sweep(self) -> None:
        live, names = self._live(), self._names()
        self._board.set_nodes({stream: names[status.id] for status in live for stream in status.leases})
        streams = ((name, stream.node) for name, stream in self._plan.streams.items())
        if downs := list(self._merger.sweep(streams, live, time.monotonic())):
            await self._commit(downs, [])

    async def _commit(self, messages: Sequence[Message], batches: list[MessageBatch]) -> None:
        try:
            await self._write(partial(_enter_once, messages=messages, batches=batches))
        except JournalError:
            self._merger = StreamMerger(self._timing)  # The merger's state assumes that these messages were stored.
            raise
        self._board.take(messages)


def _on_join(status: NodeReport) -> None:
    log.info("node joined", node=status.name, capacity=status.capacity)
    if abs(error_s := status.at - time.time()) > _CLOCK_ERROR_S:
        log.warning("a node's clock differs from the hub's", node=status.name, ahead_s=round(error_s, 1))


def _not_yet_entered(journal: Journal, batches: list[MessageBatch]) -> list[MessageBatch]:
    last = {sender: journal.receipts.last(sender) for sender in {batch.sender for batch in batches}}
    new = []
    for batch in batches:
        if batch.number > last[batch.sender]:
            last[batch.sender] = batch.number
            new.append(batch)
    return new


def _enter_once(journal: Journal, messages: Sequence[Message], batches: list[MessageBatch]) -> None:
    with journal.transaction():
        enter(journal, messages)
        for batch in batches:
            journal.receipts.save(batch.sender, batch.number)
