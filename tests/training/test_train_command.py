import json

import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.recognition.fingerprint.model_file import ModelFile
from tests.support.catalogue import write_wav
from tests.support.cli import airtally

SMALL = {"ce-edf": [], "boosted": ["--pairs", 1000, "--rounds", 1, "--booster", "real"]}


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    for seed in range(4):
        write_wav(folder / "music" / f"{seed}.wav", synth.song(seed, 20))
    write_wav(folder / "speech.wav", synth.voice(1, 10))
    return folder


@pytest.mark.parametrize("method", SMALL)
def test_a_trained_model_is_repeatable_and_finds_plays(audio, tmp_path, method):
    options = [audio / "music", "--speech", audio / "speech.wav", "--seed", 5, *SMALL[method]]
    first, second = (airtally("train", method, *options, "--out", tmp_path / name) for name in ("a.npz", "b.npz"))
    assert (first.status, second.status) == (0, 0)
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    record = ModelFile.from_bytes((tmp_path / "a.npz").read_bytes()).record
    assert json.loads(first.stdout) == {"method": method, **record}
    assert (record["seed"], record["audio"]) == (5, {"files": 4, "seconds": 80})

    data = ["--data", tmp_path / "data"]
    assert airtally("add", audio / "music", "--model", tmp_path / "a.npz", *data).status == 0
    air = write_wav(tmp_path / "air.wav", np.concatenate([synth.song(100, 5), synth.song(2, 20)[3 * RATE_HZ :]]))
    assert [play["reference"] for play in airtally("scan", air, "--format", "jsonl", *data).rows] == ["2"]


@pytest.mark.parametrize("method", SMALL)
def test_too_little_audio_is_one_clear_line(audio, tmp_path, method):
    silence = write_wav(tmp_path / "silence.wav", np.zeros(90 * RATE_HZ))
    outcome = airtally("train", method, audio / "music" / "0.wav", silence, "--out", tmp_path / "model.npz")
    assert outcome.status == 1
    assert outcome.stderr.startswith("airtally: too little audio to train on: the files hold 20 s of sound")
    assert not (tmp_path / "model.npz").exists()


def test_boosted_needs_two_recordings(tmp_path):
    long = write_wav(tmp_path / "long.wav", np.tile(synth.song(1, 10), 7))
    assert "two recordings or more" in airtally("train", "boosted", long, "--out", tmp_path / "model.npz").stderr


def test_one_bad_file_is_named_and_the_rest_are_used(audio, tmp_path):
    (tmp_path / "empty.mp3").touch()
    outcome = airtally("train", "ce-edf", tmp_path / "empty.mp3", audio / "music", "--out", tmp_path / "model.npz")
    assert (outcome.status, json.loads(outcome.stdout)["audio"]["files"]) == (1, 4)
    assert "empty.mp3: it is empty" in outcome.stderr


def test_a_file_that_is_no_model_is_never_overwritten(audio, tmp_path):
    (tmp_path / "song.wav").write_bytes(b"precious")
    outcome = airtally("train", "ce-edf", audio / "music", "--out", tmp_path / "song.wav")
    assert (outcome.status, (tmp_path / "song.wav").read_bytes()) == (1, b"precious")


def test_an_option_of_another_method_is_refused(audio, tmp_path):
    outcome = airtally("train", "ce-edf", audio / "music", "--rounds", 3, "--out", tmp_path / "model.npz")
    assert (outcome.status, outcome.stderr) == (2, "airtally: --rounds does not apply to ce-edf\n")


def test_a_decision_trained_on_own_audio_bills_a_song_and_not_its_relative(tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.training.decision._LEAST_STEPS", 300)
    monkeypatch.setattr("monitor.training.decision.cores", lambda: 1)
    monkeypatch.setattr("monitor.training.looks._SHORT_REFERENCES", 4)
    for seed in range(8):
        write_wav(tmp_path / "music" / f"{seed}.wav", synth.song(seed, 40))
    trained = airtally("train", "decision", tmp_path / "music", "--episodes", 200, "--out", tmp_path / "own.npz")
    assert (trained.status, json.loads(trained.stdout)["episodes"]) == (0, 200)

    data, shared = ["--data", tmp_path / "data"], synth.song(20, 20)
    song = write_wav(tmp_path / "song.wav", (shared + synth.song(21, 20)) / 2)
    relative = write_wav(tmp_path / "relative.wav", (shared + synth.song(22, 20)) / 2)
    assert airtally("add", song, "--model", tmp_path / "own.npz", *data).status == 0
    assert [len(airtally("scan", air, "--format", "jsonl", *data).rows) for air in (song, relative)] == [1, 0]
