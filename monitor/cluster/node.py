"""A node: it takes streams from the queue, listens to them, and sends what it hears to the hub."""

import asyncio
import contextlib
import hashlib
import signal
import socket
import time
from collections.abc import Iterable, Sequence
from functools import partial

import structlog
from nats.aio.client import Client
from nats.js import JetStreamContext

from monitor.base.processes import cores
from monitor.base.systemd import notify
from monitor.cluster import protocol, tickets
from monitor.cluster.calls import answer_calls
from monitor.cluster.catalogue import CatalogueFetcher
from monitor.cluster.leases import Answer, Leases
from monitor.cluster.link import FAILURES, Link, until
from monitor.cluster.node_workers import NodeWorkers
from monitor.cluster.objects import PLAN, SharedObjects
from monitor.cluster.plans import localised
from monitor.cluster.protocol import NodeReport, Plan
from monitor.cluster.questions import Answers, Question
from monitor.cluster.retrier import Retrier
from monitor.cluster.roster import Roster
from monitor.cluster.spool import Spool
from monitor.config import Config
from monitor.config.cluster import ClusterConfig
from monitor.pipeline.messages import PAUSED, REMOVED, Message

log = structlog.get_logger()

HANDED_OVER = "it was handed to another node"

_STREAMS_A_CORE = 100
_POLL_S = 0.5
_STEP_S = 0.1
_LEASES_FOR_HAND_OVER = 3
_LEASES_FOR_A_WORKER = 3  # A lost worker has this long to restart before the streams are offered to other nodes.
_LAST_MESSAGES_S = 5.0
_STORING = "write the spool"


class Node:
    def __init__(self, config: Config, cluster: ClusterConfig) -> None:
        self._data = config.data
        self._name = cluster.name or socket.gethostname()
        self._id = hashlib.sha256(repr((socket.gethostname(), self._name, config.data)).encode()).hexdigest()[:16]
        self._capacity = cluster.capacity or _STREAMS_A_CORE * (config.workers or cores())
        self._link = Link(cluster, f"airtally node {self._name}")
        self._retrier = Retrier()
        self._roster = Roster()
        self._leases = Leases(self._id, self._name, self._capacity)
        self._spool = Spool(config.data, self._id, self._name)
        self._fetcher = CatalogueFetcher(config.data)
        self._workers = NodeWorkers(config, self._capacity, self._consume)
        self._answers = Answers(self._workers)
        self._client: Client | None = None
        self._plan: Plan | None = None
        self._plan_name: str | None = None
        self._planning = asyncio.Lock()
        self._news = asyncio.Event()
        """Set it to have the next heartbeat sent at once."""
        self._ready = self._stopping = False
        self._able_until = 0.0

    async def run(self) -> None:
        """Run until SIGTERM or SIGINT. A second signal cuts short the hand-over."""
        signals: asyncio.Queue[None] = asyncio.Queue()
        for number in signal.SIGTERM, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, None)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        log.info("starting", node=self._name, capacity=self._capacity, data=self._data)
        notify("READY=1")  # Fetching a catalogue can take longer than systemd would wait.
        async with asyncio.TaskGroup() as tasks:
            workers = tasks.create_task(self._workers.run())
            link = tasks.create_task(self._link.keep(self._session))
            beat = tasks.create_task(self._keep_beating())
            store = tasks.create_task(self._retrier.repeat(_STORING, self._spool.store, 1, self._spool.submitted))
            await signals.get()
            notify("STOPPING=1")
            await self._hand_over(signals)
            beat.cancel()
            self._workers.close()
            await workers
            await self._send_last_messages()
            link.cancel()
            store.cancel()
        await self._spool.store()
        log.info("stopped", batches_unsent=len(self._spool))

    def close(self) -> None:
        self._answers.close()
        self._spool.close()

    def _consume(self, messages: Sequence[Message]) -> None:
        self._leases.note(messages)
        self._spool.submit(messages)

    def _peers(self, patience_s: float | None = None) -> list[NodeReport]:
        live = self._roster.live(patience_s or self._plan.timing.patience_s) if self._plan else []
        return [status for status in live if status.id != self._id]

    async def _session(self, client: Client) -> None:
        await self._roster.listen(client)
        self._client = client
        self._news.set()
        repeat = self._retrier.repeat
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(
                answer_calls(client, f"{protocol.AIR_SUBJECT}.{self._id}", Question, self._answers.answer)
            )
            tasks.create_task(repeat("send events", partial(self._spool.send, client), 1, self._spool.stored))
            objects = await self._retrier.until_success("find the hub's plan", partial(SharedObjects.open, client))
            queue = await tickets.join_queue(client)
            tasks.create_task(repeat("read the hub's plan", partial(self._read_plan, objects), _POLL_S))
            tasks.create_task(repeat("fetch the catalogue", partial(self._fetcher.fetch, objects), _POLL_S))
            tasks.create_task(repeat("take streams", partial(self._draw, queue, objects), _STEP_S))

    async def _read_plan(self, objects: SharedObjects) -> None:
        async with self._planning:
            name = await objects.current(PLAN)
            if name and name != self._plan_name:
                plan: Plan = await asyncio.to_thread(protocol.decode, await objects.read(name), Plan)
                self._plan, self._plan_name = localised(plan, self._data / "files"), name
                self._news.set()

    async def _draw(self, queue: JetStreamContext.PullSubscription, objects: SharedObjects) -> None:
        if self._plan and self._knows_the_nodes(self._plan) and (room := self._leases.room()) > 0:
            drawn = await tickets.draw(queue, room, _POLL_S)
            if not all(ticket.fits(self._plan) for ticket in drawn):
                await self._read_plan(objects)  # The ticket may be newer than the plan.
            peers = self._peers()
            await self._publish(filter(None, [self._leases.take(ticket, self._plan, peers) for ticket in drawn]))
            if drawn:
                self._news.set()

    async def _keep_beating(self) -> None:
        """Review the leases, report to the others and feed the watchdog. This goes on while NATS is out of reach."""
        while True:
            self._news.clear()
            if self._plan:
                await self._beat(self._plan)
            troubles = [*filter(None, [self._link.trouble, self._workers.disk_trouble()]), *self._retrier.troubles()]
            summary = "; ".join([f"{len(self._leases.held)} of {self._capacity} streams", *troubles])
            notify(f"WATCHDOG=1\nSTATUS={' '.join(summary.split())}")
            await asyncio.sleep(_STEP_S)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._plan.timing.beat_s - _STEP_S if self._plan else 1):
                    await self._news.wait()

    async def _beat(self, plan: Plan) -> None:
        if self._fetcher.name:
            self._workers.configure(plan.settings, plan.retentions)
        answers: list[Answer] = []
        if self._workers.generation() is not None:
            self._able_until = time.monotonic() + _LEASES_FOR_A_WORKER * plan.timing.lease_s
            if not self._ready and self._knows_the_nodes(plan):
                self._ready = True
                log.info("ready")
        if self._ready:
            answers = self._leases.review(plan, self._peers(), time.monotonic(), willing=self._is_willing())
            streams = {name: plan.streams[name] for name in self._leases.held}
            self._workers.listen(streams, partial(_cause_of_leaving, plan))
        await self._publish([(protocol.STATUS_SUBJECT, protocol.encode(self._status())), *answers])

    def _knows_the_nodes(self, plan: Plan) -> bool:
        """A node that has not yet heard from the others would think that every stream is its own."""
        return self._roster.listened_s() > plan.timing.roll_call_s

    def _is_willing(self) -> bool:
        able = time.monotonic() < self._able_until and not self._retrier.is_failing(_STORING)
        return self._ready and able and not self._stopping

    def _status(self, *, gone: bool = False) -> NodeReport:
        in_use = self._fetcher.whole and self._workers.generation() == self._fetcher.generation
        catalogue = self._fetcher.name if in_use else None
        state = (self._capacity, self._is_willing(), self._leases.held, self._workers.load(), catalogue, gone)
        return NodeReport(self._id, self._name, time.time(), *state, self._workers.disk_trouble())

    async def _publish(self, messages: Iterable[Answer]) -> None:
        """Failures are ignored, because the next heartbeat repeats these messages."""
        if self._client:
            with contextlib.suppress(*FAILURES):
                async with asyncio.timeout(1):
                    for subject, data in messages:
                        await self._client.publish(subject, data)

    async def _hand_over(self, signals: asyncio.Queue[None]) -> None:
        self._stopping = True
        self._news.set()
        if self._plan:
            log.info("handing over; signal again to stop at once", streams=len(self._leases.held))
            most_s = _LEASES_FOR_HAND_OVER * self._plan.timing.lease_s
            peers = partial(self._peers, most_s)  # One that has missed some beats may only be held up.
            await until(lambda: signals.qsize() or not self._leases.is_awaiting_takeover(peers()), most_s)

    async def _send_last_messages(self) -> None:
        await self._publish([(protocol.STATUS_SUBJECT, protocol.encode(self._status(gone=True)))])
        await until(lambda: self._link.trouble or not len(self._spool), _LAST_MESSAGES_S)


def _cause_of_leaving(plan: Plan, stream: str) -> str:
    if stream in plan.streams:
        return HANDED_OVER
    return PAUSED if stream in plan.paused else REMOVED
