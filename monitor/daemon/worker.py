"""A worker process: one event loop that listens to many streams. It ends when its wire does, so with its parent."""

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

import structlog

from monitor.archive.recorder import Recorder
from monitor.config import Config
from monitor.config.streams import StreamConfig
from monitor.daemon.backlog import Backlog
from monitor.daemon.follower import Follower
from monitor.daemon.governor import Governor, Spell
from monitor.daemon.messages import CHANGED, STOPPED, Down, Message
from monitor.daemon.wire import Drop, Listen, Order, Report, Setup, Wire
from monitor.logs import configure_logging
from monitor.recognizer import Matcher
from monitor.sources.backlog import OVERLOAD
from monitor.sources.events import Audio
from monitor.sources.events import Down as SourceDown
from monitor.sources.listener import Listener
from monitor.sources.timebase import Timebase
from monitor.warm_up import warm_up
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
class _Stream:
    config: StreamConfig
    task: asyncio.Task[None] | None = None
    """None while the worker cannot carry it."""
    follower: Follower | None = None
    down: bool = False
    lag_s: float = 0.0


class Worker:
    def __init__(self, config: Config, timebase: Timebase) -> None:
        self._config = config
        self._timebase = timebase
        self._index = Index(config.data)
        self._matcher: Matcher
        self._searched_below = 0
        self._generation = -1
        self._ready = asyncio.Event()
        self._streams: dict[str, _Stream] = {}
        self._recorder = Recorder(config.data, config.archive)
        self._outgoing = Backlog()
        self._news = asyncio.Event()
        self._tasks = asyncio.TaskGroup()
        self._heard_s = self._load = 0.0

    async def run(self, wire: Wire[Order]) -> None:
        """Obey orders until the wire ends."""
        async with self._tasks as tasks:
            chores = [*map(tasks.create_task, (self._watch_catalogue(), self._report(wire), self._govern(), _sweep()))]
            async for order in wire:
                match order:
                    case Listen(stream):
                        self._drop(stream.name, CHANGED)
                        self._streams[stream.name] = place = _Stream(stream)
                        place.task = tasks.create_task(self._follow(place))
                    case Drop(name, cause):
                        self._drop(name, cause)
            for name in list(self._streams):
                self._drop(name, STOPPED)
            for chore in chores:
                chore.cancel()
            self._send(wire)
            with contextlib.suppress(ConnectionError):
                await wire.flush()
            self._recorder.close()

    def _drop(self, name: str, cause: str) -> None:
        if place := self._streams.pop(name, None):
            self._let_go(place, cause, announce=False)

    def _let_go(self, place: _Stream, cause: str, *, announce: bool) -> None:
        if place.task:
            place.task.cancel()
        self._recorder.stop(place.config.name)
        if place.follower:
            place.follower.stop(cause, announce=announce)
        else:
            self._tell([Down(place.config.name, cause, announce)])
        place.task = place.follower = None

    async def _follow(self, place: _Stream) -> None:
        await self._ready.wait()
        stream = place.config
        while True:
            follower = Follower(stream, self._matcher, self._searched_below, self._config.threshold, self._tell)
            place.follower = follower
            listener = Listener(stream, self._timebase)
            try:
                async with contextlib.aclosing(listener.events()) as events:
                    async for event in events:
                        self._recorder.take(stream.name, event)
                        follower.take(event, listener.lag_s)
                        place.down, place.lag_s = isinstance(event, SourceDown), listener.lag_s
                        if isinstance(event, Audio):
                            self._heard_s += event.end - event.start
            except Exception:  # A bug that one stream runs into must not take the others down.
                log.exception("internal error; the stream starts afresh", stream=stream.name)
                place.follower = None
                self._tell([Down(stream.name, "an internal error; see the log")])
            await self._timebase.sleep(_RECOVERY_S)

    async def _govern(self) -> None:
        """The streams that came last are the first to be let go."""
        await self._ready.wait()
        governor = Governor()
        while True:
            spell = await self._watch_a_spell()
            allowed = governor.allowed(spell)
            if allowed < spell.running:
                log.error("this worker cannot keep up, and lets streams go", streams=len(self._streams), kept=allowed)
            for number, place in enumerate(self._streams.values()):
                if number < allowed and not place.task:
                    place.task = self._tasks.create_task(self._follow(place))
                elif number >= allowed and place.task and allowed < spell.running:
                    self._let_go(place, OVERLOAD, announce=True)

    async def _watch_a_spell(self) -> Spell:
        """Two of them pass before any stream's `max_lag_s`."""
        length_s = min((place.config.max_lag_s for place in self._streams.values()), default=0) / 3
        began, self._heard_s, slept_s = time.monotonic(), 0.0, 0.0
        while (passed_s := time.monotonic() - began) < max(length_s, _HEARTBEAT_S):
            await asyncio.sleep(_PROBE_S)
            slept_s += _PROBE_S
        running = [place for place in self._streams.values() if place.task]
        lags_s = [place.lag_s for place in running if not place.down]
        heard_share = self._heard_s / passed_s / len(lags_s) if lags_s else 1
        return Spell(len(running), heard_share, 1 - slept_s / passed_s, statistics.median(lags_s or [0]), self._load)

    def _followers(self) -> list[Follower]:
        return [stream.follower for stream in self._streams.values() if stream.follower]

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
            with contextlib.suppress(AirtallyError, OSError):  # It needs scratch files, which a full disk denies.
                await asyncio.to_thread(warm_up, matcher)
        self._matcher, self._searched_below, self._generation = matcher, snapshot.next_number, snapshot.generation
        for follower in self._followers():
            follower.use(matcher, self._searched_below)
        log.info("catalogue loaded", references=len(snapshot))
        self._news.set()
        self._ready.set()

    def _tell(self, messages: Sequence[Message]) -> None:
        self._outgoing.extend(messages)
        self._news.set()

    async def _report(self, wire: Wire[Order]) -> None:
        await self._ready.wait()
        beat_at, used_s = time.monotonic(), time.process_time()
        while True:
            if (passed_s := time.monotonic() - beat_at) >= _HEARTBEAT_S:
                self._load = (time.process_time() - used_s) / passed_s
                beat_at, used_s = time.monotonic(), time.process_time()
                for follower in self._followers():
                    follower.report()
            self._send(wire)
            with contextlib.suppress(ConnectionError):  # The wire's end then ends the worker.
                await wire.flush()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(beat_at + _HEARTBEAT_S - time.monotonic()):
                    await self._news.wait()
                await asyncio.sleep(_GATHER_S)

    def _send(self, wire: Wire[Order]) -> None:
        wire.send(Report(list(self._outgoing), self._load, self._generation))
        self._outgoing = Backlog()
        self._news.clear()


async def _sweep() -> None:
    """PyAV leaves each closed container in a cycle. Python does not see their size, and lets them gather for days."""
    while True:
        await asyncio.sleep(_COLLECT_S)
        gc.collect()


async def _serve(end: socket.socket) -> None:
    wire: Wire[Order] = await Wire.open(end, Order)
    if isinstance(setup := await anext(wire, None), Setup):
        configure_logging(setup.config.log_level)
        await Worker(setup.config, Timebase()).run(wire)
    os._exit(0)  # A thread may be compiling, or waiting on a dead server.


def _end_after(parent: int) -> None:
    """For when the event loop is stuck, and so misses the wire's end."""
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
