"""kill -9 at random moments. AIRTALLY_TEST_KILLS=50 gives the long form."""

import os
import random
import resource
import signal
import sys
import time
from collections import Counter

import pytest

from store.journal import Journal
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.programme import Programme

KILLS = int(os.environ.get("AIRTALLY_TEST_KILLS", "4"))


@pytest.mark.timeout(600 + 30 * KILLS)
def test_every_play_ends_once_every_event_arrives_and_the_time_down_is_an_outage(folder, catalogue, station, receiver):
    programmes = {
        "music": Programme(catalogue, "song-1", 4, "spot-1"),
        "spots": Programme(catalogue, "spot-1", "spot-2", "spot-2", 5, "spot-1", 3),
        "replays": Programme(catalogue, "spot-1", "song-1", "spot-2", 9),
    }
    mounts = {
        name: programme.on(station, f"/{name}", repeat=True, burst_s=8 if name == "replays" else 0)
        for name, programme in programmes.items()
    }
    streams = [{"name": name, "url": mount.url} for name, mount in mounts.items()]
    chance, whim, kills = random.Random(KILLS), random.Random(0), []
    receiver.answers["/hook"] = lambda _: whim.choice([200, 200, 200, 500])

    with Daemon(folder, stream=streams, webhook=[receiver.section()]) as daemon:
        wait_for(lambda: receiver.events("play.started") and all(map(daemon.heard_until, mounts)))
        for victim in chance.sample(["daemon", "worker"] * (KILLS // 2), KILLS // 2 * 2):
            moment = time.time() + chance.uniform(0, 9)
            wait_for(lambda moment=moment: time.time() > moment)
            if victim == "daemon":
                daemon.stop(signal.SIGKILL)
                kills.append((moment, time.time()))
                daemon.start()
            else:
                os.kill(pid := daemon.worker_pid(), signal.SIGKILL)
                kills.append((moment, time.time()))
                wait_for(lambda pid=pid: daemon.worker_pid() != pid)
        wait_for(lambda: all(daemon.heard_until(name) > kills[-1][1] + 1 for name in mounts))
        daemon.reload(stream=[])
        wait_for(lambda: all(map(daemon.has_dropped, mounts)))
        with Journal(daemon.data) as journal:
            wait_for(lambda: not journal.plays.open())
            raised = wait_for(lambda: journal.events.after(0, 100_000))
            wait_for(lambda: {event.id for event in raised} <= {a.id for a in receiver.attempts if a.status == 200})

    started = [event["data"]["id"] for event in receiver.events("play.started")]
    for id in started:
        types = [event["type"] for event in receiver.events(id=id) if event["type"] != "play.amended"]
        assert types in (["play.started", "play.ended"], ["play.started", "play.retracted"])
    plays, airings = daemon.plays(), Counter()
    assert plays and {play["id"] for play in plays} <= set(started)
    for play in plays:
        programme, mount = programmes[play["stream"]], mounts[play["stream"]]
        middle_s = (instant(play["start"]) + instant(play["end"])) / 2 - mount.started_at
        round_number, within_s = divmod(middle_s, programme.duration_s)
        (airing,) = (airing for airing in programme.airings if airing.start_s <= within_s < airing.end_s)
        assert airing.reference == play["reference"]
        airings[play["stream"], round_number, airing] += 1
    assert set(airings.values()) == {1}
    for name in "music", "spots":
        outages = daemon.outages(name)
        for before, after in kills:
            assert any(outage.start - 0.5 <= after and before <= outage.end for outage in outages)
    print(f"{KILLS} kills, {len(plays)} plays, {len(raised)} events")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_crash_parts_a_workers_streams_so_that_the_next_spares_the_others(folder, catalogue, station):
    url = Programme(catalogue, 10).on(station, "/live", repeat=True).url
    with Daemon(folder, stream=[{"name": name, "url": url} for name in ("bad", "good")]) as daemon:
        for count in 1, 2:
            resource.prlimit(daemon.worker_pid(), resource.RLIMIT_CORE, (0, 0))
            os.kill(daemon.worker_pid(), signal.SIGSEGV)
            wait_for(lambda: len(daemon.logged("worker ready")) >= 3)
            wait_for(lambda count=count: len(daemon.logged("worker lost")) == count)
        crashed_at = time.time()
        wait_for(lambda: daemon.heard_until("good") > crashed_at)

    assert [entry["streams"] for entry in daemon.logged("worker lost")] == [2, 1]
    assert [entry["stream"] for entry in daemon.logged("stream.down")].count("good") == 1
