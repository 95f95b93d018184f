"""Labelling air that was recorded without labels."""

import asyncio
from itertools import groupby

import numpy as np
import pytest

from monitor.demo import synth
from monitor.runtime.labelling import keep_labelling
from store.journal import Journal
from tests.support.cli import airtally
from tests.support.daemon import wait_for
from tests.support.encoding import live_mp3
from tests.support.journal import monitor
from tests.support.recorded import NOON, received, record
from tests.support.site import Site


@pytest.fixture(scope="module")
def air():
    sound = np.concatenate([synth.song(300, 20), synth.voice(301, 20)])
    return received(live_mp3(sound, to_hz=22050, bit_rate=64000))


@pytest.fixture
def data(catalogue, tmp_path, air, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    monkeypatch.setattr("monitor.pipeline.labelling._JOB_S", 25)
    record(data := catalogue.copy(tmp_path / "data"), air)
    with Journal(data) as journal:
        monitor(journal, "radio", NOON, air[-1].end)
    return data


def labels(data):
    rows = airtally("report", "content", "--detail", "--data", data, "--format", "jsonl").rows
    return [(kind, sum(row["seconds"] for row in run)) for kind, run in groupby(rows, lambda row: row["content"])]


HALVES = [("music", pytest.approx(20, abs=2)), ("speech", pytest.approx(20, abs=2))]


def test_rescan_labels_earlier_air_once(data):
    assert labels(data) == []
    assert airtally("rescan", "--label", "--data", data).stderr == "hours labelled: 0.01\n"
    assert labels(data) == HALVES
    assert airtally("rescan", "--label", "--data", data).stderr == "hours labelled: 0.00\n"


def test_the_daemon_labels_earlier_air_in_the_background(data, monkeypatch):
    monkeypatch.setattr("monitor.runtime.labelling._FIRST_WAIT_S", 0)

    async def label(site):
        task = asyncio.create_task(keep_labelling(site, lambda: False))
        await asyncio.to_thread(wait_for, lambda: labels(data) == HALVES)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    with Site(data, {"radio": "UTC"}) as site:
        asyncio.run(label(site))
    assert labels(data) == HALVES
