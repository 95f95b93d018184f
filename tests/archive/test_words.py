"""The air's words: however they were made they are the same, and they go with their air."""

import shutil

import numpy as np
import pytest

from monitor.archive.words import FILE_FRAMES, FRAME_S, SILENT, WordFiles, frame_at
from monitor.demo import synth
from monitor.pipeline.replay import complete_words
from monitor.repeats.model import word_model_in
from tests.support.programme import Programme
from tests.support.recorded import NOON, Live, received, record, tidy


@pytest.fixture(scope="module")
def air(catalogue):
    return received(Programme(catalogue, 5, synth.spot(8, 15), 5).mp3)


def files_of(data):
    return WordFiles(data, "radio", word_model_in(data).digest)


def wrong_share(one, other):
    return np.unpackbits((one ^ other).view(np.uint8)).mean()


@pytest.mark.parametrize("with_catalogue", [True, False])
def test_live_words_are_those_that_the_recorded_air_gives(tmp_path, catalogue, air, with_catalogue):
    if with_catalogue:
        shutil.copytree(catalogue.data / "index", tmp_path / "live" / "index")
    (tmp_path / "live").mkdir(exist_ok=True)
    live, later = files_of(tmp_path / "live"), files_of(tmp_path / "later")
    Live(tmp_path / "live", keep_words=lambda words: live.add(words.first, words.codes)).hear(air).stop()
    record(tmp_path / "later", air)
    assert live.lacking(NOON, air[-1].end) == [] and len(later.lacking(NOON, air[-1].end)) == 1
    complete_words(tmp_path / "later", word_model_in(tmp_path / "later"), "radio", 0, NOON + 3600)
    frames = frame_at(NOON), frame_at(air[-1].end)
    assert wrong_share(live.read(*frames), later.read(*frames)) < 0.02


def test_words_cross_the_ends_of_files_and_are_never_overwritten(tmp_path):
    files, first = WordFiles(tmp_path, "radio", "ab"), 7 * FILE_FRAMES - 50
    codes = np.arange(2, 202, dtype=np.uint64).reshape(100, 2)
    files.add(first, codes)
    files.add(first - 100, np.tile(SILENT, (300, 1)))
    assert (files.read(first, first + 100) == codes).all()
    assert files.lacking(first * FRAME_S, (first + 300) * FRAME_S) == [
        ((first + 200) * FRAME_S, (first + 300) * FRAME_S)
    ]
    assert not WordFiles(tmp_path, "radio", "cd").read(first, first + 100).any()


def test_words_expire_with_their_air(tmp_path, air):
    record(tmp_path, air)
    complete_words(tmp_path, word_model_in(tmp_path), "radio", 0, NOON + 3600)
    tidy(tmp_path, NOON + 6 * 86400)
    assert list(tmp_path.rglob("*.words"))
    tidy(tmp_path, NOON + 8 * 86400)
    assert not list(tmp_path.rglob("*.words"))
