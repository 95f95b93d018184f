import os
import signal
import time

from structlog.testing import capture_logs

from monitor.base.secrets import Url
from monitor.cluster.link import until
from monitor.config import Config
from monitor.config.streams import StreamConfig
from monitor.pipeline.messages import Down, Heard, SilenceChanged
from monitor.runtime import pool
from monitor.runtime.freeze_watch import FROZEN, FreezeWatch
from monitor.runtime.intake import enter
from store.journal import Journal
from tests.support.ports import free_port


async def test_a_frozen_workers_streams_are_down_and_the_pool_unhealthy_until_it_thaws(catalogue, monkeypatch):
    monkeypatch.setattr(pool, "TICK_S", 0.25)
    told = []
    with capture_logs() as logs:
        async with pool.WorkerPool(Config(data=catalogue.data), told.extend) as workers:
            workers.add(StreamConfig(name="radio", url=Url(f"http://127.0.0.1:{free_port()}/")))
            await until(lambda: not workers.troubles(), 300)
            (pid,) = (entry["pid"] for entry in logs if entry["event"] == "worker ready")
            os.kill(pid, signal.SIGSTOP)
            await until(workers.troubles, 50)
            assert workers.troubles() == ["worker-1 does not answer"] and Down("radio", FROZEN) in told
            os.kill(pid, signal.SIGCONT)
            await until(lambda: not workers.troubles(), 50)
            assert not workers.troubles() and workers.workers()[0].restarts == 0


def test_dead_air_and_an_outage_go_on_under_their_own_names_after_a_thaw():
    watch, start = FreezeWatch(), time.time() - 100

    def heard(begin, end):
        return Heard("quiet", start + begin, start + end, 0, -90, 0)

    with Journal(None) as journal:
        enter(journal, watch.report([SilenceChanged("quiet", start, True), heard(0, 20), Down("gone", "HTTP 404")]))
        enter(journal, [down for _ in range(15) for down in watch.tick(["quiet", "gone"])])
        assert journal.air.last_fault("gone").cause == FROZEN
        enter(journal, watch.report([heard(20, 40)]))
        silences = journal.air.silences("quiet", 0, time.time())
        assert [(each.start, each.end) for each in silences] == [(start, start + 20), (start + 20, None)]
        assert journal.air.last_fault("gone").cause == "HTTP 404"
