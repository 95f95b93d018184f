"""A station, a worker, the journal and a webhook receiver in one process, joined by real sockets.

The station fails in some way every ten minutes, except in the middle two thirds of the run. In a week, that unbroken
stretch holds more than 2^32 samples. Its clock is 0.1% fast, and the receiver is down for a seventh of the time.
"""

import asyncio
import ctypes
import itertools
import os
import random
import socket
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from benchmarks.scale.processes import memory_mb
from monitor.base.logs import configure_logging
from monitor.base.samples import RATE_HZ
from monitor.base.secrets import Secret, Url
from monitor.catalogue import Catalogue
from monitor.config import Config
from monitor.config.archive import ArchiveConfig
from monitor.config.streams import StreamConfig
from monitor.config.webhooks import WebhookConfig
from monitor.delivery.dispatcher import Dispatcher
from monitor.delivery.sender import Sender
from monitor.demo import synth
from monitor.runtime.channel import Listen, WorkerChannel, WorkerCommand, WorkerReport
from monitor.runtime.intake import Intake
from monitor.runtime.journal_thread import JournalThread
from monitor.runtime.worker import Worker
from monitor.sources.timebase import Timebase
from store.journal import Journal
from tests.support.catalogue import Synthetic
from tests.support.programme import Programme, silence
from tests.support.receiver import SECRET
from tests.support.station import Mount

_STREAM = "radio"
_FAULTS = ("drop", "stall", "skip", "trickle", "rubbish", "page")
_FAULT_EVERY_S = 600
_READINGS = 14
_MOST_GROWTH_MB = 10
_MOST_ERROR_S = 2


@dataclass(frozen=True)
class _Reading:
    memory_mb: float
    files: int
    threads: int


class _Receiver:
    def __init__(self, down_from: float, down_until: float) -> None:
        self._down = (down_from, down_until)
        self.types: Counter[str] = Counter()

    async def take(self, request: web.Request) -> web.Response:
        event = await request.json()
        if self._down[0] < time.time() < self._down[1]:
            return web.Response(status=503)
        self.types[event["type"]] += 1
        return web.Response()


async def soak(data: Path, duration_s: float) -> list[str]:
    configure_logging("error")
    programme = _programme(data)
    mount = Mount(Timebase(), programme.mp3, programme.duration_s, rate=1.001, repeat=True)
    receiver = _Receiver(time.time() + duration_s / 14, time.time() + duration_s * 3 / 14)
    app = web.Application()
    app.add_routes([web.get("/live", mount.serve), web.post("/hook", receiver.take)])
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    server = f"http://127.0.0.1:{runner.addresses[0][1]}"
    webhook = WebhookConfig(url=Url(f"{server}/hook"), secret=Secret(SECRET))

    with Journal(data) as journal, JournalThread(journal) as journal_thread:
        journal.database.execute("PRAGMA synchronous = OFF")  # Waiting for the disk would take longer than all else.
        journal.database.execute("PRAGMA cache_size = -1000")  # Filling its 32 MB would look like a leak.
        journal.outbox.set_webhooks([webhook.name])
        ours, theirs = socket.socketpair()
        wire, worker_wire = (
            await WorkerChannel.open(ours, WorkerReport),
            await WorkerChannel.open(theirs, WorkerCommand),
        )
        async with Dispatcher(journal_thread.call) as dispatcher, asyncio.TaskGroup() as tasks:
            await dispatcher.set_senders([Sender(webhook)])
            intake = Intake(journal_thread, dispatcher.wake)
            config = Config(data=data, archive=ArchiveConfig(enabled=False))
            worker = tasks.create_task(Worker(config, Timebase(), worker_wire).run())
            tasks.create_task(intake.run())
            tasks.create_task(_relay(wire, intake))
            wire.send(Listen(StreamConfig(name=_STREAM, url=Url(f"{server}/live"))))
            faults = tasks.create_task(_break_things(mount, duration_s))
            readings = await _watch(duration_s)
            fault_count = await faults
            wire.finish()
            await worker
            await worker_wire.close()
            await asyncio.sleep(60)
            intake.close()
        await runner.cleanup()
        print(f"{fault_count} faults; delivered: {dict(receiver.types)}")
        return [*_judge_plays(journal, programme, mount), *_judge_growth(readings), *_judge_events(journal, receiver)]


def _programme(data: Path) -> Programme:
    audio = {"song": synth.song(1, 120), "spot-1": synth.spot(1, 30), "spot-2": synth.spot(2, 10)}
    for name, samples in audio.items():
        Catalogue(data).add_samples(samples, name, kind="spot" if name.startswith("spot") else "music")
    return Programme(Synthetic(data, audio), "song", 20, "spot-1", "spot-2", "spot-2", 161, silence(20))


async def _relay(wire: WorkerChannel[WorkerReport], intake: Intake) -> None:
    async for report in wire:
        intake.submit(report.messages)


async def _break_things(mount: Mount, duration_s: float) -> int:
    chance, began, count = random.Random(1), time.time(), 0
    for number in range(1, int(duration_s / _FAULT_EVERY_S)):
        if not duration_s / 6 < number * _FAULT_EVERY_S < duration_s * 5 / 6:
            await asyncio.sleep(began + number * _FAULT_EVERY_S - time.time())
            mount.fault = _FAULTS[count % len(_FAULTS)]
            await asyncio.sleep(chance.uniform(2, 60))
            mount.fault, count = None, count + 1
    return count


async def _watch(duration_s: float) -> list[_Reading]:
    print("  hours  memory MB  open files  threads  CPU s")
    readings = []
    for number in range(1, _READINGS + 1):
        await asyncio.sleep(duration_s / _READINGS)
        ctypes.CDLL(None).malloc_trim(0)  # What start-up has freed would hide a leak for days.
        now = _Reading(memory_mb(os.getpid()), _open_files(), threading.active_count())
        hours = number * duration_s / _READINGS / 3600
        print(
            f"{hours:7.1f} {now.memory_mb:10.1f} {now.files:11} {now.threads:8} {time.process_time():6.0f}", flush=True
        )
        readings.append(now)
    return readings


def _open_files() -> int:
    return len(list(Path("/proc/self/fd").iterdir()))


def _judge_growth(readings: list[_Reading]) -> list[str]:
    first, settled, last = readings[0], readings[2], readings[-1]
    grown = {
        "memory": last.memory_mb > settled.memory_mb + _MOST_GROWTH_MB,
        "open files": last.files > first.files + 6,  # A few connections come and go, each with two ends here.
        "threads": last.threads > first.threads + 1,
    }
    return [f"{what} grew" for what, grew in grown.items() if grew]


def _judge_events(journal: Journal, receiver: _Receiver) -> list[str]:
    types, failures = receiver.types, []
    if types.total() != journal.events.last_number():
        failures.append(f"{types.total()} of {journal.events.last_number()} events were delivered")
    if types["play.started"] != types["play.ended"] + types["play.retracted"]:
        failures.append("not every play that started has ended")
    return failures


def _judge_plays(journal: Journal, programme: Programme, mount: Mount) -> list[str]:
    spans = journal.air.monitored(_STREAM)
    unclaimed = {play.id: play for play in journal.plays.where("p.status = 'final'")}
    counts: Counter[str] = Counter()
    worst_s = 0.0
    for round_number, airing in ((n, airing) for n in itertools.count() for airing in programme.airings):
        start, end = (mount.aired_at(round_number * programme.duration_s + s) for s in (airing.start_s, airing.end_s))
        if start > spans[-1].end:
            break
        plays = [
            unclaimed.pop(play.id)
            for play in journal.plays.overlapping(_STREAM, start, end)
            if play.id in unclaimed
            and play.reference.id == airing.reference
            and start <= (play.start + play.end) / 2 < end
        ]
        whole = not journal.air.outages(_STREAM, start - _MOST_ERROR_S, end + _MOST_ERROR_S)
        counts.update({"aired": 1, "found": bool(plays), "doubled": len(plays) > 1, "missed": whole and not plays})
        error_s = max(abs(plays[0].start - start), abs(plays[0].end - end)) if whole and plays else 0
        worst_s = max(worst_s, error_s)
        if error_s > _MOST_ERROR_S or len(plays) > 1 or (whole and not plays):
            print(f"{airing.reference} aired from {start:.1f} to {end:.1f}:", *plays, sep="\n  ")
    counts["false"] = len(unclaimed)
    for play in unclaimed.values():
        print(f"never aired: {play}")
    longest = max(span.end - span.start for span in spans) * RATE_HZ
    print(f"{dict(counts)}; worst error {worst_s:.2f} s; longest unbroken stretch {longest / 2**32:.2f} × 2^32 samples")
    failures = [f"{counts[what]} {what}" for what in ("doubled", "missed", "false") if counts[what]]
    return failures + [f"a play's time is {worst_s:.1f} s off"] * (worst_s > _MOST_ERROR_S)
