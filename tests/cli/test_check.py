import json
import socket

import pytest

from monitor.demo import synth
from tests.support.cli import airtally_process
from tests.support.daemon import Daemon
from tests.support.encoding import live_mp3
from tests.support.receiver import Receiver
from tests.support.station import Station


def test_check_tries_every_stream_and_webhook_and_stores_nothing(tmp_path):
    with Station() as station, Receiver() as receiver:
        mount = station.mount("/live", live_mp3(synth.song(100, 5)), 5, burst_s=4, repeat=True)
        streams = [
            {"name": "good", "url": f"{mount.url}?k=hunter2"},
            {"name": "page", "url": station.file("/page", "<!DOCTYPE html><p>Listen!", content_type="text/html")},
        ]
        receiver.answers["/refusing"] = lambda _: 401
        webhooks = [
            receiver.section(name="hook", events=["play.ended"]),
            receiver.section("/refusing", name="refusing"),
        ]
        daemon = Daemon(tmp_path, stream=streams, webhook=webhooks)

        good = daemon.command("check", "--stream", "good")
        assert good.status == 0 and "mp3, 11025 Hz" in good.stdout and "hunter2" not in good.stdout
        assert receiver.attempts == []
        everything = daemon.command("check", "--test-event", "--format", "jsonl")

    rows = {row["name"]: row for row in map(json.loads, everything.stdout.splitlines())}
    assert [rows[name]["ok"] for name in ("good", "page", "hook", "refusing")] == [True, False, True, False]
    assert everything.status == 1 and rows["refusing"]["detail"] == "HTTP 401"
    assert everything.stderr.startswith("airtally: stream page: ") and "web page" in everything.stderr
    assert [event["type"] for event in receiver.events()] == ["test"]
    assert "did you mean 'good'?" in daemon.command("check", "--stream", "god").stderr
    assert not daemon.data.exists()


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_bad_secret_is_a_wrong_config(tmp_path, command):
    daemon = Daemon(tmp_path, webhook=[{"name": "hook", "url": "http://127.0.0.1/", "secret_file": "absent"}])
    outcome = daemon.command(command)
    assert (outcome.status, outcome.stderr.count("\n")) == (2, 1) and str(tmp_path / "absent") in outcome.stderr
    assert not daemon.data.exists()


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        outcome = airtally_process("run", "--config", Daemon(tmp_path, http={"listen": listen}).file)
    assert (outcome.status, outcome.stderr) == (1, f"airtally: cannot listen on {listen}: Address already in use\n")
