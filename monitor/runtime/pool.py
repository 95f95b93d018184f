"""Worker processes: spreading streams over them, and replacing those that die or hang."""

import asyncio
import contextlib
import math
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import msgspec
import structlog

from monitor.base.processes import cores
from monitor.config import Config
from monitor.config.streams import StreamConfig
from monitor.pipeline.messages import CHANGED, PAUSED, REMOVED, Down, Message
from monitor.runtime.channel import Drop, Listen, Setup, WorkerChannel, WorkerCommand, WorkerReport
from monitor.runtime.freeze_watch import TICK_S, FreezeWatch
from monitor.runtime.status import NodeStatus, WorkerStatus

log = structlog.get_logger()

_STREAMS_BEFORE_ANOTHER_WORKER = 16  # They fill a small part of a core, and a worker costs more memory than they do.
_START_S = 600.0  # A first start compiles the kernels, maybe on a busy machine.
_HUNG_S = 60.0
_STOP_S = 10.0
_RESTART_WAITS_S = (0, 1, 2, 5, 10, 30)
_SETTLED_S = 10.0  # A worker that lasted this long is restarted at once.
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
_MOST_SPARE_WORKERS = 8  # So many halvings single out one stream of 256.

Consumer = Callable[[Sequence[Message]], None]


class WorkerPool:
    """Listens to the streams that it is given, and hands what it hears to `consume`. Leaving it stops the workers."""

    def __init__(self, config: Config, consume: Consumer) -> None:
        self._config = msgspec.structs.replace(config, streams=(), webhooks=(), notify=(), cluster=None)
        self._consume = consume
        self._most_workers = config.workers or cores()
        self._enough_streams = 1 if config.workers else _STREAMS_BEFORE_ANOTHER_WORKER
        self._workers: list[_Worker] = []
        self._worker_of: dict[str, _Worker] = {}
        self._tasks = asyncio.TaskGroup()

    async def __aenter__(self) -> Self:
        await self._tasks.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()
        await self._tasks.__aexit__(None, None, None)

    def prepare(self, streams: int) -> None:
        """Start the workers that so many streams would need."""
        while len(self._workers) < min(self._most_workers, math.ceil(streams / self._enough_streams)):
            self._start_worker()

    def add(self, stream: StreamConfig) -> None:
        """Start a stream, or restart it if its settings differ."""
        current = self._worker_of.get(stream.name)
        worker = self._owner_of(stream.device) or current or self._least_loaded()
        if current and current is not worker:
            self.remove(stream.name, CHANGED)
        self._worker_of[stream.name] = worker
        if worker.streams.get(stream.name) != stream:
            worker.streams[stream.name] = stream
            worker.send(Listen(stream))

    def remove(self, name: str, cause: str = REMOVED) -> None:
        """Its last messages follow, ending with a `Down` that gives `cause`."""
        if worker := self._worker_of.pop(name, None):
            del worker.streams[name]
            worker.send(Drop(name, cause))

    def set_streams(self, streams: Iterable[StreamConfig]) -> None:
        wanted = {stream.name: stream for stream in streams}
        for name in self._worker_of.keys() - wanted.keys():
            self.remove(name)
        for stream in wanted.values():
            if stream.paused:
                self.remove(stream.name, PAUSED)
            else:
                self.add(stream)

    def workers(self) -> list[WorkerStatus]:
        return [WorkerStatus(w.name, len(w.streams), w.load, w.restarts) for w in self._workers]

    def nodes(self) -> list[NodeStatus]:
        return []

    def troubles(self) -> list[str]:
        return [trouble for worker in self._workers if (trouble := worker.trouble())]

    def generation(self) -> int | None:
        """The oldest catalogue that a running worker matches against."""
        return min((worker.generation for worker in self._workers if worker.ready), default=None)

    def _owner_of(self, device: str | None) -> "_Worker | None":
        """Only one process can open a sound card."""
        owners = (w for w in self._workers for stream in w.streams.values() if stream.device == device)
        return next(owners, None) if device else None

    def _least_loaded(self) -> "_Worker":
        worker = min(self._workers, key=lambda worker: (worker.suspect, len(worker.streams)), default=None)
        if worker and (len(worker.streams) < self._enough_streams or len(self._workers) >= self._most_workers):
            return worker
        return self._start_worker()

    def _split(self, crashed: "_Worker") -> None:
        """A stream that makes a library crash ends up alone, and so stops taking others down with it."""
        sources = list(dict.fromkeys(stream.device or stream.name for stream in crashed.streams.values()))
        if len(sources) > 1 and len(self._workers) < self._most_workers + _MOST_SPARE_WORKERS:
            spare = self._start_worker()
            for name, stream in list(crashed.streams.items()):
                if (stream.device or name) in sources[1::2]:
                    self._worker_of[name], spare.streams[name] = spare, crashed.streams.pop(name)

    def _start_worker(self) -> "_Worker":
        worker = _Worker(f"worker-{len(self._workers) + 1}", self._config, self._consume, self._split)
        self._workers.append(worker)
        self._tasks.create_task(worker.keep_running())
        return worker


class _Worker:
    """Supervises one worker process, and starts a new one with the same streams when that is lost."""

    def __init__(self, name: str, config: Config, consume: Consumer, crashed: Callable[["_Worker"], None]) -> None:
        self.name = name
        self.streams: dict[str, StreamConfig] = {}
        self.ready = False
        self.load = 0.0
        self.generation = 0
        self.restarts = 0
        self.suspect = False
        """Whether its last process crashed."""
        self._config = config
        self._consume = consume
        self._crashed = crashed
        self._channel: WorkerChannel[WorkerReport] | None = None
        self._deadline: asyncio.Timeout | None = None
        self._stopping = asyncio.Event()
        self._watch = FreezeWatch()

    def trouble(self) -> str | None:
        if not self.ready:
            return f"{self.name} is {'restarting' if self.restarts else 'starting'}"
        return f"{self.name} does not answer" if self._watch.frozen else None

    def send(self, command: WorkerCommand) -> None:
        if self._channel and not self._stopping.is_set():
            self._channel.send(command)

    def stop(self) -> None:
        self._stopping.set()
        if self._channel and self._deadline and not self._deadline.expired():
            self._channel.finish()
            self._deadline.reschedule(asyncio.get_running_loop().time() + (_STOP_S if self.ready else 0))

    async def keep_running(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            began, status = time.monotonic(), 0
            try:
                status = await self._run_process()
                cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            except TimeoutError:
                cause = "stopped answering"
            except OSError as error:
                cause = f"could not start: {error}"
            if self._stopping.is_set():
                return
            self.restarts += 1
            log.error("worker lost", worker=self.name, cause=cause, streams=len(self.streams))
            self._consume([Down(name, f"its worker {cause}") for name in self.streams])
            self.suspect = -status in _CRASHES
            if self.suspect:
                self._crashed(self)
            failures = 0 if time.monotonic() - began > _SETTLED_S else min(failures + 1, len(_RESTART_WAITS_S))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_RESTART_WAITS_S[max(0, failures - 1)]):
                    await self._stopping.wait()

    async def _run_process(self) -> int:
        """Gives its exit status, or raises `TimeoutError` if it hangs."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # In its own session, so that Ctrl-C reaches only this process, which then stops the workers in order.
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "monitor.runtime.worker", str(theirs.fileno())),
                stdin=asyncio.subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            theirs.close()
            channel: WorkerChannel[WorkerReport] = await WorkerChannel.open(ours, WorkerReport)
            self._watch = FreezeWatch()
            watching = asyncio.create_task(self._watch_for_freeze())
            try:
                async with asyncio.timeout(0 if self._stopping.is_set() else _START_S) as deadline:
                    await self._exchange(channel, deadline, process.pid)
                    return await process.wait()
            finally:
                watching.cancel()
                self._channel, self.ready, self.load = None, False, 0.0
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        process.kill()
                await process.wait()
                with contextlib.suppress(ConnectionError):
                    await channel.close()

    async def _watch_for_freeze(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            if self.ready and not self._stopping.is_set() and (downs := self._watch.tick(self.streams)):
                log.warning("worker does not answer", worker=self.name, streams=len(downs))
                self._consume(downs)

    async def _exchange(self, channel: WorkerChannel[WorkerReport], deadline: asyncio.Timeout, pid: int) -> None:
        self._channel, self._deadline = channel, deadline
        channel.send(Setup(self._config))
        for stream in self.streams.values():
            channel.send(Listen(stream))
        async for report in channel:
            if not self.ready:
                log.info("worker ready", worker=self.name, pid=pid, streams=len(self.streams))
            self.ready, self.load, self.generation = True, report.load, report.generation
            self._consume(self._watch.report(report.messages))
            if not self._stopping.is_set() and not deadline.expired():
                deadline.reschedule(asyncio.get_running_loop().time() + _HUNG_S)
