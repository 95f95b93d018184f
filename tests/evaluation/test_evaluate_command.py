import csv

import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from tests.support.catalogue import write_wav
from tests.support.cli import airtally

# The truth is wrong on purpose: it lacks the second play of song-1, and claims song-3 where there is only hiss.
TRUTH = """reference_id,query_id,reference_begin,reference_end,query_begin,query_end
song-1,monday,12,24,6,18
song-3,monday,0,6,18,24
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, catalogue):
    folder = tmp_path_factory.mktemp("evaluate")
    song, hiss = catalogue.audio["song-1"], np.random.default_rng(0).normal(0, 0.05, 9 * RATE_HZ)
    parts = [hiss[: 6 * RATE_HZ], song[12 * RATE_HZ : 24 * RATE_HZ], hiss[: 6 * RATE_HZ], song[: 12 * RATE_HZ]]
    write_wav(folder / "air" / "monday.wav", np.concatenate(parts))
    write_wav(folder / "air" / "tuesday.wav", hiss)
    (folder / "truth.csv").write_text(TRUTH)
    return folder


@pytest.fixture
def evaluate(folder, catalogue):
    def run(*options, truth=folder / "truth.csv"):
        return airtally("evaluate", folder / "air", "--truth", truth, "--data", catalogue.data, *options)

    return run


def test_it_counts_and_lists_the_errors(evaluate):
    missed, false, monday, tuesday, total, advice = evaluate("--format", "jsonl").rows
    assert (missed["type"], missed["reference"], missed["at"]) == ("missed", "song-3", "0:00:18")
    assert (false["type"], false["reference"], false["start"]) == ("false", "song-1", pytest.approx(24, abs=1))
    assert [(row["plays"], row["found"], row["false"]) for row in (monday, tuesday, total)] == [
        (2, 1, 1),
        (0, 0, 0),
        (2, 1, 1),
    ]
    assert total["ndcr"] == pytest.approx(1 / 2 + 200 / (106 / 3600 * 45 / 3600), rel=1e-3)
    assert total["f1"] > 0.9
    assert total["edge_error"] < 1
    assert 0 < total["delay"] < 6
    assert (advice["type"], advice["false"], advice["conclusive"]) == ("threshold", 0, False)


def test_a_tolerant_rate_is_met_with_the_false_play_kept(evaluate):
    advice = evaluate("--false-per-hour", 1000, "--format", "jsonl").rows[-1]
    assert (advice["missed"], advice["conclusive"]) == (1, True)
    assert advice["false"] >= 1


def test_the_table_tells_where_to_listen(evaluate):
    printed = evaluate().stdout
    assert printed.splitlines()[1].split()[:3] == ["missed", "monday", "0:00:18"]
    assert "0.1 false plays an hour" in printed


@pytest.mark.parametrize("events", [[], ["--events"]])
def test_saved_scans_score_the_same(evaluate, folder, catalogue, tmp_path, events):
    for recording in (folder / "air").iterdir():
        scan = airtally("scan", recording, *events, "--format", "jsonl", "--data", catalogue.data)
        (tmp_path / f"{recording.stem}.jsonl").write_text(scan.stdout)
    assert evaluate("--scans", tmp_path, "--format", "jsonl").rows[:-1] == evaluate("--format", "jsonl").rows[:-1]


def test_it_draws_plots_and_saves_the_errors(evaluate, tmp_path):
    assert evaluate("--plot", tmp_path / "plots", "--errors", tmp_path / "errors.csv").status == 0
    assert {path.name: path.read_bytes()[1:4] for path in (tmp_path / "plots").iterdir()} == {
        "errors.png": b"PNG",
        "words.png": b"PNG",
    }
    rows = csv.DictReader((tmp_path / "errors.csv").read_text("utf-8-sig").splitlines())
    assert [row["type"] for row in rows] == ["missed", "false"]


def test_a_truth_about_other_recordings_is_refused(evaluate, tmp_path):
    (tmp_path / "truth.csv").write_text(TRUTH.replace("monday", "friday"))
    outcome = evaluate(truth=tmp_path / "truth.csv")
    assert (outcome.status, outcome.stdout) == (1, "")
    assert "no query_id, such as 'friday', names one of the recordings" in outcome.stderr


def test_a_reference_that_the_catalogue_lacks_is_pointed_out(evaluate, tmp_path):
    (tmp_path / "truth.csv").write_text(TRUTH.replace("song-3", "sog-3"))
    assert "count as missed (1, such as 'sog-3')" in evaluate(truth=tmp_path / "truth.csv").stderr


def test_the_errors_never_overwrite_the_truth(evaluate, folder):
    assert evaluate("--errors", folder / "truth.csv").status == 2
    assert (folder / "truth.csv").read_text() == TRUTH
