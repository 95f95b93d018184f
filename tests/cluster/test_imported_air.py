import asyncio

from monitor.catalogue import Catalogue
from monitor.demo import synth
from tests.support.cli import airtally
from tests.support.programme import Programme


async def test_the_hub_searches_and_clips_the_air_that_it_imported(nats, client, catalogue, tmp_path, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    data, spot = catalogue.copy(tmp_path / "data"), synth.spot(7, 8)
    (config := tmp_path / "config.toml").write_text(f'[cluster]\nservers = ["{nats.urls[0]}"]')
    (file := tmp_path / "logger.mp3").write_bytes(Programme(catalogue, 3, spot, 3).mp3)

    def run(*arguments):
        return asyncio.to_thread(airtally, *arguments, "--config", config, "--data", data)

    assert (await run("scan", file, "--record", "--stream", "logged", "--start", "2026-06-01T12:00Z")).status == 0
    Catalogue(data).add_samples(spot, "new", kind="spot")
    (play,) = (await run("rescan", "--format", "jsonl")).rows
    assert (play["stream"], play["reference"], play["complete"]) == ("logged", "new", True)
    assert (await run("clip", play["id"], "-o", tmp_path)).stdout.strip().endswith(".mp3")
