import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio import AudioError, Converter, convert
from monitor.base.samples import RATE_HZ


def noise(frames, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, frames).astype(np.float32)


def tone(hz, rate_hz, seconds=1):
    return 0.5 * np.sin(2 * np.pi * hz * np.arange(rate_hz * seconds) / rate_hz)


@given(st.sampled_from([8000, 11025, 22050, 44100, 48000]), st.lists(st.integers(0, 60000), max_size=12))
def test_chunking_changes_no_sample(rate_hz, cuts):
    left = noise(60000)
    audio = np.stack([left, np.where(np.arange(60000) < 5000, left, -left) + noise(60000, 1) / 4], axis=1)
    converter = Converter()
    pieces = [converter.feed(piece, rate_hz) for piece in np.split(audio, sorted(cuts))]
    assert np.array_equal(np.concatenate([*pieces, converter.finish()]), convert(audio, rate_hz))


@pytest.mark.parametrize("rate_hz", [11025, 16000, 22050, 44100, 48000, 96000])
def test_the_band_up_to_4_khz_keeps_its_level_and_time(rate_hz):
    assert convert(tone(4000, rate_hz), rate_hz)[200:-200] == pytest.approx(tone(4000, RATE_HZ)[200:-200], abs=5e-3)


def test_higher_tones_do_not_fold_down():
    assert np.abs(convert(tone(8000, 44100), 44100)[200:-200]).max() < 1e-4


@pytest.mark.parametrize(("gain", "level"), [(1, 1), (-1, 1), (0, 0.5)])
def test_an_inverted_or_dead_channel_leaves_the_audio(gain, level):
    left = noise(30000)
    assert convert(np.stack([left, gain * left], axis=1), RATE_HZ) == pytest.approx(level * left)


def test_wide_stereo_is_the_plain_mean_and_stays_so_in_an_inverted_feed():
    narrow, wide = np.stack([noise(20000)] * 2, axis=1), np.stack([noise(200000, 1), noise(200000, 2)], axis=1)
    audio = np.concatenate([narrow, wide])
    assert convert(audio, RATE_HZ) == pytest.approx(audio.mean(axis=1), abs=1e-6)
    assert convert(audio * [1, -1], RATE_HZ) == pytest.approx(audio.mean(axis=1), abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "half"), [("u1", 192), ("i2", 1 << 14), (">i2", 1 << 14), ("i4", 1 << 30), ("f8", 0.5)]
)
def test_each_sample_type_has_its_full_scale(kind, half):
    assert convert(np.full((10, 6), half, kind), RATE_HZ).tolist() == pytest.approx([0.5] * 10)


def test_wild_values_spoil_only_themselves():
    audio = np.array([0.5, np.nan, np.inf, -1000, 0.25])
    assert convert(audio, RATE_HZ).tolist() == [0.5, 0, 2, -2, 0.25]
    assert np.isnan(audio[1])


def test_rate_and_channels_can_change():
    converter = Converter()
    pieces = [converter.feed(noise(8000), 8000), converter.feed(np.zeros((48000, 2)), 48000), converter.finish()]
    assert sum(map(len, pieces)) == 2 * RATE_HZ


@pytest.mark.parametrize(
    ("audio", "rate_hz", "cause"),
    [(np.zeros((2, 900)), 8000, "shape"), (0.5, 8000, "shape"), (["a"], 8000, "floats"), ([0.5], 44.1, "44.1 Hz")],
)
def test_what_is_not_audio_is_refused(audio, rate_hz, cause):
    with pytest.raises(AudioError, match=cause):
        convert(audio, rate_hz)
