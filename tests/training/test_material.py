import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.training.material import Material
from monitor.training.snippets import make_pairs
from tests.support.catalogue import write_wav
from tests.support.frames import tones


def test_clips_leave_out_silence_and_scraps(tmp_path):
    long = np.concatenate([np.zeros(15 * RATE_HZ), synth.song(1, 17)])
    paths = [
        write_wav(tmp_path / f"{n}.wav", sound) for n, sound in enumerate([long, synth.song(2, 5), tones({9: 1}, 3)])
    ]
    assert sorted((clip.recording, len(clip.samples) / RATE_HZ) for clip in Material(paths).clips(9)) == [
        (0, 15),
        (1, 5),
    ]
    assert len(Material(paths).clips(1)) == 1


def test_talk_loses_its_long_pauses(tmp_path):
    word = tones({300: 0.1}, 1)
    speech = write_wav(tmp_path / "speech.wav", np.concatenate([word, np.zeros(3 * RATE_HZ), word]))
    assert len(Material([], [speech]).talk()) / RATE_HZ == pytest.approx(2.25, abs=0.3)
    assert Material([]).talk() is None


def test_matching_pairs_share_their_audio_and_other_pairs_never_a_recording(tmp_path):
    paths = [write_wav(tmp_path / f"{hz}.wav", tones({hz: 0.1}, 6)) for hz in (2040, 2160, 2280)]
    pairs = make_pairs(Material(paths).clips(9), lambda samples, _: -samples, 50, 200, np.random.default_rng(0))
    original, copy = pairs.originals[:, 8, 10], pairs.copies[:, 8, 10]
    assert (len(original), pairs.others.shape) == (50, (2, 200))
    assert copy == pytest.approx(original, abs=0.01)
    assert np.abs(original[pairs.others[0]] - copy[pairs.others[1]]).min() > 0.3
