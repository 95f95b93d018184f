"""The main process: it joins the workers or the hub to the journal, webhooks and HTTP, and obeys signals."""

import asyncio
import contextlib
import itertools
import math
import shutil
import signal
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol, Self, TypeVar

import structlog
from msgspec.structs import replace

from monitor.added_streams.editor import all_streams, declare_streams
from monitor.base.systemd import notify
from monitor.base.task_groups import ungrouped
from monitor.cluster import require_nats
from monitor.config import Config
from monitor.config.streams import StreamConfig
from monitor.daemon.air_store import air_store_of
from monitor.delivery.dispatcher import Dispatcher
from monitor.delivery.queues import declare_queues
from monitor.delivery.receivers import senders_of
from monitor.ledger import AirLog, Ledger
from monitor.pipeline.messages import Message
from monitor.runtime.air_tasks import run_air_tasks, update_mirror
from monitor.runtime.disk_watch import DiskWatch
from monitor.runtime.event_log import EventLog
from monitor.runtime.intake import Intake
from monitor.runtime.journal_thread import JournalThread
from monitor.runtime.pool import WorkerPool
from monitor.runtime.status import NodeStatus, StreamStatus, WorkerStatus
from monitor.runtime.status_board import StatusBoard
from monitor.web.server import serve
from store.errors import AirtallyError
from store.journal import Journal, JournalError

log = structlog.get_logger()

T = TypeVar("T")

_RELOADED = ("streams", "webhooks", "notify", "layouts", "dayparts")
_BEAT_S = 0.25
_PRUNE_EVERY_BEATS = 2400
_REFILL_EVERY_BEATS = 40
_LEAST_FREE_BYTES = 1 << 20  # SQLite reuses its log's pages, so it notices a full disk only later.


class StreamHost(Protocol):
    """Where streams are listened to. Leaving the context stops that, and hands over the last messages."""

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *_: object) -> None: ...

    def set_streams(self, streams: Iterable[StreamConfig]) -> None: ...

    def workers(self) -> Sequence[WorkerStatus]: ...

    def nodes(self) -> Sequence[NodeStatus]: ...

    def troubles(self) -> Sequence[str]: ...


class Daemon:
    """One machine's daemon, or a cluster's hub. On SIGHUP it calls `load` to read the config anew."""

    def __init__(self, config: Config, load: Callable[[], Config], journal_thread: JournalThread) -> None:
        self.config = config
        self.air = air_store_of(config)
        self._load = load
        self._journal_thread = journal_thread
        self._board = StatusBoard()
        self._dispatcher = Dispatcher(journal_thread.call)
        self._intake = Intake(journal_thread, self._dispatcher.wake)
        self._disk = DiskWatch(config.data, config.archive)
        self._host = self._choose_host()
        self._signals: asyncio.Queue[signal.Signals] = asyncio.Queue()
        self.config_problem: str | None = None
        self._applying = asyncio.Lock()
        self._listening = False
        self._added_revision: tuple[int, int] | None = None
        """That of the added streams which are in force."""

    def _choose_host(self) -> StreamHost:
        if self.config.cluster is None:
            return WorkerPool(self.config, self._consume)
        require_nats()
        from monitor.cluster.hub import Hub

        return Hub(self.config, self.config.cluster, self._board, self.write)

    def _consume(self, messages: Sequence[Message]) -> None:
        self._board.take(messages)
        self._intake.submit(messages)

    def streams(self) -> list[StreamStatus]:
        return list(self._board.streams.values())

    def workers(self) -> Sequence[WorkerStatus]:
        return self._host.workers()

    def nodes(self) -> Sequence[NodeStatus]:
        return self._host.nodes()

    def troubles(self) -> list[str]:
        """What keeps the daemon itself from doing its job. A station that is down is not among them."""
        found = [*filter(None, [self._intake.trouble, self._disk.trouble]), *self._host.troubles()]
        if self._added_revision is None:
            found.append("starting")
        try:
            if shutil.disk_usage(self.config.data).free < _LEAST_FREE_BYTES:
                found.append(f"the disk of {self.config.data} is full")
        except OSError as error:
            found.append(f"{self.config.data}: {error.strerror}")
        return found

    async def write(self, change: Callable[[Journal], T]) -> T:
        result = await self._journal_thread.call(change)
        self._dispatcher.wake()
        return result

    async def apply_streams(self) -> None:
        """Monitor the streams that the config and the journal now have. While it starts or stops, this does nothing."""
        async with self._applying:
            streams, revision = await self._journal_thread.call(partial(_streams_in_force, config=self.config))
            unheard_since = await self._journal_thread.call(_unheard_since)
            if self._listening:
                self._board.set_streams((stream.name for stream in streams if not stream.paused), unheard_since)
                self._host.set_streams(streams)
                self._added_revision = revision

    async def run(self) -> None:
        """Run until SIGTERM or SIGINT."""
        for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
            asyncio.get_running_loop().add_signal_handler(number, self._signals.put_nowait, number)
        events = EventLog(
            self._journal_thread, await self._journal_thread.call(lambda journal: journal.events.last_number())
        )
        async with serve(self) as url:
            log.info("listening", url=url, data=self.config.data, streams=len(self.config.streams))
            with ungrouped():
                await self._monitor(events)
        await events.show()
        if self._intake.trouble:
            raise AirtallyError(f"{self._intake.trouble}; the time since it last worked is an outage")
        log.info("stopped")

    async def _monitor(self, events: EventLog) -> None:
        # The webhooks are declared first, so that they get the events which recovery raises.
        await self._journal_thread.call(partial(_declare, config=self.config))
        await update_mirror(self.config)
        await self._journal_thread.call(partial(_recover, config=self.config))
        async with self._dispatcher, asyncio.TaskGroup() as tasks:
            intake = tasks.create_task(self._intake.run())
            streams, _ = await self._journal_thread.call(partial(_streams_in_force, config=self.config))
            async with self._host:
                self._listening = True
                if self.config.cluster:  # The hub's first plan must not take the added streams from the nodes.
                    self._host.set_streams(streams)
                await self._apply(self.config)
                housekeeping = tasks.create_task(self._housekeeping(events))
                disk_watch = tasks.create_task(self._disk.run())
                air_tasks = tasks.create_task(run_air_tasks(self))
                while await self._signals.get() == signal.SIGHUP:
                    await self._reload()
                self._listening = False
                housekeeping.cancel()
                disk_watch.cancel()
                air_tasks.cancel()
                notify("STOPPING=1")
            self._intake.close()
            await intake
            if not self.config.cluster and not self._intake.trouble:  # In a cluster, the plays go on.
                await self.write(lambda journal: Ledger(journal).settle(everything=True))
            await update_mirror(self.config)

    async def _apply(self, config: Config) -> None:
        """Put a config in force. The steps that can fail come first, so that a failure changes nothing."""
        senders = await asyncio.to_thread(senders_of, config)
        await self._journal_thread.call(partial(_declare, config=config))
        self.config = config
        for sender in senders:
            if sender.weakness:
                log.warning("a webhook's signature can be forged", webhook=sender.config.name, cause=sender.weakness)
        await self._dispatcher.set_senders(senders)
        await self.apply_streams()
        if not self._board.streams:
            log.warning("there is nothing to monitor: add a stream in the dashboard, or a [[stream]] to the config")

    async def _reload(self) -> None:
        try:
            wanted = await asyncio.to_thread(self._load)
            await self._apply(replace(self.config, **{key: getattr(wanted, key) for key in _RELOADED}))
        except AirtallyError as error:
            self.config_problem = f"the new config was rejected, and the old one stays: {error}"
            log.error("config rejected; the old one stays", cause=error)
            return
        self.config_problem = None
        if unapplied := [key for key in Config.__struct_fields__ if getattr(wanted, key) != getattr(self.config, key)]:
            self.config_problem = f"these settings change only at a restart: {', '.join(unapplied)}"
            log.warning("these settings change only at a restart", settings=", ".join(unapplied))
        log.info("config reloaded", streams=len(wanted.streams), webhooks=len(wanted.webhooks))

    async def _housekeeping(self, events: EventLog) -> None:
        """The watchdog is fed only after a call to the journal's thread, so that it notices if either is stuck."""
        ready = False
        if self.config.cluster:  # NATS may be down for longer than systemd would wait, and a restart would not help.
            notify("READY=1")
        for beat in itertools.count(1):
            if beat % _REFILL_EVERY_BEATS == 1:
                await self._journal_thread.refill_reserve()
            with contextlib.suppress(JournalError):  # The intake reports a journal that does not work.
                await events.show()
                if await self._journal_thread.call(lambda j: j.added_streams.revision()) != self._added_revision:
                    await self.apply_streams()  # Another process has changed them.
                if beat % _PRUNE_EVERY_BEATS == 0:
                    await events.prune()
            if not ready and not self._host.troubles():
                ready = True
                notify("READY=1")
                log.info("ready")
            if beat % 4 == 0:
                notify(f"WATCHDOG=1\nSTATUS={self._summary()}")
            await asyncio.sleep(_BEAT_S)

    def _summary(self) -> str:
        up = sum(stream.state in ("up", "silent") for stream in self._board.streams.values())
        parts = [f"{up} of {len(self._board.streams)} streams up", *self.troubles(), self.config_problem]
        return "; ".join(filter(None, parts)).replace("\n", " ")


def _declare(journal: Journal, config: Config) -> None:
    with journal.transaction():
        config.check_named_streams(journal.streams.zones())
        declare_queues(journal, config.receivers)
        declare_streams(journal, all_streams(journal, config.streams))


def _streams_in_force(journal: Journal, config: Config) -> tuple[list[StreamConfig], tuple[int, int]]:
    """All the streams, as they are listened to, and the revision of the added ones."""
    with journal.transaction():
        declare_streams(journal, config.streams)  # A command without this config may have added one of its names.
        streams = [stream.for_listening() for stream in all_streams(journal, config.streams)]
        return streams, journal.added_streams.revision()


def _unheard_since(journal: Journal) -> dict[str, float]:
    """When each stream was last heard or, if it never was, first tried."""
    air = journal.air
    return {
        name: at for name in journal.streams.zones() if (at := air.monitored_until(name) or air.first_on_record(name))
    }


def _recover(journal: Journal, config: Config) -> None:
    AirLog(journal).recover()
    Ledger(journal).recover(-math.inf if config.cluster else time.time())  # Nodes have listened meanwhile.
