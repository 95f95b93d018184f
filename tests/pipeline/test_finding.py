"""`find`, and a look-back, through the air's words."""

import numpy as np
import pytest
import soxr

from monitor.catalogue import Catalogue
from monitor.demo import synth
from monitor.pipeline.air_store import LocalAir
from monitor.pipeline.look_back import plan
from monitor.pipeline.replay import Replay
from monitor.recognition.recognizer import DEFAULT_THRESHOLD
from store.index import Index
from store.intervals import merged
from store.journal import Journal
from tests.support.catalogue import write_wav
from tests.support.cli import airtally
from tests.support.daemon import instant
from tests.support.programme import Programme
from tests.support.recorded import NOON, Live, received, record

CLIP = synth.spot(107, 10, bed=120)


@pytest.fixture(scope="module")
def data(tmp_path_factory, catalogue):
    """The clip airs at 5 s, and 3% faster at 30 s. Another spot lies between. The air has no words yet."""
    data = catalogue.copy(tmp_path_factory.mktemp("data"))
    parts = 5, CLIP, synth.spot(108, 10), 5, soxr.resample(CLIP, 1.03, 1), 120
    air = received(Programme(catalogue, *parts).mp3)
    record(data, air)
    Live(data).hear(air).stop()
    return data


def test_find_lists_each_airing_and_stores_nothing(data, tmp_path):
    clip = write_wav(tmp_path / "clip.wav", CLIP)
    rows = airtally("find", clip, "--data", data, "--format", "jsonl").rows
    assert [instant(row["start"]) - NOON for row in rows] == pytest.approx([5, 30], abs=0.5)
    assert all(row["stream"] == "radio" and row["coverage"] > 0.9 for row in rows)
    later = airtally("find", clip, "--data", data, "--from", "2026-06-01T12:00:20Z", "--format", "jsonl").rows
    assert [row["start"] for row in later] == [rows[1]["start"]]
    assert (
        Index(data).snapshot().find("clip") is None and not airtally("plays", "--data", data, "--format", "jsonl").rows
    )


@pytest.mark.parametrize(("samples", "cause"), [(CLIP[:3000], "at least 0.8 s"), (np.zeros(50_000), "silent")])
def test_a_clip_that_cannot_be_found_is_refused(data, tmp_path, samples, cause):
    result = airtally("find", write_wav(tmp_path / "clip.wav", samples), "--data", data)
    assert result.status == 2 and cause in result.stderr


def test_a_look_back_decodes_only_around_its_candidates(data, tmp_path, monkeypatch):
    airtally("find", write_wav(tmp_path / "clip.wav", CLIP), "--data", data)
    Catalogue(data).add_samples(CLIP, "new", kind="spot")
    air, decode, decoded = LocalAir(data, DEFAULT_THRESHOLD), Replay.decode, []
    monkeypatch.setattr(Replay, "decode", lambda self, block: decoded.append(block.block.end) or decode(self, block))
    with Journal(data) as journal:
        (job,) = plan(journal, "radio", air.spans("radio"), Index(data).snapshot().find("new").number)
    findings = air.search(job)
    assert [round(each.start_s - NOON) for found in findings for each in found.sightings] == [5, 30]
    assert merged((found.searched.start, found.searched.end) for found in findings) == [(job.start, job.end)]
    assert max(decoded) < NOON + 70
