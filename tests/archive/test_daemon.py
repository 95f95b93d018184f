"""The archive as the running daemon keeps and searches it."""

import json
import os
import re
import signal
import urllib.request

import pytest

from monitor.archive import Archive
from monitor.catalogue import Catalogue
from monitor.demo import synth
from monitor.runtime.air_tasks import spots_played
from tests.support.cli import airtally_process
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.programme import Programme
from tests.support.receiver import Receiver
from tests.support.recorded import edges_s
from tests.support.station import Station


def fetch(daemon, path):
    headers = {"Authorization": f"Bearer {(daemon.data / 'token').read_text().strip()}"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(daemon.url + path, headers=headers), timeout=120) as answer:
        return answer.read()


def test_a_spot_that_comes_late_is_found_announced_and_proved_and_the_air_survives_a_kill(tmp_path, catalogue):
    known = Catalogue(catalogue.copy(tmp_path / "data"))
    known.remove(["song-1", "song-2", "song-3"])
    spot, song = synth.spot(7, 8), synth.song(7, 12)
    programme = Programme(catalogue, 4, spot, 3, song, 300)
    with Station() as station, Receiver() as receiver:
        mount = programme.on(station, "/live", burst_s=30)
        settings = {"stream": [{"name": "radio", "url": mount.url}], "webhook": [receiver.section()]}
        with Daemon(tmp_path, **settings, archive={"file_s": 5}) as daemon:
            wait_for(lambda: mount.started_at and daemon.heard_until("radio") > mount.aired_at(32))

            known.add_samples(spot, "late", metadata={"advertiser": "Late Ltd"})
            (ended,) = wait_for(lambda: receiver.events("play.ended"), 150)
            play = ended["data"]
            assert (play["reference"], play["found_later"], play["complete"]) == ("late", True, True)
            assert instant(play["start"]) == pytest.approx(mount.aired_at(4), abs=2, rel=0)
            (tmp_path / "heard.mp3").write_bytes(fetch(daemon, f"/api/v1/plays/{play['id']}/clip"))
            assert edges_s(tmp_path / "heard.mp3", spot) == pytest.approx((0, 0), abs=0.5)
            assert float(re.search(r"^airtally_\w+hours\S+ (.+)", daemon.get("/metrics")[1], re.M)[1]) > 30 / 3600

            known.add_samples(song, "song")
            assert airtally_process("rescan", "--config", daemon.file).status == 0
            assert [play["reference"] for play in daemon.plays()] == ["late", "song"]
            wait_for(lambda: len(receiver.events("play.ended")) == 2)

            worker, heard_until = daemon.worker_pid(), daemon.heard_until("radio")
            wait_for(lambda: Archive(daemon.data).holds("radio", heard_until - 0.1, heard_until))
            os.kill(worker, signal.SIGKILL)
            daemon.stop(signal.SIGKILL)

    (start, end), *_ = Archive(daemon.data).spans("radio")
    assert start < mount.aired_at(2) and end > heard_until - 0.1
    rows = map(json.loads, daemon.command("check", "--no-streams", "--format", "jsonl").stdout.splitlines())
    assert [row["detail"] for row in rows if row["what"] == "archive"] == [f"hours held: {(end - start) / 3600:.2f}"]
    assert daemon.command("report", "proof", "--advertiser", "Late Ltd", "--bundle", tmp_path / "proof").status == 0
    (clip,) = (tmp_path / "proof/clips").iterdir()
    assert edges_s(clip, spot) == pytest.approx((0, 0), abs=0.5)
    (kept,) = spots_played(daemon.data, "radio", start, end)
    assert kept == pytest.approx((instant(play["start"]), instant(play["end"])), abs=0.01, rel=0)
