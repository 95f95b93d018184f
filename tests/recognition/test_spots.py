"""A spot is billed only if it is that very spot."""

import numpy as np
import pytest
import soxr

from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.training import dynamics, effects
from monitor.training.codecs import LossyCodec
from monitor.training.warps import at_speed
from tests.support.air import matcher_of, part, plays, sightings, silence, spans, unknown


def _spot(bed, *voices):
    """Twenty seconds of a bed under voices, given as (seed, seconds)."""
    return 0.5 * synth.song(bed, 20) + np.concatenate([synth.voice(seed, seconds) for seed, seconds in voices])


A, B, RETAGGED = _spot(1, (1, 15), (2, 5)), _spot(1, (3, 20)), _spot(1, (1, 15), (4, 5))
LONG, ON_A_SONG = synth.spot(5, 30), synth.spot(6, 15, bed=7)
JINGLE = part(synth.song(8, 10), 4, 4.9)
SPOTS = {"a": A, "b": B, "retagged": RETAGGED, "long": LONG, "cut-down": part(LONG, 0, 15), "on-a-song": ON_A_SONG}


@pytest.fixture(scope="module")
def matcher(tmp_path_factory):
    return matcher_of(tmp_path_factory.mktemp("spots"), {"song": synth.song(7, 15)}, SPOTS)


def _broadcast(*parts):
    sound = dynamics.compress_bands(np.concatenate(parts), np.random.default_rng(0))
    return LossyCodec("libmp3lame", 22050, 32)(dynamics.at_level(sound))


@pytest.mark.parametrize("speed", [1, 1.03])
def test_the_right_version_is_billed(matcher, speed):
    found = plays(matcher, at_speed(_broadcast(RETAGGED, A, B), speed))
    assert [(play.reference.id, play.complete, play.copies) for play in found] == [
        (name, True, ()) for name in ("retagged", "a", "b")
    ]


def test_a_change_of_version_keeps_the_number_of_the_start(matcher):
    for name in ("a", "retagged"):
        seen = [each for each in sightings(matcher, SPOTS[name], unknown(5)) if each.state != "ongoing"]
        assert [(each.state, each.number) for each in seen] == [("started", 0), ("ended", 0)]
        assert seen[-1].reference.id == name


def test_the_same_spot_twice_in_a_row_is_two_plays(matcher):
    assert spans(plays(matcher, unknown(3), B, B, unknown(3))) == [("b", 3, 23), ("b", 23, 43)]


@pytest.mark.parametrize("voices", [[(9, 20)], [(1, 15), (9, 5)]], ids=["another voice", "another ending"])
def test_a_stranger_on_the_same_bed_is_not_billed(matcher, voices):
    assert plays(matcher, _broadcast(unknown(3), _spot(1, *voices), unknown(3))) == []


def test_a_spot_cut_short_is_not_complete(matcher):
    (play,) = plays(matcher, _broadcast(unknown(3), part(B, 0, 12), unknown(15)))
    assert (play.reference.id, play.complete, play.coverage) == ("b", False, pytest.approx(0.6, abs=0.03))


def _dry(*seeds):
    return np.concatenate([each for seed in seeds for each in (synth.voice(seed, 3), silence(0.4))])


@pytest.mark.parametrize("after", [synth.voice(1, 6), silence(6), unknown(6)], ids=["talk", "silence", "music"])
def test_a_dry_voice_that_is_cut_short_is_a_play_whatever_follows(tmp_path, after):
    matcher = matcher_of(tmp_path, {}, {"dry": (dry := _dry(11, 12, 13, 14))})
    (play,) = plays(matcher, _broadcast(unknown(4, 101), part(dry, 0, 8), after))
    assert (play.end_s, play.complete) == (pytest.approx(12, abs=0.3), False)


def test_a_dry_voice_with_other_words_in_its_middle_is_no_play(tmp_path):
    matcher = matcher_of(tmp_path, {}, {"dry": _dry(11, 12, 13, 14)})
    assert plays(matcher, _broadcast(unknown(4), _dry(11, 12, 15, 14), unknown(6, 101))) == []


def test_a_dropout_leaves_one_spot_that_is_not_complete(matcher):
    (play,) = plays(matcher, part(B, 0, 8), silence(2), part(B, 10), unknown(3))
    assert (play.reference.id, play.complete, play.coverage) == ("b", False, pytest.approx(0.9, abs=0.04))


def test_a_presenter_over_its_end_does_not_spoil_it(matcher):
    presenter = np.concatenate([silence(16), synth.voice(100, 4)])
    assert [(play.reference.id, play.complete) for play in plays(matcher, _broadcast(B + presenter))] == [("b", True)]


def test_a_spot_in_noise_is_billed(matcher):
    noise = np.random.default_rng(0).normal(size=len(B)).astype(np.float32)
    assert spans(plays(matcher, effects.mixed(B, noise, -5))) == [("b", 0, 20)]


@pytest.mark.parametrize("name", ["long", "cut-down"])
def test_a_spot_and_its_cut_down_never_both_bill(matcher, name):
    found = plays(matcher, _broadcast(unknown(3), SPOTS[name], unknown(20)))
    assert [(play.reference.id, play.complete) for play in found] == [(name, True)]


def test_a_bed_that_is_also_music_is_within_the_spot(matcher):
    found = plays(matcher, unknown(3), ON_A_SONG, unknown(20))
    assert [(play.reference.id, play.within) for play in found] == [("on-a-song", None), ("song", "on-a-song")]


def test_the_song_alone_does_not_bill_the_spot(matcher):
    assert [(play.reference.id, play.within) for play in plays(matcher, synth.song(7, 15))] == [("song", None)]


@pytest.mark.parametrize("kind", ["music", "spots"])
@pytest.mark.parametrize("lead_s", [3, 3.1, 3.2, 3.3])
def test_a_jingle_of_under_a_second_at_8_khz_is_found_each_time(tmp_path, kind, lead_s):
    narrow = soxr.resample(soxr.resample(JINGLE, RATE_HZ, 8000), 8000, RATE_HZ)
    matcher = matcher_of(tmp_path, **{kind: {"jingle": narrow}})
    found = plays(matcher, _broadcast(unknown(lead_s), JINGLE, synth.voice(100, 2.1), JINGLE, unknown(3)))
    assert [(play.start_s, play.complete) for play in found] == [
        (pytest.approx(start_s, abs=0.1), True) for start_s in (lead_s, lead_s + 3)
    ]


@pytest.mark.parametrize("lead_s", [6, 6.3, 6.6, 6.9])
def test_a_jingle_between_two_known_songs_is_found(tmp_path, lead_s):
    songs = {"before": synth.song(20, 12), "after": synth.song(21, 12)}
    matcher = matcher_of(tmp_path, {"before": songs["before"], "jingle": JINGLE, "after": songs["after"]})
    found = plays(matcher, _broadcast(part(songs["before"], 0, lead_s), JINGLE, songs["after"]))
    assert [play.reference.id for play in found] == ["before", "jingle", "after"]
