"""A sparse song airs faintly and then clearly."""

import asyncio
from types import SimpleNamespace

import pytest

from monitor.base.samples import RATE_HZ
from monitor.catalogue import rotation
from monitor.config import Config
from monitor.daemon.air_store import air_store_of
from monitor.demo import synth
from monitor.runtime import air_tasks, promoting
from store.journal import Journal
from tests.support.catalogue import make_music_sparse, sparse_ids
from tests.support.cli import airtally
from tests.support.daemon import wait_for
from tests.support.programme import Programme
from tests.support.recorded import NOON, Live, received, record


@pytest.fixture
def data(catalogue, tmp_path, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    monkeypatch.setattr(rotation, "DEEP_S", 0)
    make_music_sparse(data := catalogue.copy(tmp_path / "data"))
    return data


@pytest.fixture(scope="module")
def faint(catalogue):
    song = catalogue.audio["song-1"][5 * RATE_HZ : 17 * RATE_HZ]
    voice = synth.voice(100, 12)[: len(song)]
    return (song / song.std() + 3 * voice / voice.std()) / 50


def heard(data, stream):
    with Journal(data) as journal:
        plays = journal.plays.overlapping(stream, NOON, NOON + 3600)
        return [(play.reference.id, play.found_later) for play in plays if play.status == "final"]


def waiting(data):
    with Journal(data) as journal:
        return journal.promotions.waiting()


def test_an_import_promotes_what_aired_and_a_rescan_finds_it_in_other_air(data, catalogue, faint, tmp_path):
    def enter(stream, *items):
        (file := tmp_path / f"{stream}.mp3").write_bytes(Programme(catalogue, *items).mp3)
        options = "--stream", stream, "--start", "2026-06-01T12:00Z", "--format", "jsonl", "--data", data
        return [row["reference"] for row in airtally("scan", file, "--record", *options).rows]

    assert enter("early", 3, faint, 3) == []
    assert enter("late", 3, faint, 40, "song-1") == ["song-1", "song-1"]
    assert (sparse_ids(data), waiting(data)) == ({"song-2", "song-3"}, ["song-1"])
    assert airtally("rescan", "--stream", "late", "--format", "jsonl", "--data", data).rows == []
    (play,) = airtally("rescan", "--format", "jsonl", "--data", data).rows
    assert (play["stream"], play["reference"], waiting(data)) == ("early", "song-1", [])


async def test_the_daemon_promotes_what_aired_and_finds_its_faint_airing(data, catalogue, faint, monkeypatch):
    monkeypatch.setattr(air_tasks, "_SETTLE_S", 0.1)
    monkeypatch.setattr(promoting, "_POLL_S", 0.1)
    air = received(Programme(catalogue, 3, faint, 40, "song-1", 3).mp3)
    record(data, air)
    Live(data).hear(air).stop()
    assert heard(data, "radio") == [("song-1", False)]

    async def write(change):
        with Journal(data) as journal:
            return change(journal)

    config = Config(data=data)
    daemon = SimpleNamespace(
        config=config, air=air_store_of(config), write=write, nodes=list, workers=list, streams=list
    )
    tasks = asyncio.gather(promoting.keep_promoting(daemon), air_tasks.LookBack(daemon).run())
    try:
        await asyncio.to_thread(wait_for, lambda: len(heard(data, "radio")) == 2 and not waiting(data), 90)
    finally:
        tasks.cancel()
        await asyncio.gather(tasks, return_exceptions=True)
    assert heard(data, "radio") == [("song-1", True), ("song-1", False)]
    assert "song-1" not in sparse_ids(data)
