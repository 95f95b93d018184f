"""What an operator and the machine can do to a running daemon."""

import os
import resource
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from monitor.catalogue import Catalogue
from store.index import Index
from store.journal import Journal
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.programme import Programme

STEPPED_CLOCK = """
import os, time
real_time = time.time
time.time = lambda: real_time() + float(os.readlink(os.environ["CLOCK_OFFSET_LINK"]))
"""
SLOW_RECOGNISER = """
import os, time
from monitor.recognition.recognizer import Recognizer
from monitor.base.samples import RATE_HZ
real_feed = Recognizer.feed
def feed(self, samples):
    time.sleep(os.path.exists(os.environ["SLOW_FLAG"]) * len(samples) / RATE_HZ * 3 / 16)
    return real_feed(self, samples)
Recognizer.feed = feed
"""


def customised(folder, code, **variables):
    """An environment in which each Python process runs `code` first."""
    (folder / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{os.environ['PYTHONPATH']}", **variables}


def test_reload_changes_only_what_changed_and_rejects_a_bad_config(folder, catalogue, station, receiver):
    programme = Programme(catalogue, 2, "spot-2", 2)
    mounts = {name: programme.on(station, f"/{name}", repeat=True) for name in ("kept", "gone", "old", "moved", "new")}

    def streams(**paths):
        return [{"name": name, "url": mounts[path].url} for name, path in paths.items()]

    before = {"stream": streams(kept="kept", gone="gone", moved="old"), "webhook": [receiver.section("/old")]}
    with Daemon(folder, **before) as daemon:
        wait_for(lambda: all(daemon.heard_until(name) for name in ("kept", "gone", "moved")))
        bad_secret = [receiver.section(secret="not base64")]
        for count, bad in enumerate([{"stream": [{"nmae": "x"}]}, {"stream": [], "webhook": bad_secret}], 1):
            daemon.reload(**bad)
            wait_for(lambda count=count: len(daemon.logged("config rejected")) == count)
        assert "did you mean 'name'?" in daemon.logged("config rejected")[0]["cause"]
        assert "the new config was rejected" in daemon.api("status")["config_problem"]

        after = streams(kept="kept", moved="moved", new="new")
        daemon.reload(stream=after, webhook=[receiver.section("/new")], threshold=0.123)
        wait_for(lambda: daemon.logged("config reloaded"))
        reloaded_at = time.time()
        wait_for(lambda: daemon.has_dropped("gone"))
        dropped_at = time.time()
        wait_for(lambda: all(receiver.events("play.ended", "/new", stream=name) for name in ("kept", "moved", "new")))
        wait_for(lambda: mounts["moved"].requests and daemon.heard_until("moved") > dropped_at + 4)
        assert daemon.logged("these settings change only at a restart")[0]["settings"] == "threshold"
        assert daemon.api("status")["config_problem"] == "these settings change only at a restart: threshold"

    assert [len(mount.requests) for mount in mounts.values()] == [1] * 5
    assert daemon.outages("kept") == [] and daemon.heard_until("gone") < dropped_at + 2
    assert all(instant(event["timestamp"]) < reloaded_at for event in receiver.events(path="/old"))
    assert not daemon.logged("stream.down")


def test_an_empty_start_tells_systemd_sees_new_references_and_refuses_a_second_daemon(
    tmp_path, catalogue, station, receiver, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # A socket's path is short.
    mount = Programme(catalogue, 2, "spot-2", 2).on(station, "/live", repeat=True)
    settings = {"stream": [{"name": "radio", "url": mount.url}], "webhook": [receiver.section()]}
    settings["archive"] = {"look_back": False}  # It would find the new spot too, and mark the earlier air as searched.

    def listen():
        """From the start: the socket holds only ten messages, and a slow start sends more."""
        for message in b"READY=1", b"WATCHDOG=1\nSTATUS=1 of 1 streams up":
            wait_for(lambda message=message: systemd.recv(4096) == message, 200)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, ThreadPoolExecutor() as thread:
        systemd.bind("notify")
        systemd.settimeout(60)
        listening = thread.submit(listen)
        with Daemon(tmp_path, os.environ | {"NOTIFY_SOCKET": "notify"}, **settings) as daemon:
            listening.result()
            wait_for(lambda: daemon.heard_until("radio"))
            assert daemon.get("/healthz")[0] == 200

            second = daemon.command("run")
            refusal = f"another daemon is already running on this data (process {daemon.process.pid})"
            assert (second.status, second.stderr) == (1, f"airtally: {daemon.data}: {refusal}\n")

            Catalogue(daemon.data).add_samples(catalogue.audio["spot-2"], "fresh", kind="spot")
            wait_for(lambda: receiver.events("play.ended", reference="fresh"))
            assert len(mount.requests) == 1 and daemon.outages("radio") == []
            with Journal(daemon.data) as journal:
                searched = [span.searched_below for span in journal.air.monitored("radio")]
            assert searched[-1] == Index(daemon.data).snapshot().next_number > searched[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_full_disk_is_loud_and_loses_nothing(folder, catalogue, station, receiver):
    programme = Programme(catalogue, 6, "spot-2", 60)
    mount = programme.on(station, "/live")
    with Daemon(folder, stream=[{"name": "radio", "url": mount.url}], webhook=[receiver.section()]) as daemon:
        wait_for(lambda: daemon.heard_until("radio"))
        room = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, room[1]))
        wait_for(lambda: daemon.logged("cannot write the journal") and mount.position_s > 18)
        status, text = daemon.get("/healthz")
        assert status == 503 and "journal.sqlite" in text and daemon.plays() == []
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, room)
        wait_for(lambda: daemon.get("/healthz")[0] == 200 and receiver.events("play.ended"))

    (play,) = daemon.plays()
    assert instant(play["start"]) == pytest.approx(mount.aired_at(6), abs=2, rel=0) and not play["interrupted"]
    assert [attempt.event["type"] for attempt in receiver.attempts] == ["play.started", "play.ended"]
    assert daemon.outages("radio") == []
    with Journal(daemon.data) as journal:
        assert journal.database.value("PRAGMA integrity_check") == "ok"


def test_a_worker_with_a_third_of_the_time_it_needs_reports_its_lag_and_what_it_drops(folder, catalogue, station):
    names, flag, lags_s = [f"radio-{number}" for number in range(16)], folder / "slow", [0]
    mount = Programme(catalogue, 10).on(station, "/live", repeat=True)
    environment = customised(folder, SLOW_RECOGNISER, SLOW_FLAG=str(flag))
    streams = [{"name": name, "url": mount.url, "max_lag_s": 6} for name in names]
    with Daemon(folder, environment, stream=streams) as daemon:

        def fell_behind():
            lags_s.extend(stream["lag_s"] or 0 for stream in daemon.api("streams")["items"])
            return max(lags_s) >= 1 and daemon.logged("stream.down")

        wait_for(lambda: all(map(daemon.heard_until, names)))
        flag.touch()
        wait_for(fell_behind)
        flag.unlink()
        back = wait_for(lambda: daemon.logged("stream.up"))[0]

    assert "cannot keep up" in back["cause"] and daemon.outages(back["stream"])[0].cause == back["cause"]


def test_steps_of_the_system_clock_and_the_end_of_summer_time_leave_play_times_true(folder, catalogue, station):
    programme = Programme(catalogue, 3, "spot-2", 3, "spot-2", 3, "spot-2", 60)
    mount = programme.on(station, "/live")
    link = folder / "offset"

    def set_clock(offset_s):
        (folder / "next").symlink_to(repr(offset_s))
        (folder / "next").replace(link)

    summer_ends = datetime(2033, 10, 30, 1, tzinfo=UTC).timestamp()
    set_clock(offset_s := summer_ends - 12 - time.time())
    environment = customised(folder, STEPPED_CLOCK, CLOCK_OFFSET_LINK=str(link))
    with Daemon(
        folder, environment, stream=[{"name": "radio", "url": mount.url, "timezone": "Europe/Paris"}]
    ) as daemon:
        for position_s, step_s in (6, 3600), (14, -3600), (23, 0):
            wait_for(lambda position_s=position_s: mount.position_s > position_s)
            set_clock(offset_s + step_s)
        wait_for(lambda: len(daemon.logged("play.ended")) == 3)

    starts = [play["start"] for play in daemon.plays()]
    aired = [mount.aired_at(airing.start_s) + offset_s for airing in programme.airings]
    assert list(map(instant, starts)) == pytest.approx(aired, abs=2, rel=0)
    assert [start[-6:] for start in starts] == ["+02:00" if instant(s) < summer_ends else "+01:00" for s in starts]
    assert starts[-1].endswith("+01:00") and daemon.outages("radio") == []
