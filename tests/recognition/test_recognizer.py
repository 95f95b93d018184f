"""The recogniser as a whole: what it reports depends on the samples alone."""

import gc
from itertools import cycle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.audio import read_file
from monitor.base.samples import RATE_HZ, TICK_SAMPLES
from monitor.catalogue import Catalogue
from monitor.demo import synth
from monitor.recognition.decision.airing import Airing
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.tracking.track import Track
from monitor.training.warps import at_speed
from store.errors import UsageError
from tests.support.air import matcher_of, part, plays, sightings, silence, spans, unknown
from tests.support.programme import Programme


@pytest.fixture(scope="module")
def matcher(catalogue):
    return Matcher(Catalogue(catalogue.data).index.snapshot())


@pytest.fixture(scope="module")
def programme(catalogue):
    audio = catalogue.audio
    songs = part(audio["song-1"], 5, 17), at_speed(part(audio["song-2"], 0, 15), 1.03)
    return np.concatenate([unknown(4), songs[0], audio["spot-1"], songs[1], unknown(5)])


def test_an_airing_is_started_once_and_ended_once(matcher, catalogue):
    seen = sightings(matcher, unknown(5), part(catalogue.audio["song-1"], 8, 28), unknown(20, 101))
    started, *ongoing, ended = seen
    assert (started.state, {each.state for each in ongoing}, ended.state) == ("started", {"ongoing"}, "ended")
    assert {(each.number, each.reference.id) for each in seen} == {(started.number, "song-1")}
    assert (ended.start_s, ended.end_s) == pytest.approx((5, 25), abs=0.15)
    assert (ended.reference_start_s, ended.reference_end_s) == pytest.approx((8, 28), abs=0.15)
    assert (ended.coverage, ended.complete) == (pytest.approx(2 / 3, abs=0.02), False)
    assert (ended.speed, ended.pitch) == (1, 1)
    assert 5 < ended.alerted_at_s == started.alerted_at_s < 7.5
    assert ended.confidence > 0.95


@settings(max_examples=8)
@given(st.lists(st.integers(300, 200_000), min_size=1, max_size=5))
def test_any_chunking_gives_the_same_sightings(matcher, programme, sizes):
    recognizer, pieced, start = Recognizer(matcher), [], 0
    for size in cycle(sizes):
        if start >= len(programme):
            break
        pieced += recognizer.feed(programme[start : start + size])
        start += size
    assert pieced + recognizer.finish() == sightings(matcher, programme)
    assert len({sighting.number for sighting in pieced}) == 3


def test_its_numbers_are_plain_floats(matcher, programme):
    names = [
        "start_s",
        "end_s",
        "alerted_at_s",
        "reference_start_s",
        "reference_end_s",
        "coverage",
        "speed",
        "pitch",
        "confidence",
    ]
    assert {type(getattr(each, name)) for each in sightings(matcher, programme) for name in names} == {float}


@pytest.mark.parametrize("methods", [("learned",), ("edf", "ce-edf")])
def test_unknown_music_talk_silence_and_tones_give_nothing(tmp_path, catalogue, methods):
    time_s = np.arange(8 * RATE_HZ) / RATE_HZ
    tones = [(0.1 * np.sin(2 * np.pi * hz * time_s)).astype(np.float32) for hz in (50, 440, 1000)]
    noise = np.random.default_rng(0).normal(0, 0.1, len(time_s)).astype(np.float32)
    with_lead_in = np.concatenate([part(tones[2], 0, 3), silence(3), synth.song(9, 20)])
    matcher = matcher_of(tmp_path, {**catalogue.audio, "lead-in": with_lead_in}, methods=methods)
    others = [unknown(20, seed) for seed in range(100, 108)]
    assert sightings(matcher, *others, synth.voice(100, 20), silence(8), *tones, noise) == []


def test_an_empty_catalogue_and_no_audio_give_nothing(tmp_path, matcher):
    assert sightings(matcher_of(tmp_path), unknown(3)) == []
    assert Recognizer(matcher).finish() == []


def test_a_reference_added_in_mid_stream_is_found_and_open_airings_go_on(tmp_path, catalogue):
    made = Catalogue(catalogue.copy(tmp_path / "data"))
    recognizer, song = Recognizer(Matcher(made.index.snapshot())), catalogue.audio["song-1"]
    seen = recognizer.feed(part(song, 0, 10))
    made.add_samples(synth.song(7, 10), "new")
    made.remove("song-1")
    recognizer.use(Matcher(made.index.snapshot()))
    seen += (
        recognizer.feed(np.concatenate([part(song, 10), synth.song(7, 10), silence(15), song])) + recognizer.finish()
    )
    assert spans(each for each in seen if each.state == "ended") == [("song-1", 0, 30), ("new", 30, 40)]


@pytest.mark.parametrize("speed", [1, 1.03])
def test_a_change_of_methods_in_mid_song_keeps_one_play(tmp_path, catalogue, speed):
    song = at_speed(catalogue.audio["song-1"], speed)
    data = catalogue.copy(tmp_path / "data")
    recognizer = Recognizer(Matcher(Catalogue(data).index.snapshot()))
    seen = recognizer.feed(part(song, 0, 12))
    Catalogue(data, ["edf", "learned"]).reindex()
    recognizer.use(Matcher(Catalogue(data).index.snapshot()))
    seen += recognizer.feed(part(song, 12)) + recognizer.finish()
    assert spans(each for each in seen if each.state == "ended") == [("song-1", 0, round(30 / speed))]


def test_a_method_that_the_catalogue_lacks_is_named(matcher):
    with pytest.raises(UsageError, match="no method edf: it has learned"):
        Matcher(matcher.snapshot, ["edf"])


def test_nothing_accumulates_on_an_endless_stream(matcher, programme):
    def alive():
        gc.collect()
        return sum(isinstance(each, Airing | Track) for each in gc.get_objects())

    recognizer, before = Recognizer(matcher), alive()
    states = [sighting.state for _ in range(30) for sighting in recognizer.feed(programme)]
    assert (states + [sighting.state for sighting in recognizer.finish()]).count("ended") == 90
    assert alive() - before < 30


def test_a_clean_spot_is_found_wherever_in_a_tick_it_starts(tmp_path, matcher, catalogue):
    """At some places its words are noticed before there is enough of its waveform for a lock."""
    recording = tmp_path / "air.mp3"
    recording.write_bytes(Programme(catalogue, 3, "spot-2", 3, "spot-2", 3, "spot-2", 6).mp3)
    air = read_file(recording)
    for late in range(0, TICK_SAMPLES, 97):
        found = [(play.reference.id, play.complete, play.speed) for play in plays(matcher, air[late:])]
        assert found == [("spot-2", True, 1)] * 3, late
