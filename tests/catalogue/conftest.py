from functools import cache

import pytest

from monitor.demo import synth
from tests.support.catalogue import write_wav
from tests.support.cli import airtally


@pytest.fixture(scope="session")
def song():
    return cache(lambda seed, seconds=3: synth.song(seed, seconds))


@pytest.fixture
def music(tmp_path, song):
    """Writes a short song below the folder `music`."""
    return lambda name, seed: write_wav(tmp_path / "music" / name, song(seed))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in the test's folder, on the data folder `data`."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: airtally(*arguments, "--data", "data")


@pytest.fixture
def listed(run):
    return lambda: {row["id"]: row for row in run("list", "--format", "jsonl").rows}
