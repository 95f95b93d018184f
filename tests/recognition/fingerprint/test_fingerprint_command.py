import numpy as np
import pytest

from monitor.audio import read_file
from monitor.demo import synth
from monitor.recognition.fingerprint.describe import frames_of
from monitor.recognition.fingerprint.model_file import ModelFile
from monitor.recognition.fingerprint.registry import METHODS
from tests.support.catalogue import write_wav
from tests.support.cli import airtally
from tests.support.frames import shipped


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_wav(tmp_path_factory.mktemp("words") / "song.wav", np.pad(synth.song(1, 5), (33075, 0)))


@pytest.mark.parametrize("method", METHODS)
def test_it_prints_the_words_that_a_reference_keeps(recording, tmp_path, method):
    rows = airtally("fingerprint", recording, "--method", method, "--format", "jsonl", "--data", tmp_path).rows
    assert [row["words"] for row in rows] == frames_of([read_file(recording)], [shipped(method)])[0].words.tolist()
    assert [row["frame"] for row in rows] == list(range(len(rows)))
    assert rows[-1]["time"] == pytest.approx(8, abs=0.2)
    assert (rows[0]["silent"], rows[len(rows) // 2]["silent"]) == (True, False)


def test_it_uses_the_model_given_or_else_the_catalogues(recording, tmp_path):
    tables = {"band_weights": np.ones(15), "relations": np.zeros((16, 2), int)}  # No band is above itself.
    (tmp_path / "own.npz").write_bytes(ModelFile("ce-edf", tables, {}).to_bytes())

    def words(*options):
        rows = airtally("fingerprint", recording, "--format", "jsonl", "--data", tmp_path / "data", *options).rows
        return {word for row in rows for word in row["words"]}

    assert words("--method", "ce-edf") != {0} == words("--model", tmp_path / "own.npz")
    airtally("add", recording, "--model", tmp_path / "own.npz", "--data", tmp_path / "data")
    assert words() == words("--method", "ce-edf") == {0} != words("--method", "edf")


def test_a_file_without_audio_gets_one_line(tmp_path):
    (tmp_path / "page.mp3").write_text("<html></html>")
    outcome = airtally("fingerprint", tmp_path / "page.mp3", "--data", tmp_path)
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (1, "", 1)
    assert "page.mp3" in outcome.stderr
