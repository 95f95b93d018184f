import numpy as np
import pytest

from monitor.audio import read_file
from monitor.base.samples import RATE_HZ
from monitor.catalogue.flac import copied
from monitor.demo import synth


@pytest.mark.parametrize(
    "samples",
    [
        synth.song(1, 5),
        synth.song(1, 5) / 50,
        synth.voice(1, 5),
        np.random.default_rng(0).uniform(-1, 1, 5 * RATE_HZ).astype(np.float32),
    ],
    ids=["song", "quiet song", "voice", "noise"],
)
def test_a_copy_is_small_and_close_to_the_original(tmp_path, samples):
    passed = list(copied(np.array_split(samples, 7), path := tmp_path / "copy.flac"))
    assert np.array_equal(np.concatenate(passed), samples)
    assert path.stat().st_size * 3600 / 5 < 41e6
    assert np.std(read_file(path) - samples) < np.std(samples) / 30


@pytest.mark.parametrize("count", [1, 15, 2049, 70_001])
def test_a_copy_keeps_the_length_and_clips_what_is_too_loud(tmp_path, count):
    list(copied([np.full(count, 1.5, np.float32)], path := tmp_path / "copy.flac"))
    assert read_file(path) == pytest.approx(np.ones(count), abs=0.001)
