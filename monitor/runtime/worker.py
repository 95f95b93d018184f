"""A worker process: one event loop that listens to many streams. It ends when its channel does, so with its parent."""

import asyncio
import contextlib
import gc
import os
import resource
import signal
import socket
import statistics
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from monitor.archive.recorder import Recorder
from monitor.base.logs import configure_logging
from monitor.config import Config
from monitor.config.streams import StreamConfig
from monitor.pipeline.content_tap import warm_up_labelling
from monitor.pipeline.live import LiveStream
from monitor.pipeline.messages import CHANGED, STOPPED, Down, Message
from monitor.recognition.recognizer import Matcher
from monitor.recognition.warm_up import warm_up
from monitor.repeats.contours import warm_up_contours
from monitor.runtime.channel import Drop, Listen, Setup, WorkerChannel, WorkerCommand, WorkerReport
from monitor.runtime.load_shedder import LoadSample, LoadShedder
from monitor.runtime.message_buffer import MessageBuffer
from monitor.sources.audio_queue import OVERLOAD
from monitor.sources.events import Audio, SourceDown
from monitor.sources.reconnecting import ReconnectingSource
from monitor.sources.timebase import Timebase
from store.errors import AirtallyError
from store.index import Index

log = structlog.get_logger()

_HEARTBEAT_S = 2.0  # Each costs the main process a write for each stream. A kill -9 adds at most this to an outage.
_GATHER_S = 0.1  # Messages that come this close together share one write to the disk.
_CATALOGUE_POLL_S = 0.5
_RECOVERY_S = 5.0
_ORPHAN_S = 2.0
_PROBE_S = 0.2
_COLLECT_S = 3600.0


@dataclass(slots=True)
class _StreamSlot:
    config: StreamConfig
    task: asyncio.Task[None] | None = None
    """None while the stream is shed, because the worker cannot keep up."""
    live: LiveStream | None = None
    down: bool = False
    lag_s: float = 0.0


class Worker:
    def __init__(self, config: Config, timebase: Timebase, channel: WorkerChannel[WorkerCommand]) -> None:
        self._config = config
        self._channel = channel
        self._timebase = timebase
        self._index = Index(config.data)
        self._matcher: Matcher
        self._searched_below = 0
        self._generation = -1
        self._ready = asyncio.Event()
        self._streams: dict[str, _StreamSlot] = {}
        self._recorder = Recorder(config.data, config.archive)
        self._outgoing = MessageBuffer()
        self._report_due = asyncio.Event()
        self._tasks = asyncio.TaskGroup()
        self._heard_s = self._load = 0.0
        self._beat_at, self._used_s = time.monotonic(), time.process_time()

    async def run(self) -> None:
        """Carry out commands until the channel ends."""
        async with self._tasks as tasks:
            chores = self._watch_catalogue(), self._report(), self._shed_load(), _collect_garbage()
            background = [tasks.create_task(chore) for chore in chores]
            async for command in self._channel:
                match command:
                    case Listen(stream):
                        self._drop(stream.name, CHANGED)
                        self._streams[stream.name] = slot = _StreamSlot(stream)
                        slot.task = tasks.create_task(self._listen(slot))
                    case Drop(name, cause):
                        self._drop(name, cause)
            for name in list(self._streams):
                self._drop(name, STOPPED)
            for task in background:
                task.cancel()
            self._send()
            with contextlib.suppress(ConnectionError):
                await self._channel.flush()
            self._recorder.close()

    def _drop(self, name: str, cause: str) -> None:
        if slot := self._streams.pop(name, None):
            self._stop_listening(slot, cause, announce=False)

    def _stop_listening(self, slot: _StreamSlot, cause: str, *, announce: bool) -> None:
        if slot.task:
            slot.task.cancel()
        self._recorder.stop(slot.config.name)
        if slot.live:
            slot.live.stop(cause, announce=announce)
        else:
            self._queue_messages([Down(slot.config.name, cause, announce)])
        slot.task = slot.live = None

    async def _listen(self, slot: _StreamSlot) -> None:
        await self._ready.wait()
        stream = slot.config
        keep_words = partial(self._recorder.take_words, stream.name) if self._config.archive.enabled else None
        while True:
            live = LiveStream(
                stream, self._matcher, self._searched_below, self._config.threshold, self._queue_messages, keep_words
            )
            slot.live = live
            source = ReconnectingSource(stream, self._timebase)
            try:
                async with contextlib.aclosing(source.events()) as events:
                    async for event in events:
                        self._recorder.take(stream.name, event)
                        live.take(event, source.lag_s)
                        slot.down, slot.lag_s = isinstance(event, SourceDown), source.lag_s
                        if isinstance(event, Audio):
                            self._heard_s += event.end - event.start
                        # On a full core, `_report` can wait so long for its turn that the worker would seem frozen.
                        if self._until_beat_s() <= 0 and self._channel.is_flushed:
                            self._send()
            except Exception:  # A bug that one stream runs into must not take the others down.
                log.exception("internal error; the stream starts afresh", stream=stream.name)
                slot.live = None
                self._queue_messages([Down(stream.name, "an internal error; see the log")])
            await self._timebase.sleep(_RECOVERY_S)

    async def _shed_load(self) -> None:
        """Stop streams when the worker falls behind, the last added first, and resume them when it has room."""
        await self._ready.wait()
        shedder = LoadShedder()
        while True:
            sample = await self._sample_load()
            allowed = shedder.allowed(sample)
            if allowed < sample.running:
                log.error("this worker cannot keep up, and lets streams go", streams=len(self._streams), kept=allowed)
            for number, slot in enumerate(self._streams.values()):
                if number < allowed and not slot.task:
                    slot.task = self._tasks.create_task(self._listen(slot))
                elif number >= allowed and slot.task and allowed < sample.running:
                    self._stop_listening(slot, OVERLOAD, announce=True)

    async def _sample_load(self) -> LoadSample:
        """Measure for a third of the least `max_lag_s`, so that two samples are in before audio is dropped."""
        length_s = min((slot.config.max_lag_s for slot in self._streams.values()), default=0) / 3
        began, self._heard_s, slept_s = time.monotonic(), 0.0, 0.0
        while (passed_s := time.monotonic() - began) < max(length_s, _HEARTBEAT_S):
            await asyncio.sleep(_PROBE_S)
            slept_s += _PROBE_S
        running = [slot for slot in self._streams.values() if slot.task]
        lags_s = [slot.lag_s for slot in running if not slot.down]
        heard_share = self._heard_s / passed_s / len(lags_s) if lags_s else 1
        return LoadSample(
            len(running), heard_share, 1 - slept_s / passed_s, statistics.median(lags_s or [0]), self._load
        )

    def _live_streams(self) -> list[LiveStream]:
        return [stream.live for stream in self._streams.values() if stream.live]

    async def _watch_catalogue(self) -> None:
        while True:
            try:
                if self._index.generation() != self._generation:
                    await self._load_catalogue()
            except (AirtallyError, OSError) as error:
                log.error("cannot read the catalogue", cause=error)
                await asyncio.sleep(_RECOVERY_S)
            await asyncio.sleep(_CATALOGUE_POLL_S)

    async def _load_catalogue(self) -> None:
        snapshot = await asyncio.to_thread(self._index.snapshot)
        matcher = await asyncio.to_thread(Matcher, snapshot)
        if not self._ready.is_set() or matcher.models != self._matcher.models:
            await asyncio.to_thread(warm_up_labelling)
            await asyncio.to_thread(warm_up_contours)
            with contextlib.suppress(AirtallyError, OSError):  # It needs scratch files, which a full disk denies.
                await asyncio.to_thread(warm_up, matcher)
        self._matcher, self._searched_below, self._generation = matcher, snapshot.searched_below, snapshot.generation
        for live in self._live_streams():
            live.use(matcher, self._searched_below)
        log.info("catalogue loaded", references=len(snapshot))
        self._report_due.set()
        self._ready.set()

    def _queue_messages(self, messages: Sequence[Message]) -> None:
        self._outgoing.extend(messages)
        self._report_due.set()

    async def _report(self) -> None:
        await self._ready.wait()
        self._beat_at, self._used_s = time.monotonic(), time.process_time()
        while True:
            self._send()
            with contextlib.suppress(ConnectionError):  # The channel's end then ends the worker.
                await self._channel.flush()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._until_beat_s()):
                    await self._report_due.wait()
                await asyncio.sleep(_GATHER_S)

    def _until_beat_s(self) -> float:
        return self._beat_at + _HEARTBEAT_S - time.monotonic()

    def _send(self) -> None:
        """Send the messages that wait. If a heartbeat is due, every stream first says how far it has been heard."""
        if self._until_beat_s() <= 0:
            now, used_s = time.monotonic(), time.process_time()
            self._load = (used_s - self._used_s) / (now - self._beat_at)
            self._beat_at, self._used_s = now, used_s
            for live in self._live_streams():
                live.report()
        self._channel.send(WorkerReport(list(self._outgoing), self._load, self._generation))
        self._outgoing = MessageBuffer()
        self._report_due.clear()


async def _collect_garbage() -> None:
    """PyAV leaves each closed container in a cycle. Python does not see their size, and lets them gather for days."""
    while True:
        await asyncio.sleep(_COLLECT_S)
        gc.collect()


async def _serve(end: socket.socket) -> None:
    channel: WorkerChannel[WorkerCommand] = await WorkerChannel.open(end, WorkerCommand)
    if isinstance(setup := await anext(channel, None), Setup):
        configure_logging(setup.config.log_level)
        await Worker(setup.config, Timebase(), channel).run()
    os._exit(0)  # A thread may be compiling, or waiting on a dead server.


def _end_after(parent: int) -> None:
    """End this process after its parent, even if the event loop is stuck and misses the channel's end."""
    while os.getppid() == parent:
        time.sleep(_ORPHAN_S)
    time.sleep(_ORPHAN_S)
    os._exit(1)


def main() -> None:
    for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:  # Sent to the whole service, they are for the parent.
        signal.signal(number, signal.SIG_IGN)
    with contextlib.suppress(ValueError):  # Some systems allow less than the hard limit that they state.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    threading.Thread(target=_end_after, args=(os.getppid(),), daemon=True).start()
    gc.freeze()  # The libraries' objects need not be searched for cycles again and again.
    asyncio.run(_serve(socket.socket(fileno=int(sys.argv[1]))))


if __name__ == "__main__":
    main()
