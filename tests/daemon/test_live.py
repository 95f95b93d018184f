"""The daemon's main job, against a real Icecast."""

import time

import pytest

from monitor.catalogue import Catalogue
from monitor.demo import synth
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.icecast import Icecast
from tests.support.programme import Programme


def test_icecast_gives_the_same_plays_as_scan_each_announced_once(folder, catalogue, receiver):
    programme = Programme(catalogue, 3, "spot-1", "spot-2", "spot-2", 40)
    with Icecast() as icecast:
        stream = {"name": "radio", "url": icecast.url("/live"), "retry_s": 0.05}
        with Daemon(folder, stream=[stream], webhook=[receiver.section()]) as daemon:
            wait_for(lambda: receiver.events("stream.down"))
            began = icecast.send("/live", programme.mp3, programme.duration_s).started_at
            wait_for(lambda: daemon.heard_until("radio") > began + 32)
            wait_for(lambda: len(receiver.events("play.ended")) >= 3)

    (folder / "air.mp3").write_bytes(programme.mp3)
    scanned, live = daemon.command("scan", folder / "air.mp3", "--format", "jsonl").rows, daemon.plays()
    assert [play["reference"] for play in scanned] == [airing.reference for airing in programme.airings]
    for heard, read in zip(live, scanned, strict=True):
        assert (heard["reference"], heard["complete"]) == (read["reference"], read["complete"])
        edges = [instant(heard["start"]) - began, instant(heard["end"]) - began]
        assert edges == pytest.approx([read["start"], read["end"]], abs=2)
        assert [event["type"] for event in receiver.events(id=heard["id"])] == ["play.started", "play.ended"]
    assert len(receiver.events("play.started")) == 3 and len(receiver.events("stream.up")) == 1


@pytest.mark.parametrize(
    ("burst_s", "down_s", "air_is_lost"),
    [(2, 5, True), (100, 0, False)],
    ids=["down for longer than the burst", "the burst covers the restart"],
)
def test_a_stop_in_mid_song_ends_the_play_and_a_restart_amends_it(
    folder, catalogue, receiver, burst_s, down_s, air_is_lost
):
    """The song lasts until the restarted daemon has heard some of it, however long a restart takes."""
    Catalogue(folder / "data").add_samples(song := synth.song(4, 100), "long", kind="music")
    programme, hiss = Programme(catalogue, 2, song), Programme(catalogue, 60)
    with Icecast(burst_bytes=round(burst_s * len(programme.mp3) / programme.duration_s)) as icecast:
        stream = {"name": "radio", "url": icecast.url("/live"), "retry_s": 0.05}
        types = ["play.started", "play.ended", "play.amended"]
        with Daemon(folder, stream=[stream], webhook=[receiver.section(events=types)]) as daemon:
            sender = icecast.send("/live", programme.mp3, programme.duration_s)
            wait_for(lambda: receiver.events("play.started"))
            assert daemon.stop() == 0
            restart_at = time.time() + down_s
            (cut,) = daemon.plays()
            assert [event["data"] for event in receiver.events("play.ended")] == [cut] and cut["interrupted"]
            wait_for(lambda: time.time() > restart_at)
            daemon.start()
            back_at = time.time()
            wait_for(lambda: [play["id"] for play in daemon.api("streams/radio")["now_playing"]] == [cut["id"]])
            wait_for(lambda: daemon.heard_until("radio") > back_at + 5)
            aired = [sender.started_at + 2, sender.cut_to(hiss.mp3)]
            wait_for(lambda: receiver.events("play.amended"))

    (play,) = daemon.plays()
    assert [(event["type"], event["data"]["id"]) for event in receiver.events()] == [(t, play["id"]) for t in types]
    assert play["interrupted"] == air_is_lost
    assert [instant(play["start"]), instant(play["end"])] == pytest.approx(aired, abs=2, rel=0)
    assert [outage.cause for outage in daemon.outages("radio")] == ["the monitor was stopped"] * air_is_lost
