"""One run of the real daemon, with a stream for each thing that a server can do wrong."""

import json
import time
from itertools import pairwise
from operator import itemgetter

import pytest

from store.intervals import merged
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.programme import Programme, silence

FAULTS = ("drop", "stall", "trickle", "rubbish", "page")
FAULT_S, REPAIR_S, DONE_S = 11, 25, 50
PASSWORD, TOKEN = "hunter2", "t0ps3cret"


def test_every_fault_is_on_record_and_each_airing_is_one_play(folder, catalogue, station, receiver, subtests):
    usual = Programme(catalogue, 4, "song-1", 6, "spot-2", 100)
    twice = Programme(catalogue, 4, "spot-1", "spot-1", 100)
    quiet = Programme(catalogue, 8, silence(3), 4, silence(10), 100)
    mounts = {fault: usual.on(station, f"/{fault}", faults={FAULT_S: fault, REPAIR_S: None}) for fault in FAULTS}
    mounts |= {
        "replay": usual.on(station, "/replay", burst_s=8, faults={18: "drop", 19: None}, titles={0: "All day"}),
        "burst": usual.on(station, "/burst", burst_s=20),
        "slow": usual.on(station, "/slow", rate=0.999),
        "fast": usual.on(station, "/fast", rate=1.001, titles={0: "Breakfast", 20: "It's <b>on</b>; live"}),
        "twice": twice.on(station, "/twice", burst_s=0, faults={10: "drop", 17: None}),
        "quiet": quiet.on(station, "/quiet"),
    }
    streams = [
        {"name": name, "url": f"{mount.url}?token={TOKEN}".replace("//", f"//joe:{PASSWORD}@"), "silence_s": 6}
        | {"retry_s": 0.05 if name == "twice" else 0.2}
        for name, mount in mounts.items()
    ]
    webhooks = [
        receiver.section(f"/hook?token={TOKEN}"),
        receiver.section("/spots", events=["play.ended"], kinds=["spot"], streams=["drop", "twice"]),
        receiver.section(f"/broken?token={TOKEN}", retry_s=5),
    ]
    receiver.answers["/broken"] = lambda _: 500

    with Daemon(folder, stream=streams, webhook=webhooks, log_level="debug") as daemon:
        wait_for(lambda: all(mount.started_at for mount in mounts.values()))
        done_at = max(mount.aired_at(DONE_S) for mount in mounts.values())
        wait_for(lambda: time.time() > done_at and all(daemon.heard_until(name) > done_at for name in mounts), 150)
        wait_for(lambda: len(receiver.events("play.ended")) >= len(daemon.logged("play.started")))
        wait_for(lambda: len(receiver.events(path="/spots")) >= 3)
        pages = [daemon.get(path)[1] for path in ("/healthz", "/metrics", "/api/v1/streams")]

    def plays_as_aired(name, airings):
        plays = daemon.plays(name)
        assert [play["reference"] for play in plays] == [airing.reference for airing in airings]
        assert sorted((e["data"] for e in receiver.events("play.ended", stream=name)), key=itemgetter("start")) == plays
        assert [event["data"]["id"] for event in receiver.events("play.started", stream=name)] == [
            p["id"] for p in plays
        ]
        return plays

    def assert_on_time(name, plays, airings):
        aired = [mounts[name].aired_at(edge) for airing in airings for edge in (airing.start_s, airing.end_s)]
        assert [instant(play[edge]) for play in plays for edge in ("start", "end")] == pytest.approx(
            aired, abs=2, rel=0
        )

    for name in FAULTS:
        with subtests.test(f"{name}: down within 15 s, an outage with its cause, up again, and one play"):
            (down,), (up,) = receiver.events("stream.down", stream=name), receiver.events("stream.up", stream=name)
            failed_at = mounts[name].aired_at(FAULT_S)
            assert 0 <= instant(down["timestamp"]) - failed_at <= 15
            assert instant(up["data"]["start"]) == pytest.approx(instant(down["data"]["start"]), abs=0.01, rel=0)
            outage = daemon.outages(name)[0]
            assert outage.cause == down["data"]["cause"]
            assert outage.start == pytest.approx(failed_at, abs=4 if name == "trickle" else 2, rel=0)
            whole = merged((part.start, part.end) for part in daemon.outages(name))[0]  # Its cause may have changed.
            assert whole.end == pytest.approx(instant(up["data"]["end"]), abs=0.01, rel=0)
            song, spot = plays_as_aired(name, usual.airings)
            assert (song["interrupted"], spot["interrupted"]) == (True, False)
            assert_on_time(name, [song, spot], usual.airings)

    with subtests.test("retries back off"):
        waits_s = [later - earlier for earlier, later in pairwise(mounts["drop"].requests[1:])]
        assert 3 <= len(waits_s) <= 12 and max(waits_s) > 1.5

    with subtests.test("a replay on reconnection is one interrupted play"):
        song, spot = plays_as_aired("replay", usual.airings)
        assert song["interrupted"] and song["coverage"] > 0.9 and "All day" in pages[2]
        assert_on_time("replay", [song, spot], usual.airings)

    with subtests.test("two airings of a spot are not joined across a gap"):
        assert [play["interrupted"] for play in plays_as_aired("twice", twice.airings)] == [True, True]

    for name in "burst", "slow", "fast":
        with subtests.test(f"{name}: true times, and no outage"):
            plays = plays_as_aired(name, usual.airings)
            assert_on_time(name, plays, usual.airings)
            assert daemon.outages(name) == [] and not any(play["interrupted"] or play["at_connect"] for play in plays)

    with subtests.test("only the long silence is dead air"):
        started, ended = receiver.events(stream="quiet")
        assert (started["type"], ended["type"]) == ("silence.started", "silence.ended")
        edges = [instant(started["data"]["start"]), instant(ended["data"]["end"])]
        assert edges == pytest.approx([mounts["quiet"].aired_at(15), mounts["quiet"].aired_at(25)], abs=2, rel=0)

    with subtests.test("a filtered webhook gets only its share"):
        got = sorted((event["type"], event["data"]["stream"]) for event in receiver.events(path="/spots"))
        assert got == [("play.ended", "drop"), ("play.ended", "twice"), ("play.ended", "twice")]

    with subtests.test("no secret is in the log, an event, a page, a report or the journal"):
        reports = [daemon.command(*words, "--format", "jsonl") for words in (["deliveries"], ["report", "uptime"])]
        assert all(report.rows for report in reports) and "It's <b>on</b>; live" in pages[2]
        texts = [*daemon.lines, *pages, *(r.stdout + r.stderr for r in reports), json.dumps(receiver.events())]
        texts += [file.read_bytes().decode("latin-1") for file in daemon.data.glob("journal*")]
        assert not [secret for secret in (PASSWORD, TOKEN, receiver.secret) for text in texts if secret in text]
