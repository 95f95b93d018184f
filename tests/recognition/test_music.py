"""One airing of a song is one play, whatever was done to it on the way."""

import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.evaluation.words_only import words_only
from monitor.training import dynamics, effects
from monitor.training.codecs import LossyCodec
from monitor.training.warps import at_speed, at_tempo
from tests.support.air import matcher_of, part, plays, silence, spans, unknown

SONG, OTHER, CHORUS = synth.song(1, 40), synth.song(2, 30), synth.song(3, 10)
WITH_CHORUS = np.concatenate([CHORUS, synth.song(4, 8), CHORUS, synth.song(5, 8), CHORUS])


@pytest.fixture(scope="module")
def matcher(tmp_path_factory):
    return matcher_of(tmp_path_factory.mktemp("music"), {"song": SONG, "other": OTHER, "chorus": WITH_CHORUS})


def _talked_over(samples, speech_db):
    return effects.mixed(samples, synth.voice(100, len(samples) / RATE_HZ + 1)[: len(samples)], speech_db)


CHAINS = {
    "40 dB too quiet": lambda samples, _: np.round(samples / 100 * 32768) / 32768,
    "inverted": lambda samples, _: -samples,
    "MP3 at 16 kb/s": lambda samples, _: LossyCodec("libmp3lame", 11025, 16)(samples),
    "speech 10 dB louder": lambda samples, _: _talked_over(samples, 10),
    "telephone": effects.band_pass,
    "multiband compression": dynamics.compress_bands,
    "phase rotation": effects.rotate_phase,
    "echo": effects.echo,
}


@pytest.mark.parametrize("chain", CHAINS)
def test_a_song_survives(matcher, chain):
    air = CHAINS[chain](np.concatenate([unknown(5), part(SONG, 10, 30), unknown(5, 101)]), np.random.default_rng(1))
    assert spans(plays(matcher, air)) == [("song", 5, 25)]


def test_two_seconds_are_enough(matcher):
    assert spans(plays(matcher, unknown(5), part(SONG, 10, 12), unknown(5, 101))) == [("song", 5, 7)]


def test_a_whole_song_is_complete(matcher):
    (play,) = plays(matcher, unknown(3), SONG, unknown(3))
    assert (play.complete, play.reference_start_s, play.reference_end_s) == (True, 0, pytest.approx(40))
    assert play.coverage > 0.99


@pytest.mark.parametrize("start_s", [0, 20])
def test_a_chorus_that_repeats_does_not_split_it(matcher, start_s):
    (play,) = plays(matcher, unknown(3), part(WITH_CHORUS, start_s), unknown(8))
    assert (play.start_s, play.end_s) == pytest.approx((3, 49 - start_s), abs=0.3)
    assert (play.reference_start_s, play.reference_end_s) == pytest.approx((start_s, 46), abs=0.3)


@pytest.mark.parametrize("resumes_s", [12, 10], ids=["lost", "paused"])
def test_a_dropout_of_two_seconds_does_not_split_it(matcher, resumes_s):
    found = plays(matcher, part(SONG, 0, 10), silence(2), part(SONG, resumes_s, 30))
    assert spans(found) == [("song", 0, 42 - resumes_s)]


def test_an_edit_is_one_play_that_covers_less(matcher):
    (play,) = plays(matcher, part(SONG, 0, 10), part(SONG, 30))
    assert (play.start_s, play.end_s, play.reference_end_s) == pytest.approx((0, 20, 40), abs=0.2)
    assert (play.coverage, play.complete) == (pytest.approx(0.5, abs=0.03), False)


def test_a_song_twice_in_a_row_is_two_plays(matcher):
    assert spans(plays(matcher, OTHER, OTHER)) == [("other", 0, 30), ("other", 30, 60)]


def test_a_song_that_is_faded_early_and_starts_again_is_two_plays(matcher):
    assert spans(plays(matcher, part(SONG, 0, 30), SONG, unknown(5))) == [("song", 0, 30), ("song", 30, 70)]


def test_two_songs_can_sound_at_once(matcher):
    both = part(SONG, 10, 20) + part(OTHER, 0, 10)
    assert spans(plays(matcher, part(SONG, 0, 10), both, part(OTHER, 10, 20))) == [("song", 0, 20), ("other", 10, 30)]


@pytest.mark.parametrize("speed", [1.0005, 0.999, 1.002, 0.997])
def test_a_slight_change_of_speed_is_one_play(matcher, speed):
    assert spans(plays(matcher, unknown(3), at_speed(part(SONG, 5, 35), speed), unknown(3))) == [("song", 3, 33)]


def test_clock_drift_does_not_split_ten_minutes(tmp_path):
    long = np.concatenate([synth.song(seed, 100) for seed in range(10, 16)])
    (play,) = plays(matcher_of(tmp_path, {"long": long}), at_speed(long, 1.0003))
    assert (play.end_s, play.complete) == (pytest.approx(600 / 1.0003, abs=0.2), True)


@pytest.mark.parametrize("speech_db", [-60, -3])
@pytest.mark.parametrize(
    ("speed", "pitch"), [(1.05, 1.05), (0.95, 0.95), (1.005, 1.005), (1.04, 1), (0.98, 1), (1, 1.025), (1, 0.96)]
)
def test_speed_tempo_and_pitch_are_found_and_reported(matcher, speed, pitch, speech_db):
    changed = at_speed(part(SONG, 5, 35), pitch)
    changed = changed if speed == pitch else at_tempo(changed, speed / pitch)
    (play,) = plays(matcher, _talked_over(np.concatenate([unknown(4), changed, unknown(6, 101)]), speech_db))
    assert (play.reference.id, play.start_s, play.end_s) == (
        "song",
        pytest.approx(4, abs=1),
        pytest.approx(4 + 30 / speed, abs=1),
    )
    assert (play.speed, play.pitch) == pytest.approx((speed, pitch), abs=0.006)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_notes_with_another_waveform_are_not_billed(matcher, seed):
    spectrum = np.fft.rfft(SONG[: len(SONG) // 512 * 512].reshape(-1, 512))
    scrambled = np.fft.irfft(spectrum * np.exp(2j * np.pi * np.random.default_rng(seed).random(spectrum.shape))).ravel()
    assert [play.reference.id for play in plays(matcher, scrambled, recognizer=words_only)] == ["song"]
    assert plays(matcher, scrambled) == []


def test_a_song_that_only_shares_a_loop_is_not_billed(tmp_path):
    loop = 0.5 * synth.song(20, 30)
    matcher = matcher_of(tmp_path, {"song": loop + synth.song(21, 30)})
    assert plays(matcher, loop + synth.song(22, 30)) == []


def test_the_sample_on_which_two_songs_end_is_no_play(tmp_path):
    hit = dynamics.at_level(np.random.default_rng(1).standard_normal(8 * RATE_HZ, np.float32), 3)
    hit *= np.logspace(0, -1.8, len(hit), dtype=np.float32)
    matcher = matcher_of(tmp_path, {"song": np.concatenate([SONG, hit])})
    assert plays(matcher, OTHER, hit, unknown(5)) == []
    assert [play.reference.id for play in plays(matcher, part(SONG, 34), hit, unknown(5))] == ["song"]


@pytest.mark.parametrize("seed", range(3))
def test_a_clip_of_a_phone_in_a_crowd_is_found(matcher, seed):
    rng = np.random.default_rng(seed)
    heard = effects.reverberate(effects.tiny_loudspeaker(part(SONG, 10, 20), rng), rng)
    crowd = sum(synth.voice(100 + voice, 11)[: len(heard)] for voice in range(5))
    assert [play.reference.id for play in plays(matcher, effects.mixed(heard, crowd, 0))] == ["song"]


def test_two_copies_of_one_recording_bill_one_airing_once(tmp_path):
    copies = {"first": OTHER, "mp3": np.pad(LossyCodec("libmp3lame", 22050, 64)(OTHER), (1001, 0)), "song": SONG}
    (play,) = plays(matcher_of(tmp_path, copies), unknown(3), part(OTHER, 5, 25), unknown(3))
    assert {play.reference.id, *play.copies} == {"first", "mp3"}
    assert len(play.copies) == 1
