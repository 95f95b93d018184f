import numpy as np
import pytest
import soxr

from monitor.base.samples import RATE_HZ
from monitor.demo import synth


@pytest.mark.parametrize("make", [synth.song, synth.voice, synth.spot])
def test_a_seed_gives_one_recording_at_any_rate(make):
    low, high = make(7, 3), make(7, 3, 44100)
    assert (low.dtype, len(low), len(high)) == (np.float32, 3 * RATE_HZ, 3 * 44100)
    assert np.abs(high).max() < 1
    assert np.corrcoef(low, soxr.resample(high, 44100, RATE_HZ))[0, 1] > 0.99
    assert abs(np.corrcoef(low, make(8, 3))[0, 1]) < 0.2


def test_a_spot_can_have_a_song_for_its_bed():
    assert np.corrcoef(synth.spot(1, 4, bed=5), synth.song(5, 9)[: 4 * RATE_HZ])[0, 1] > 0.25
