"""What each of the papers' methods owes to the rest of the recogniser."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.base.samples import RATE_HZ, TICK_SAMPLES
from monitor.demo import synth
from monitor.training.effects import mixed
from tests.support.frames import as_reference, heard, scores, shipped, tones

SONG = synth.song(1, 12)


@pytest.fixture(scope="module", params=["edf", "ceps", "ce-edf", "boosted"])
def method(request):
    return shipped(request.param)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_any_grouping_of_ticks_gives_the_same_bits(method, ticks):
    samples = SONG[: 14 * TICK_SAMPLES]
    for whole, pieced in zip(astuple(heard(method, samples)), astuple(heard(method, samples, ticks)), strict=True):
        assert whole.tobytes() == pieced.tobytes()


@pytest.mark.parametrize("level", [0, 2**-17])
def test_silence_and_rounding_noise_are_neither_indexed_nor_probed(method, level):
    frames = heard(method, np.random.default_rng(0).normal(0, level, 4 * RATE_HZ).astype(np.float32))
    assert (frames.probes == -1).all()
    assert not frames.weights.any()
    assert not frames.bias.any()
    assert len(method.describe(as_reference(method, frames)).keys) == 0


def test_a_feed_40_db_too_quiet_gives_the_same_words(method):
    loud, quiet = heard(method, SONG), heard(method, SONG / 100)
    assert (loud.words == quiet.words).mean() > 0.97


def test_a_held_chord_counts_once(method):
    periodic = np.tile(np.random.default_rng(0).normal(0, 0.1, 256).astype(np.float32), 600)
    frames = as_reference(method, heard(method, periodic))
    settled = round(3 * RATE_HZ / method.hop_samples / method.stride)
    assert frames.weights[settled:].any(axis=1).all()
    assert (frames.probes[settled:] == -1).all()
    assert 0 <= method.describe(frames).frames.max() < settled


def test_a_noisy_copy_gains_and_other_audio_loses(method):
    codes = method.describe(as_reference(method, heard(method, SONG))).codes
    noisy = mixed(np.roll(SONG, 60), np.random.default_rng(0).normal(size=len(SONG)).astype(np.float32), -20)

    def nats_a_second(samples):
        return scores(as_reference(method, heard(method, samples)), codes).sum() / 12

    assert 4 < nats_a_second(noisy) < 30
    assert nats_a_second(synth.song(2, 12)) < -1


def test_a_frame_is_centred_where_the_contract_says(method):
    samples = np.zeros(8 * RATE_HZ, np.float32)
    samples[3 * RATE_HZ : 4 * RATE_HZ] = tones({700: 0.1, 1900: 0.1}, 1)
    sounding = np.flatnonzero(heard(method, samples).weights.any(axis=1))
    centre = (sounding.mean() - method.lag_frames) * method.hop_samples
    assert centre == pytest.approx(3.5 * RATE_HZ, abs=method.hop_samples)
