import numpy as np
import pytest

from monitor.content.features import features
from monitor.content.model import ContentModel
from monitor.content.texture import TextureMeter
from monitor.demo import synth
from monitor.recognition.fingerprint.block import Blocks
from monitor.recognition.fingerprint.model_file import ModelFile
from tests.support.catalogue import write_wav
from tests.support.cli import airtally


@pytest.fixture
def music(tmp_path):
    for seed in range(2):
        write_wav(tmp_path / "music" / f"{seed}.wav", np.tile(synth.song(seed, 20), 4))
    return tmp_path / "music"


def test_a_trained_model_tells_unheard_music_from_unheard_speech(music, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.training.network._STEPS", 400)
    talk, out = write_wav(tmp_path / "talk.wav", synth.voice(1, 30)), tmp_path / "content.npz"
    outcome = airtally("train", "content", music, "--speech", talk, "--out", out)
    assert (outcome.status, "copy it over" in outcome.stderr) == (0, True)
    model = ContentModel(ModelFile.from_bytes(out.read_bytes()).tables)
    for sound, holds in (synth.song(9, 12), [True, False]), (synth.voice(9, 12), [False, True]):
        meter = TextureMeter()
        texture = np.concatenate([meter.feed(block) for block in Blocks().feed(sound)])
        assert (model.log_odds(features(texture)).mean(axis=0) > 0).tolist() == holds


def test_it_cannot_be_trained_without_speech(music, tmp_path):
    outcome = airtally("train", "content", music, "--out", tmp_path / "content.npz")
    assert (outcome.status, "--speech" in outcome.stderr) == (2, True)
