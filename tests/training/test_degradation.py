from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.training import dynamics, effects
from monitor.training.degradation import BROADCAST_CODECS, PAPER_DISTORTIONS, WMA, Broadcast, as_in_the_paper
from monitor.training.dynamics import at_level, level_db
from tests.support.frames import tones

SONG = at_level(synth.song(1, 2))
TALK = synth.voice(1, 3)
NO_STEPS = {field.name: 0 for field in fields(Broadcast) if isinstance(field.default, float)}


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("codec", [WMA, *BROADCAST_CODECS], ids=str)
def test_a_codec_changes_the_sound_but_does_not_delay_it(codec):
    copy = codec(SONG)
    assert len(copy) == len(SONG)
    assert abs(np.argmax(correlate(copy, SONG)) - (len(SONG) - 1)) <= 1
    assert -70 < level_db(copy - SONG) - level_db(SONG) < -5


@pytest.mark.parametrize("name", PAPER_DISTORTIONS)
def test_each_of_the_papers_distortions_does_something(name):
    assert level_db(PAPER_DISTORTIONS[name](SONG, rng()) - SONG) > level_db(SONG) - 70


@pytest.mark.parametrize("step", NO_STEPS)
def test_each_broadcast_step_has_its_own_probability(step):
    assert Broadcast(TALK, **NO_STEPS)(SONG, rng()) == pytest.approx(SONG, abs=1e-6)
    assert level_db(Broadcast(TALK, **NO_STEPS | {step: 1})(SONG, rng()) - SONG) > level_db(SONG) - 70


@given(st.integers(0, 2**32), st.integers(100, len(SONG)), st.booleans(), st.sampled_from([0, 1e-4, 1]))
def test_a_seed_gives_one_copy_of_the_same_length(seed, length, paper, gain):
    degrade, samples = as_in_the_paper if paper else Broadcast(TALK), SONG[:length] * np.float32(gain)
    copy = degrade(samples, rng(seed))
    assert (copy.dtype, copy.shape) == (np.float32, (length,))
    assert np.isfinite(copy).all()
    assert np.array_equal(copy, degrade(samples, rng(seed)))


def test_speech_is_laid_on_at_the_level_asked_for():
    music, voice = tones({500: 0.3}), tones({2000: 0.01})
    spectrum = np.abs(np.fft.rfft(Broadcast(voice, **NO_STEPS | {"speech": 1}, speech_db=(20, 20))(music, rng())))
    assert spectrum[2000 * 4] / spectrum[500 * 4] == pytest.approx(10, rel=0.01)


def test_a_compressor_divides_the_excess_by_its_ratio():
    steady = np.full(RATE_HZ, 0.1, np.float32)  # -20 dB: 20 over the threshold, of which 5 remain.
    assert level_db(dynamics.compressed(steady, -40, 4, 0.005, 0.1)[-100:]) == pytest.approx(-35, abs=0.01)
    assert np.array_equal(dynamics.compressed(steady, -10, 4, 0.005, 0.1), steady)


def test_phase_rotation_keeps_the_spectrum():
    impulse = np.eye(1, 4096, dtype=np.float32)[0]
    assert np.abs(np.fft.rfft(effects.rotate_phase(impulse, rng()))) == pytest.approx(1, abs=1e-4)
