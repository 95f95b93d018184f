import asyncio
import socket
import time

import numpy as np

from monitor.base.samples import RATE_HZ
from monitor.config import Config
from monitor.config.archive import ArchiveConfig
from monitor.pipeline.messages import Heard
from monitor.runtime import worker
from monitor.runtime.channel import Listen, WorkerChannel, WorkerCommand, WorkerReport
from monitor.sources.events import Audio, Pcm
from monitor.sources.timebase import Timebase
from tests.support.listening import stream_config

SECONDS = 8


class Backlog:
    """A source whose audio keeps the event loop from every other task, as hundreds of streams on a full core do."""

    lag_s = 0.0

    def __init__(self, *_):
        pass

    async def events(self):
        samples = np.zeros(RATE_HZ, np.float32)
        for start in range(SECONDS):
            time.sleep(worker._HEARTBEAT_S)  # noqa: ASYNC251
            yield Audio(start, start + 1, samples, Pcm(samples[:, None], RATE_HZ), start)
        await asyncio.Event().wait()


async def test_a_worker_whose_core_is_full_still_reports_every_heartbeat(tmp_path, catalogue, monkeypatch):
    monkeypatch.setattr(worker, "_HEARTBEAT_S", 0.02)
    monkeypatch.setattr(worker, "ReconnectingSource", Backlog)
    catalogue.copy(tmp_path / "data")
    config = Config(data=tmp_path / "data", archive=ArchiveConfig(enabled=False))
    ours, theirs = socket.socketpair()
    pools_end, workers_end = (
        await WorkerChannel.open(ours, WorkerReport),
        await WorkerChannel.open(theirs, WorkerCommand),
    )
    running = asyncio.create_task(worker.Worker(config, Timebase(), workers_end).run())
    pools_end.send(Listen(stream_config("http://127.0.0.1/")))
    heard_until = []
    async for report in pools_end:
        heard_until += [message.end for message in report.messages if isinstance(message, Heard)]
        if SECONDS in heard_until:
            break
    pools_end.finish()
    await running
    await asyncio.gather(pools_end.close(), workers_end.close())
    assert heard_until == list(range(1, SECONDS + 1))
