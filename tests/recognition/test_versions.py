"""The recording that aired is billed, and no other version of it."""

import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.recognition.scratch import scratch_catalogue
from monitor.training import dynamics
from monitor.training.warps import at_speed, at_tempo
from tests.support.air import part, plays, sightings, silence, spans, unknown

RNG = np.random.default_rng


def spot(tag=2, bed_gain=0.5, body_s=17):
    return bed_gain * synth.song(1, body_s + 3) + np.concatenate([synth.voice(1, body_s), synth.voice(tag, 3)])


def processed(*parts):
    return dynamics.at_level(dynamics.limit(dynamics.compress_bands(np.concatenate(parts), RNG(0)), RNG(0)))


def found(references, *air, kind="spot"):
    with scratch_catalogue((name, kind, samples) for name, samples in references.items()) as matcher:
        return plays(matcher, *air)


def whole(found_plays):
    return [(play.reference.id, round(play.start_s)) for play in found_plays if play.complete]


SPOT = spot()


@pytest.fixture(scope="module")
def matcher():
    with scratch_catalogue([("spot", "spot", SPOT), ("other", "spot", synth.spot(5, 15))]) as matcher:
        yield matcher


@pytest.mark.parametrize("chain", [lambda *parts: np.concatenate(parts), processed], ids=["clean", "processed"])
def test_a_gated_voice_is_billed_at_whatever_sample_it_begins(chain):
    phrases = [np.concatenate([synth.voice(seed, 2.5), silence(0.8)]) for seed in range(5)]
    dry = dynamics.gate(np.concatenate(phrases), RNG(1))
    with scratch_catalogue([("dry", "spot", dry)]) as matcher:
        for lead in range(6):
            assert whole(plays(matcher, chain(unknown(3 + lead * 0.0371), dry, unknown(4)))) == [("dry", 3)]


@pytest.mark.parametrize("tempo", [1, 1.005, 1.01, 1.02, 1.03])
def test_another_dealers_tag_is_no_play_and_the_own_is_one(matcher, tempo):
    other, own = (at_tempo(each, tempo) if tempo != 1 else each for each in (spot(tag=9), SPOT))
    assert plays(matcher, processed(unknown(3), other, unknown(14))) == []
    assert whole(plays(matcher, processed(unknown(3), own, unknown(4)))) == [("spot", 3)]


@pytest.mark.parametrize("seed", range(20, 26))
def test_another_voice_on_the_bed_is_no_play_on_clean_air(matcher, seed):
    assert plays(matcher, unknown(3), 0.5 * synth.song(1, 20) + synth.voice(seed, 20), unknown(3)) == []


@pytest.mark.parametrize("insert_s", [1.5, 3, 7])
def test_a_version_with_a_line_put_in_is_no_play(matcher, insert_s):
    assert plays(matcher, unknown(5), part(SPOT, 0, 8), synth.spot(9, insert_s), part(SPOT, 8), unknown(5)) == []


@pytest.mark.parametrize("start_s", [0, 9, 17])
def test_a_spot_that_is_ducked_under_a_presenter_is_still_the_spot(matcher, start_s):
    ducked, passage = SPOT.copy(), slice(start_s * RATE_HZ, (start_s + 3) * RATE_HZ)
    ducked[passage] = SPOT[passage] / 4 + synth.voice(50, 3)
    assert [play.reference.id for play in plays(matcher, unknown(4), ducked, unknown(14))] == ["spot"]


def test_a_spot_that_stalls_in_silence_is_still_the_spot(matcher):
    assert spans(plays(matcher, unknown(5), part(SPOT, 0, 8), silence(2), part(SPOT, 8), unknown(5))) == [
        ("spot", 5, 27)
    ]


@pytest.mark.parametrize("squeeze", [at_speed, at_tempo])
@pytest.mark.parametrize("ratio", [0.9993, 1.003, 1.06, 1.08, 1.1])
def test_a_squeezed_spot_is_whole(matcher, squeeze, ratio):
    (play,) = plays(matcher, processed(unknown(5), squeeze(SPOT, ratio), unknown(5)))
    assert (play.reference.id, play.complete, play.speed) == ("spot", True, pytest.approx(ratio, abs=0.005))


def test_spots_on_top_of_each_other_are_flagged_and_neighbours_are_not(matcher):
    other = synth.spot(5, 15)
    on_top = np.pad(SPOT, (0, 7 * RATE_HZ)) + np.pad(other, (12 * RATE_HZ, 0))
    found_plays = plays(matcher, unknown(3), on_top, unknown(3), SPOT, other, unknown(3))
    assert [(play.reference.id, play.overlapped) for play in found_plays] == [
        ("spot", True),
        ("other", True),
        ("spot", False),
        ("other", False),
    ]


@pytest.mark.parametrize("loop_s", [1.7, 2.5])
def test_a_looped_spot_twice_is_two_whole_plays(loop_s):
    looped = np.resize(synth.song(6, loop_s), round(8 * loop_s * RATE_HZ))
    found_plays = found({"looped": looped}, unknown(10), looped, looped, unknown(10, 101))
    assert whole(found_plays) == [("looped", 10), ("looped", round(10 + 8 * loop_s))]
    assert len(found_plays) == 2


def chime(*notes_hz):
    time_s = np.arange(round(0.8 * RATE_HZ)) / RATE_HZ
    phases = [2 * np.pi * hz * time_s for hz in notes_hz]
    notes = [0.2 * np.exp(-2 * time_s) * (np.sin(phase) + 0.3 * np.sin(2.76 * phase)) for phase in phases]
    return np.concatenate(notes, dtype=np.float32)


def test_a_chime_is_found_and_another_tune_on_the_same_bell_is_not():
    own, other = chime(392, 659, 523), chime(440, 587, 494)
    air = unknown(10), own, unknown(10, 101), other, unknown(5, 102), own, unknown(5, 103)
    assert whole(found({"chime": own}, *air)) == [("chime", 10), ("chime", 30)]


def test_a_jingle_that_runs_slightly_slow_is_a_spot():
    jingle = synth.spot(8, 4)
    assert whole(found({"jingle": jingle}, processed(unknown(5), at_speed(jingle, 0.9993), unknown(5)))) == [
        ("jingle", 5)
    ]


@pytest.mark.parametrize(("body_s", "speed"), [(12, 1), (50, 1), (32, 1.04)])
def test_one_of_many_versions_is_told_apart_and_alerted_as_soon_as_one_of_two(body_s, speed):
    body, bed = spot(body_s=body_s)[: body_s * RATE_HZ], 0.5 * synth.song(1, body_s + 3)[body_s * RATE_HZ :]
    versions = {f"v{tag}": np.concatenate([body, bed + synth.voice(tag, 3)]) for tag in range(100, 190)}
    alerts = []
    for names in (["v100", "v177"], list(versions)):
        with scratch_catalogue((name, "spot", versions[name]) for name in names) as matcher:
            seen = [
                s
                for s in sightings(matcher, unknown(4), at_speed(versions["v177"], speed), unknown(15))
                if s.state != "ongoing"
            ]
        assert [(s.state, s.number) for s in seen] == [("started", 0), ("ended", 0)]
        assert (seen[1].reference.id, seen[1].complete) == ("v177", True)
        alerts.append(seen[0].alerted_at_s)
    assert alerts[1] <= alerts[0] + 0.5


@pytest.mark.parametrize("ratio", [1.02, 1.04])
@pytest.mark.parametrize("change", [at_speed, at_tempo])
def test_a_song_and_its_sped_up_release_bill_only_the_one_that_aired(change, ratio):
    releases = {"song": synth.song(1, 40), "sped-up": change(synth.song(1, 40), ratio)}
    for name, samples in releases.items():
        assert [
            play.reference.id for play in found(releases, synth.voice(1, 4.2), samples, unknown(5), kind="music")
        ] == [name]


def test_songs_in_a_catalogued_mix_are_plays_within_it_and_alone_they_do_not_bill_it():
    one, two = synth.song(1, 40), synth.song(2, 40)
    catalogue = {"one": one, "two": two, "mix": np.concatenate([one, two])}
    in_the_mix = found(catalogue, catalogue["mix"], unknown(8), kind="music")
    assert [(play.reference.id, play.within) for play in in_the_mix] == [("mix", None), ("one", "mix"), ("two", "mix")]
    alone = found(catalogue, two, unknown(20), one, unknown(20), kind="music")
    assert [(play.reference.id, play.within) for play in alone] == [("two", None), ("one", None)]


@pytest.mark.parametrize("seed", range(30, 34))
def test_a_song_that_shares_one_of_two_layers_is_no_play(seed):
    shared = synth.song(seed, 20)
    song, relative = shared + 0.7 * synth.song(seed + 10, 20), shared + 0.7 * synth.song(seed + 20, 20)
    air = processed(unknown(3), relative, synth.voice(1, 14), song, unknown(3))
    assert spans(found({"song": song}, air, kind="music")) == [("song", 37, 57)]
