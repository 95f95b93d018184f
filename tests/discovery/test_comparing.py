"""What comparing the air with itself makes of it, on made-up words."""

import json
import shutil
import time

import numpy as np
import pytest

from monitor.archive.folders import stream_folder
from monitor.catalogue import Catalogue
from monitor.config import Config
from monitor.daemon.air_store import air_store_of
from monitor.demo import synth
from monitor.discovery.deciding import dismiss
from monitor.discovery.rounds import catch_up
from monitor.ledger import AirLog, Ledger, Run
from monitor.queries import Filter, Selection
from monitor.queries.discoveries import undecided
from monitor.reports import Options, make_report
from store.index.records import Reference
from store.journal import Journal
from store.journal.records import Stretch
from tests.support.daemon import instant
from tests.support.journal import air, sighting
from tests.support.listening import stream_config
from tests.support.recorded import NOON
from tests.support.words import put_on_air, sound

X, Y, CHORUS = sound("x", 20), sound("y", 15), sound("chorus", 25)
SONG = np.concatenate([sound("verse 1", 50), CHORUS, sound("verse 2", 50), CHORUS, sound("bridge", 20), CHORUS])


class Market:
    def __init__(self, data):
        self.data, self.journal = data, Journal(data)

    def air(self, stream, start_s, *items):
        return put_on_air(self.data, stream, NOON + start_s, *items) - NOON

    def play(self, stream, start_s, seconds, kind="music"):
        reference = Reference(f"known-{start_s}", kind, seconds, {})
        sightings = [sighting(reference, NOON + start_s, state=state) for state in ("started", "ended")]
        Ledger(self.journal).observe(Run(f"{stream}{start_s}", stream, NOON - 60), sightings)

    def label(self, stream, start_s, end_s, content):
        AirLog(self.journal).labelled(stream, [Stretch(NOON + start_s, NOON + end_s, content)])

    def compare(self, recent_only=False, **same_as):
        """By id, each discovery's airings in whole seconds."""
        streams = [stream_config("http://127.0.0.1/", name=name, same_as=other) for name, other in same_as.items()]
        config = Config(data=self.data, streams=tuple(streams))
        assert not catch_up(config, air_store_of(config), recent_only=recent_only)
        listed = undecided(Selection(self.journal, Filter()))
        return {d.id: sorted((r.stream, round(r.start - NOON), round(r.end - NOON)) for r in rs) for d, rs in listed}

    def relays(self):
        rows = make_report(self.data, self.journal, "relays", Options()).rows
        return [(r["stream"], r["other"], _s(r["start"]), _s(r["end"]), round(r["delay_s"])) for r in rows]

    def events(self, prefix):
        events = (json.loads(event.body) for event in self.journal.events.after(0))
        return [(event["type"], event["data"]) for event in events if event["type"].startswith(prefix)]


def _s(text):
    return round(instant(text) - NOON)


@pytest.fixture
def market(tmp_path):
    market = Market(tmp_path)
    yield market
    market.journal.close()


@pytest.fixture
def clock(monkeypatch):
    """Sets the time to so many seconds after noon."""
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: NOON + seconds)


def test_what_airs_twice_is_announced_once_and_keeps_its_id(market):
    market.air("a", 0, 30, X, 30, Y, 30)
    assert market.compare() == {}
    market.air("b", 1000, 10, X, 10)
    ((id, airings),) = market.compare().items()
    assert airings == [("a", 30, 50), ("b", 1010, 1030)]
    market.air("a", 5000, X, 5)
    assert market.compare() == {id: [("a", 30, 50), ("a", 5000, 5020), ("b", 1010, 1030)]}
    assert [(data["id"], data["count"]) for _, data in market.events("discovery")] == [(id, 2)]


def test_a_quick_round_reads_the_last_hours_and_leaves_the_older_air_to_a_full_one(market, clock):
    market.air("a", 0, 10, X, 10)
    market.air("a", 80_000, 10, Y, 10)
    assert market.compare() == {}
    clock(market.air("b", 86_000, 10, X, 10, Y, 30))
    assert list(market.compare(recent_only=True).values()) == [[("a", 80_010, 80_025), ("b", 86_040, 86_055)]]
    assert [("a", 10, 30), ("b", 86_010, 86_030)] in market.compare().values()


def test_a_spot_that_ends_just_as_a_quick_round_looks_is_found_by_the_next_one(market, clock):
    market.air("a", 0, 10, X, 10)
    assert market.compare() == {}
    clock(reached := market.air("b", 1000, 10, X, 13))
    assert market.compare(recent_only=True) == {}
    clock(market.air("b", reached, 60))
    assert list(market.compare(recent_only=True).values()) == [[("a", 10, 30), ("b", 1010, 1030)]]


def test_voices_that_share_a_bed_which_drowns_their_steady_words_stay_apart(market):
    one, other = X.copy(), sound("other voice", 20)
    other[:, 0] = one[:, 0]
    other.view(np.uint16)[:, 5:7] = one.view(np.uint16)[:, 5:7]
    for number, spot in enumerate([one, other, one, other]):
        market.air("abcd"[number], 1000 * number, 10, spot, 10)
    assert sorted([stream for stream, *_ in airings] for airings in market.compare().values()) == [
        ["a", "c"],
        ["b", "d"],
    ]


def test_a_passage_in_which_the_bed_nearly_drowns_two_voices_does_not_cut_their_spots(market):
    other = sound("other voice", 20)
    other[:200] = X[:200] ^ np.array([0x0101_0101_0101_0101, 0x0101_0101_0101_0111], np.uint64)
    for number, spot in enumerate([X, other, X, other]):
        market.air("abcd"[number], 1000 * number, 10, spot, 10)
    assert [[end - start for _, start, end in airings] for airings in market.compare().values()] == [[20, 20]] * 2


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize("alone", ["xx", "yy", "xy", "yx"])
def test_spots_that_aired_in_a_row_are_parted_by_a_second_airing_apart(market, at_once, alone):
    market.air("a", 0, 10, X, Y, 10)
    market.air("b", 1000, 10, X, Y, 10)
    expected = {"x": [("a", 10, 30), ("b", 1010, 1030)], "y": [("a", 30, 45), ("b", 1030, 1045)]}
    for stream, start, name in zip("cd", (2000, 3000), alone, strict=True):
        before = {} if at_once else market.compare()
        spot, seconds = {"x": (X, 20), "y": (Y, 15)}[name]
        market.air(stream, start, 10, spot, 10)
        expected[name].append((stream, start + 10, start + 10 + seconds))
    after = market.compare()
    assert sorted(after.values()) == list(expected.values())
    assert before.keys() <= after.keys()


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize("short", range(4))
@pytest.mark.parametrize("part", [slice(260), slice(170, None)], ids=["head", "tail"])
def test_one_airing_that_is_cut_short_does_not_split_a_spot(market, at_once, short, part):
    for number, stream in enumerate("abcd"):
        market.air(stream, 1000 * number, 10, X[part] if number == short else X, 10)
        if not at_once:
            market.compare()
    ((id, airings),) = market.compare().items()
    assert airings == [(stream, 1000 * n + 10, 1000 * n + 30) for n, stream in enumerate("abcd") if n != short]
    market.air("e", 5000, 10, X, 10)
    assert market.compare() == {id: [*airings, ("e", 5010, 5030)]}
    assert [data["id"] for _, data in market.events("discovery")] == [id]


def test_many_airings_are_one_discovery_in_whatever_order_their_pairs_come(market):
    for number, stream in enumerate("abcdef"):
        market.air(stream, 1000 * number, 10, sound(f"bumper {number // 2}", 2), X, 10)
    assert [len(airings) for airings in market.compare().values()] == [6]


def test_a_chorus_is_no_discovery_and_a_song_is_one(market):
    market.air("a", 0, 10, SONG, 10)
    assert market.compare() == {}
    market.air("b", 1000, 10, SONG, 10)
    market.air("c", 2000, 10, SONG[:3000], 10)
    assert list(market.compare().values()) == [[("a", 10, 205), ("b", 1010, 1205), ("c", 2010, 2149)]]


def test_a_spot_twice_on_one_stream_counts_if_something_known_lies_between(market):
    market.air("a", 0, 10, X, 200, X, 10)
    market.play("a", 40, 180)
    assert list(market.compare().values()) == [[("a", 10, 30), ("a", 230, 250)]]


@pytest.mark.parametrize(("between", "listed"), [("speech", True), ("music", False)])
def test_a_spot_twice_on_one_stream_counts_if_talk_lies_between(market, between, listed):
    market.air("a", 0, 10, X, 60, X, 10)
    market.label("a", 30, 90, between)
    assert list(market.compare().values()) == [[("a", 10, 30), ("a", 90, 110)]] * listed


def test_a_song_twice_within_ten_minutes_is_known_before_its_choruses_that_lie_further_apart(market):
    market.air("a", 0, 10, SONG, 305, SONG, 10)
    market.play("a", 220, 180)
    assert list(market.compare().values()) == [[("a", 10, 205), ("a", 510, 705)]]


@pytest.mark.parametrize(("content", "parted"), [("both", True), ("music", False)])
def test_a_spot_that_came_before_a_song_twice_is_cut_off_it_but_the_songs_own_intro_is_not(market, content, parted):
    for stream, start in ("a", 0), ("b", 1000):
        market.air(stream, start, 10, X, SONG, 10)
        market.label(stream, start + 10, start + 30, content)
    market.air("c", 2000, 10, SONG, 10)
    (id,) = market.compare()
    market.air("d", 3000, 10, X, 10)
    found, early_s = market.compare(), 0 if parted else 20
    assert found.pop(id) == [("a", 30 - early_s, 225), ("b", 1030 - early_s, 1225), ("c", 2010, 2205)]
    assert list(found.values()) == [[("a", 10, 30), ("b", 1010, 1030), ("d", 3010, 3030)]] * parted


@pytest.mark.parametrize("heard_on", ["a", "b", "ab"])
def test_a_song_that_borrows_from_a_known_one_is_discovered_whole(market, heard_on):
    known = Catalogue(market.data).add_samples(synth.song(1, 12), "known").reference
    for stream, start in ("a", 0), ("b", 1000):
        market.air(stream, start, 10, SONG, 10)
        market.label(stream, start + 10, start + 205, "music")
        if stream in heard_on:
            air(market.journal, stream, known, NOON + start + 100)
        found = market.compare()
    assert list(found.values()) == [[("a", 10, 205), ("b", 1010, 1205)]]


def test_a_spot_whose_known_bed_was_heard_only_in_its_first_airing_is_discovered_with_the_second(market):
    market.air("a", 0, 10, X, 10)
    air(market.journal, "a", Reference("bed", "music", 200, {}), NOON + 10, 20)
    market.label("a", 10, 30, "both")
    assert market.compare() == {}
    market.air("b", 1000, 10, X, 10)
    assert list(market.compare().values()) == [[("a", 10, 30), ("b", 1010, 1030)]]


def test_a_known_spot_is_cut_out_of_a_break(market):
    for stream, start in ("a", 0), ("b", 1000):
        market.air(stream, start, 10, X, sound("known", 30), Y, 10)
        market.play(stream, start + 30, 30, "spot")
    assert sorted(market.compare().values()) == [[("a", 10, 30), ("b", 1010, 1030)], [("a", 60, 75), ("b", 1060, 1075)]]


@pytest.mark.parametrize(
    ("content", "coverage", "listed"), [("both", 0.4, True), ("music", 0.4, False), ("both", 1.0, False)]
)
def test_a_song_hides_what_repeats_in_its_play_unless_it_was_heard_briefly_and_under_speech(
    market, content, coverage, listed
):
    song = Catalogue(market.data).add_samples(np.tile(synth.song(1, 10), 12), "song").reference
    for stream, start in ("a", 0), ("b", 1000):
        market.air(stream, start, 50, X, 50)
        air(market.journal, stream, song, NOON + start, coverage=coverage)
        market.label(stream, start, start + 120, content)
    assert list(market.compare().values()) == [[("a", 50, 70), ("b", 1050, 1070)]] * listed


def test_a_song_that_is_still_on_the_air_waits_for_its_end(market, clock):
    market.air("a", 0, 10, SONG, 10)
    reached = market.air("b", 1000, 10)
    for part in (*np.array_split(SONG, 4), sound("after", 30)):
        clock(reached)
        assert market.compare() == {}
        reached = market.air("b", reached, part)
    clock(reached)
    assert list(market.compare().values()) == [[("a", 10, 205), ("b", 1010, 1205)]]


def test_one_that_was_dismissed_stays_so_when_its_air_has_expired(market, clock):
    market.air("a", 0, 10, X, 10, Y, 10)
    market.air("b", 1000, 10, Y, 10, X, 10)
    dismiss(market.journal, [id for id, airings in market.compare().items() if ("a", 10, 30) in airings])
    for stream in "ab":
        shutil.rmtree(stream_folder(market.data, stream))
    clock(time.time() - NOON + 8 * 86400)
    assert market.compare() == {} and not market.journal.discoveries.in_state("open")
    market.air("c", 9000, 10, X, 700, X, 10)
    assert market.compare() == {}


def test_a_relay_is_reported_and_nothing_in_it_is_discovered(market):
    programme = np.concatenate([sound("news", 300), SONG, sound("talk", 300)])
    market.air("b", 0, 20, programme, 30, X, 20, Y, 30)
    market.air("a", 0, 61, programme, 30, X, 20, Y, 30)
    assert market.compare() == {}
    assert market.relays() == [("b", "a", 20, 815, 41)]


def test_a_song_that_two_stations_play_together_is_no_relay(market):
    market.air("a", 0, 20, SONG, 30)
    market.air("b", 0, 50, SONG, 30)
    assert list(market.compare().values()) == [[("a", 20, 215), ("b", 50, 245)]]
    assert market.relays() == []


@pytest.mark.parametrize("step_s", [25, 1000])
def test_a_stream_diverges_from_its_twin_for_its_own_advertisements_but_not_for_an_outage(market, clock, step_s):
    programme = sound("programme", 600)
    spots = sound("web spots", 60)
    spots[400:800] = programme[4400:4800]  # Both breaks have this spot, at different times.
    web = np.concatenate([programme[:4307], spots, programme[5599:]])
    for start_s in range(0, 600, step_s):
        frames = slice(round(start_s * 11025 / 512), round((start_s + step_s) * 11025 / 512))
        if not 400 <= start_s < 475:
            market.air("fm", frames.start * 512 / 11025, programme[frames])
        clock(market.air("web", 9 + frames.start * 512 / 11025, web[frames]))
        market.compare(web="fm")
    told = [
        (type, data["other"], _s(data["start"]), data["end"] and _s(data["end"]))
        for type, data in market.events("stream")
    ]
    assert told == [("stream.diverged", "fm", 209, None), ("stream.rejoined", "fm", 209, 269)]


def test_a_loop_is_announced_once_and_is_no_discovery(market, clock):
    reached = market.air("a", 0, 100)
    for _ in range(5):
        clock(reached := market.air("a", reached, *[X] * 5))
        assert market.compare() == {}
    ((type, data),) = market.events("stream")
    assert (type, _s(data["start"]), round(data["period_s"])) == ("stream.looping", 100, 20)
