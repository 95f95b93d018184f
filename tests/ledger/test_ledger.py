from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.ledger import AirLog, Corrections, Ledger, Run
from monitor.pipeline.look_back import plan
from store.index.records import Reference
from store.intervals import Interval
from store.journal import Journal
from store.journal.records import Monitored
from tests.support.journal import EVERYTHING, OTHER_VERSION, SONG, SPOT, events, sighting

T = 1_780_000_000.0
CUT_DOWN = replace(SPOT, id="spot-15", duration_s=15.0)


class Station:
    """One stream. Times are seconds after `T`."""

    def __init__(self, data=None):
        self.journal = Journal(data)
        self.now = 0.0
        self.ledger = Ledger(self.journal, clock=lambda: self.now)
        self.air_log = AirLog(self.journal)

    def hear(self, run, reference, start, end=None, *, since=0.0, cut=False, **more):
        heard = sighting(reference, T + start, end and T + end, **more)
        self.now = heard.end_s - T
        self.air_log.heard("radio", T + since, heard.end_s, EVERYTHING)
        self.ledger.observe(Run(run, "radio", T + since), [heard], stopped_at=heard.end_s if cut else None)

    def follow(self, run, reference, start, end=None, *, cut=False, **more):
        self.hear(run, reference, start, start + 1.5, state="started", **more)
        self.hear(run, reference, start, end, cut=cut, **more)

    def look_back(self, run, reference, start, end=None, *, span=(0, 1000), **more):
        heard = sighting(reference, T + start, end and T + end, **more)
        self.ledger.look_back(Run(run, "radio", T + span[0]), [heard], Monitored(T + span[0], T + span[1], EVERYTHING))

    def wait(self, seconds):
        self.now += seconds
        self.ledger.settle()

    @property
    def plays(self):
        return [play for play in self.journal.plays.overlapping("radio", T - 100, T + 9999) if play.status == "final"]

    @property
    def spans(self):
        return [(play.reference.id, play.start - T, play.end - T) for play in self.plays]

    @property
    def told(self):
        return [event["type"].removeprefix("play.") for event in events(self.journal, "play.")]


@pytest.fixture
def station():
    return Station()


def test_an_airing_is_started_and_ended_under_one_id(station):
    station.journal.streams.declare("radio", "Europe/Paris")
    station.hear("a", SONG, 10, 12, state="started")
    station.hear("a", SONG, 10, 50, state="ongoing")
    assert [play.end - T for play in station.journal.plays.open()] == [50]
    station.hear("a", SONG, 10)
    started, ended = (event["data"] for event in events(station.journal))
    assert started["id"] == ended["id"]
    assert (ended["start"], ended["end"]) == ("2026-05-28T22:26:50.000+02:00", "2026-05-28T22:30:10.000+02:00")
    assert (ended["title"], ended["complete"], ended["interrupted"], ended["revision"]) == ("A Song", True, False, 1)
    assert station.journal.streams.plays_ended() == {"radio": 1}


def test_a_retracted_play_is_told_once_and_never_counts(station):
    for _ in range(2):
        station.hear("a", SONG, 10, 12, state="started")
        station.hear("a", SONG, 10, 13, state="retracted")
    station.wait(100)
    assert (station.told, station.plays) == (["started", "retracted"], [])


def test_a_retraction_that_comes_after_the_wait_still_takes_the_play_back(station):
    station.hear("a", SONG, 10, 12, state="started")
    station.wait(60)
    for _ in range(2):
        station.hear("a", SONG, 10, 13, state="retracted")
    assert (station.told, station.plays) == (["started", "ended", "amended"], [])


def test_a_copy_added_later_is_named_by_the_play(station):
    station.follow("live", SPOT, 10)
    for run in "ab":
        station.look_back(run, SPOT, 10, copies=("again",))
    assert [(play.copies, play.revision) for play in station.plays] == [(("again",), 2)]


def test_a_spot_may_end_as_another_version(station):
    station.hear("a", SPOT, 10, 12, state="started")
    station.hear("a", OTHER_VERSION, 10)
    assert (station.told, station.spans) == (["started", "ended"], [("spot-b", 10, 40)])


def test_one_recogniser_is_trusted_to_tell_airings_apart(station):
    station.follow("a", SONG, 10, 60, number=1)
    station.follow("a", SONG, 61, 100, offset=120, number=2)
    assert station.spans == [("song", 10, 60), ("song", 61, 100)]


@pytest.mark.parametrize(("offset", "end"), [(65, 210), (50, 225)], ids=["talked over", "held up"])
@pytest.mark.parametrize("live", [True, False])
def test_a_song_with_a_cut_in_is_one_play_however_often_it_is_heard(station, offset, end, live):
    for run in "aab":
        hear = station.follow if live and run == "a" else station.look_back
        hear(run, SONG, 10, 60, number=1)
        hear(run, SONG, 75, offset=offset, number=2)
        assert (station.spans, station.told) == ([("song", 10, end)], ["started", "ended", "amended"])
    (amendment,) = station.journal.plays.amendments(station.plays[0].id)
    assert amendment.reason == "more of it was heard: it goes on after a cut-in"


@pytest.mark.parametrize("heard_first", [False, True])
def test_an_entry_that_was_undone_does_not_hide_the_real_airing(station, heard_first):
    station.air_log.heard("radio", T, T + 1000, EVERYTHING)
    corrections = Corrections(station.journal)
    entry = corrections.enter("radio", SPOT, T + 101, T + 131, "heard by ear")
    if heard_first:
        station.look_back("a", SPOT, 100)
    corrections.undo(entry.id, "not sure after all")
    (job,) = plan(station.journal, "radio", [Interval(T, T + 1000)], newest_number=0)
    assert job.start < T + 100 < T + 130 < job.end
    station.look_back("b", SPOT, 100)
    assert (station.spans, station.journal.air.outages("radio", T, T + 1000)) == ([("spot-a", 100, 130)], [])


def test_another_song_of_the_same_length_does_not_go_on_with_the_first(station):
    station.follow("a", SONG, 10, 60, number=1)
    station.follow("a", replace(SONG, id="other"), 75, offset=50, number=2)
    assert station.spans == [("song", 10, 60), ("other", 75, 225)]


@pytest.mark.parametrize("later", ["the same run", "another run", "a look-back"])
@pytest.mark.parametrize("end", [30, 45])
def test_two_songs_whose_lengths_and_beginnings_agree_by_chance_are_two_plays(station, later, end):
    station.follow("a", SONG, 10, end, number=1)
    hear = station.look_back if later == "a look-back" else station.follow
    hear("a" if later == "the same run" else "b", replace(SONG, id="other"), 50, offset=40, number=2)
    assert station.spans == [("song", 10, end), ("other", 50, 210)]


UNTITLED = replace(SONG, id="other", metadata={})
UNRELATED = replace(SONG, id="other", metadata={"title": "Another Song"})
REMASTER = replace(SONG, id="other", metadata={"title": "A SONG (2011 Remaster)"})
RETITLED = replace(SONG, id="other", metadata={**SONG.metadata, "title": "Une chanson"})


@pytest.mark.parametrize(
    ("other", "back_at", "plays"), [(REMASTER, 90, 1), (UNTITLED, 90, 1), (UNRELATED, 90, 2), (UNTITLED, 50, 2)]
)
@pytest.mark.parametrize("wait_s", [0, 60], ids=["open", "final"])
def test_a_song_that_was_cut_off_goes_on_as_a_version_only_straight_after_the_outage(
    station, other, back_at, plays, wait_s
):
    station.follow("a", SONG, 10, 30, cut=True)
    station.wait(wait_s)
    station.follow("b", other, 90, offset=80, since=back_at)
    station.wait(60)
    assert station.spans == ([("other", 10, 210)] if plays == 1 else [("song", 10, 30), ("other", 90, 210)])


@pytest.mark.parametrize(("other", "plays"), [(REMASTER, 1), (RETITLED, 1), (UNTITLED, 1), (UNRELATED, 2)])
@pytest.mark.parametrize("run", ["a", "b"], ids=["the same run", "another run"])
def test_a_song_that_is_replaced_in_the_catalogue_while_it_airs_is_one_play(station, other, plays, run):
    station.follow("a", SONG, 10, 60, number=1)
    station.journal.names.vacate(SONG.id, "digest")
    for _ in range(2):
        station.follow(run, other, 75, offset=65, number=2)
        assert station.spans == ([("song", 10, 210)] if plays == 1 else [("song", 10, 60), ("other", 75, 210)])
    assert station.told == (["started", "ended", "amended"] if plays == 1 else ["started", "ended"] * 2)


def test_a_look_back_does_not_take_a_song_for_the_rest_of_one_that_was_removed(station):
    station.follow("a", SONG, 10, 60)
    station.journal.names.vacate(SONG.id, "digest")
    station.look_back("b", UNTITLED, 75, offset=65)
    assert station.spans == [("song", 10, 60), ("other", 75, 210)]


def test_a_song_whose_cut_in_hides_an_outage_is_one_play(station):
    station.follow("a", SONG, 10, 60)
    station.follow("b", SONG, 120, offset=95, since=120)
    assert station.spans == [("song", 10, 225)]


def test_a_cut_play_waits_thirty_seconds(station):
    station.follow("a", SONG, 10, 60, cut=True)
    station.wait(29)
    assert station.told == ["started"]
    station.wait(2)
    assert station.told == ["started", "ended"]
    assert station.plays[0].interrupted


@pytest.mark.parametrize(("told_until", "interrupted"), [(210, False), (190, True)])
def test_a_play_whose_end_was_never_told_is_interrupted_only_if_it_lacks_some(station, told_until, interrupted):
    station.hear("a", SONG, 10, told_until, state="ongoing")
    station.air_log.heard("radio", T, T + 212.5, EVERYTHING)
    station.wait(31)
    assert [play.interrupted for play in station.plays] == [interrupted]


def test_a_play_that_was_over_before_the_gap_ends_at_once(station):
    station.follow("a", SPOT, 10, cut=True)
    station.ledger.observe(Run("a", "radio", T), [sighting(SONG, T + 50, T + 90, number=2)], stopped_at=T + 96)
    assert [play.interrupted for play in station.plays] == [False, False]


@pytest.mark.parametrize(
    ("reference", "back", "offset"),
    [
        pytest.param(SONG, 30, 20, id="in mid-song"),
        pytest.param(SONG, 18, 8, id="with a burst that just covers the gap"),
        pytest.param(SONG, 25, 4, id="replaying its last seconds late"),
        pytest.param(SONG, 30, 120, id="in a chorus that comes again"),
        pytest.param(SPOT, 25, 15, id="in mid-spot"),
        pytest.param(SPOT, 26.5, 15, id="with a clock a little off"),
        pytest.param(SPOT, 23, 5, id="replaying a spot's last seconds late"),
    ],
)
@pytest.mark.parametrize("stopped", [False, True], ids=["reconnected", "restarted"])
def test_a_stream_that_comes_back_gives_one_interrupted_play(station, reference, back, offset, stopped):
    station.follow("a", reference, 10, 20, cut=True)
    station.ledger.settle(everything=stopped)
    station.follow("b", reference, back, offset=offset, since=back)
    station.wait(100)
    assert station.told == ["started", "ended"] + ["amended"] * stopped
    assert station.spans == [(reference.id, 10, back + reference.duration_s - offset)]
    assert station.plays[0].interrupted == (back > 20 or not stopped)


def test_coverage_counts_what_was_heard_once(station):
    station.follow("a", SPOT, 10, 20, cut=True)
    station.follow("b", SPOT, 26, offset=16, since=26)
    station.follow("b", SPOT, 100, 110, cut=True, number=2, since=26)
    station.follow("c", SPOT, 106, offset=6, since=106)
    assert [(round(play.coverage, 2), play.complete) for play in station.plays] == [(0.8, False), (1.0, True)]


@pytest.mark.parametrize(
    ("cut_at", "back", "second"),
    [(20, 45, 40), (20, 50, 40), (38, 40, 40), (38, 38, 40), (39.5, 41, 40), (12, 40, 40), (20, 22, 45), (30, 33, 33)],
)
def test_two_airings_of_a_spot_are_never_joined(station, cut_at, back, second):
    station.follow("a", SPOT, 10, cut_at, cut=True)
    start = max(back, second)
    station.follow("b", SPOT, start, offset=start - second, since=back)
    station.wait(100)
    assert station.spans == [("spot-a", 10, cut_at), ("spot-a", start, second + 30)]


def test_a_song_played_again_after_a_gap_is_two_plays(station):
    station.follow("a", SONG, 10, 200, cut=True)
    station.follow("b", SONG, 215, offset=4, since=215)
    station.wait(100)
    assert len(station.plays) == 2


def test_a_jingle_twice_in_a_row_across_a_reconnection_is_two_plays(station):
    jingle = Reference("jingle", "music", 2.0, {})
    station.follow("a", jingle, 10, cut=True)
    station.follow("b", jingle, 12, since=12)
    assert station.spans == [("jingle", 10, 12), ("jingle", 12, 14)]


def test_the_version_that_was_heard_to_its_end_names_a_joined_spot(station):
    station.follow("a", SPOT, 10, 20, cut=True)
    station.follow("b", OTHER_VERSION, 32, offset=22, since=32)
    assert station.spans == [("spot-b", 10, 40)]


def test_copies_of_a_recording_join(station):
    station.follow("a", SONG, 10, 20, cut=True, copies=("single",))
    station.follow("b", replace(SONG, id="single"), 30, offset=20, since=30, copies=("song",))
    assert station.spans == [("song", 10, 210)]


@pytest.mark.parametrize("killed", [False, True])
def test_a_restart_in_mid_song_bills_it_once(tmp_path, killed):
    before = Station(tmp_path)
    before.hear("a", SONG, 10, 12, state="started")
    before.hear("a", SONG, 10, 50, state="ongoing" if killed else "ended", cut=not killed)
    after = Station(tmp_path)
    after.now = 100
    after.ledger.recover(T + 100)
    after.wait(5)
    after.follow("b", SONG, 105, offset=95, since=105)
    assert (after.told, after.spans) == (["started", "ended"], [("song", 10, 210)])
    assert after.plays[0].interrupted


def test_a_play_left_open_long_ago_ends_at_the_restart(station):
    station.hear("a", SONG, 10, 50, state="ongoing")
    station.ledger.recover(T + 3600)
    assert (station.told, station.spans) == (["started", "ended"], [("song", 10, 50)])


def test_an_outage_longer_than_the_wait_amends_the_play(station):
    station.follow("a", SONG, 10, 50, cut=True)
    station.wait(40)
    station.follow("b", SONG, 120, offset=110, since=120)
    assert (station.told, station.spans) == (["started", "ended", "amended"], [("song", 10, 210)])
    assert (station.plays[0].revision, station.plays[0].interrupted) == (2, True)


def test_only_a_play_that_was_sounding_after_an_outage_is_interrupted(station):
    station.follow("a", SONG, 0, 50, offset=30)
    station.follow("b", replace(SONG, id="next"), 300, offset=30, since=300)
    station.follow("c", SPOT, 600, since=600)
    assert [play.interrupted for play in station.plays] == [False, True, False]


def test_only_spots_soon_after_a_connection_are_at_connect(station):
    station.air_log.connected("radio", T)
    for number, (reference, start) in enumerate([(SPOT, 0), (SONG, 5), (OTHER_VERSION, 29), (SPOT, 60)]):
        station.follow("a", reference, start, number=number)
    assert [play.at_connect for play in station.plays] == [True, False, True, False]


@given(st.data())
def test_two_machines_and_repeated_messages_give_each_airing_once(data):
    station = Station()
    station.air_log.heard("radio", T, T + 400, EVERYTHING)
    airings = [(SPOT, 10), (SPOT, 40), (SONG, 70), (OTHER_VERSION, 270)]
    queues = []
    for run, off_s in ("a", 0), ("b", data.draw(st.floats(-2, 2))):
        steps = [("started", 2), ("ongoing", 10), ("ended", None)]
        heard = [
            sighting(reference, T + start + off_s, seconds and T + start + off_s + seconds, state=state, number=number)
            for number, (reference, start) in enumerate(airings)
            for state, seconds in steps
        ]
        queues.append([(Run(run, "radio", T), [one]) for one in heard])
    sent = []
    while queues := [queue for queue in queues if queue]:
        sent.append(data.draw(st.sampled_from(queues)).pop(0))
        station.ledger.observe(*sent[-1])
        if data.draw(st.booleans()):
            station.ledger.observe(*data.draw(st.sampled_from(sent)))
    station.wait(100)
    assert [play.reference for play in station.plays] == [reference for reference, _ in airings]
    assert sorted(station.told) == ["ended"] * 4 + ["started"] * 4
    assert not any(play.interrupted for play in station.plays)


def test_a_play_that_one_machine_hands_to_another_is_not_interrupted(station):
    station.follow("a", SONG, 10, 50, cut=True)
    station.follow("b", SONG, 42, offset=32, since=42)
    assert station.spans == [("song", 10, 210)]
    assert not station.plays[0].interrupted


def test_a_machine_that_was_cut_off_mends_the_play_that_seemed_interrupted(station):
    station.hear("a", SONG, 10, 20, state="started")
    station.follow("b", SONG, 30, offset=20, since=30)
    assert station.plays[0].interrupted
    station.hear("a", SONG, 10, 90, cut=True)
    assert station.told == ["started", "ended", "amended"]
    assert [play.interrupted for play in station.plays] == [False]


def test_a_failed_transaction_leaves_neither_play_nor_event(station):
    with pytest.raises(ZeroDivisionError), station.journal.transaction():
        station.follow("a", SONG, 10)
        raise ZeroDivisionError
    assert (station.told, station.plays) == ([], [])
    station.follow("a", SONG, 10)
    assert station.told == ["started", "ended"]


def test_a_look_back_doubles_nothing_however_often_it_runs(station):
    station.follow("live", SONG, 100)
    for run in "abc":
        station.look_back(run, SPOT, 10.1)
        station.look_back(f"{run}2", SONG, 100.2)
    assert station.told == ["started", "ended"] * 2
    assert [play.found_later for play in station.plays] == [True, False]


def test_a_better_version_found_later_amends_the_play_that_was_billed(station):
    station.follow("live", SPOT, 10)
    (billed,) = station.plays
    for run in "ab":
        station.look_back(run, OTHER_VERSION, 10.1)
    station.hear("live", SPOT, 10)  # As a cluster may deliver it again.
    (play,) = station.plays
    assert (play.id, play.reference, play.revision, play.found_later) == (billed.id, OTHER_VERSION, 2, True)
    assert station.told == ["started", "ended", "amended"]
    assert station.journal.plays.amendments(play.id)[0].before == billed


def test_a_long_spot_found_later_replaces_the_cut_downs_inside_it(station):
    station.follow("live", replace(SPOT, id="head", duration_s=15.0), 10, number=1)
    station.follow("live", replace(SPOT, id="tail", duration_s=15.0), 25, number=2)
    station.look_back("a", SPOT, 10)
    assert station.spans == [("spot-a", 10, 40)]


def test_a_spot_found_later_leaves_its_neighbours_alone_and_claims_its_bed(station):
    station.follow("live", SPOT, 10, number=1)
    station.follow("live", SONG, 40, 70, number=2)
    station.follow("live", SPOT, 70, number=3)
    station.look_back("a", OTHER_VERSION, 39.9)
    assert sorted((play.reference.id, play.within, play.revision) for play in station.plays) == [
        ("song", "spot-b", 2),
        ("spot-a", None, 1),
        ("spot-a", None, 1),
        ("spot-b", None, 1),
    ]


def test_a_recording_of_an_outage_completes_the_play_that_it_cut(station):
    station.follow("a", SPOT, 10, 20, cut=True)
    station.wait(40)
    station.look_back("file", SPOT, 20, offset=10, span=(20, 100))
    (play,) = station.plays
    assert (play.end - T, play.complete, play.interrupted) == (40, True, False)


def test_a_look_back_respects_corrections(station):
    station.follow("live", SPOT, 10, number=1)
    station.follow("live", SONG, 100, number=2)
    corrections = Corrections(station.journal)
    spot, song = station.plays
    corrections.mark_false(spot.id, "a rehearsal")
    corrections.reassign(song.id, replace(SONG, id="live-version"), "heard by ear")
    corrections.enter("radio", SPOT, T + 405, T + 433, "heard by ear")
    for run, reference, start in ("a", SPOT, 10), ("b", SONG, 100), ("c", SPOT, 400):
        station.look_back(run, reference, start)
    assert station.spans == [("live-version", 100, 300), ("spot-a", 405, 433)]


@pytest.mark.parametrize("offset", [30, 160])
def test_a_song_that_comes_back_in_a_chorus_after_a_long_outage_is_one_play(station, offset):
    station.follow("a", SONG, 10, 50, cut=True)
    station.wait(40)
    station.follow("b", SONG, 120, 150, offset=offset, since=120)
    assert (station.told, station.spans) == (["started", "ended", "amended"], [("song", 10, 150)])


@pytest.mark.parametrize(("start", "offset"), [(120, 0), (230, 100)])
def test_a_song_that_starts_afresh_or_after_the_first_was_due_to_end_is_another_play(station, start, offset):
    station.follow("a", SONG, 10, 50, cut=True)
    station.wait(40)
    station.follow("b", SONG, start, offset=offset, since=start)
    assert len(station.plays) == 2


@pytest.mark.parametrize("waited_s", [0, 40])
def test_a_piece_that_is_misplaced_at_first_joins_its_play_when_it_ends(station, waited_s):
    station.follow("a", SPOT, 10, 20, cut=True)
    station.wait(waited_s)
    for _ in range(2):
        station.hear("b", CUT_DOWN, 27, 29, offset=10, since=27, state="started")
        station.hear("b", SPOT, 27, offset=17, since=27)
    station.wait(100)
    assert station.spans == [("spot-a", 10, 40)]
    assert sorted(station.told) == ["amended"] * bool(waited_s) + ["ended", "retracted", "started", "started"]


@pytest.mark.parametrize(
    ("guess", "aired", "end", "coverage"),
    [(CUT_DOWN, SPOT, 40, 28 / 30), (CUT_DOWN, SPOT, 31, 19 / 30), (SPOT, CUT_DOWN, 25, 13 / 15)],
)
def test_a_spot_that_was_cut_before_its_length_showed_is_one_play(station, guess, aired, end, coverage):
    station.follow("a", guess, 10, 19, cut=True)
    station.follow("b", aired, 21, end, offset=11, since=21)
    station.wait(100)
    assert station.spans == [(aired.id, 10, end)]
    assert station.plays[0].coverage == pytest.approx(coverage, abs=0.001)


@pytest.mark.parametrize(
    ("before", "cut_at", "after", "back", "offset"),
    [
        pytest.param(CUT_DOWN, 25, SPOT, 27, 17, id="its head is a whole spot"),
        pytest.param(SPOT, 23, CUT_DOWN, 25, 0, id="its tail is a whole spot"),
        pytest.param(SPOT, 27, CUT_DOWN, 29, 4, id="its tail is part of a spot"),
    ],
)
def test_a_gap_does_not_turn_a_spot_into_its_cut_down(station, before, cut_at, after, back, offset):
    station.follow("a", before, 10, cut_at, cut=True)
    station.follow("b", after, back, offset=offset, since=back)
    station.wait(100)
    told = station.told
    station.look_back("c", before, 10, cut_at, span=(0, cut_at))
    station.look_back("d", after, back, offset=offset, span=(back, 100))
    (play,) = station.plays
    assert (station.told, station.spans) == (told, [("spot-a", 10, 40)])
    assert (play.reference_start, play.reference_end, play.complete, play.interrupted) == (0, 30, False, True)
    assert play.coverage == pytest.approx(28 / 30, abs=0.001)


def test_another_advertisers_spot_is_no_cut_down(station):
    station.follow("a", SPOT, 10, 23, cut=True)
    station.follow("b", replace(CUT_DOWN, metadata={"advertiser": "Rival"}), 25, since=25)
    station.wait(100)
    assert station.spans == [("spot-a", 10, 23), ("spot-15", 25, 40)]


@pytest.mark.parametrize("flagged", ["a", "b"])
def test_a_spot_is_overlapped_if_either_of_its_pieces_is(station, flagged):
    station.follow("a", SPOT, 10, 22, cut=True, overlapped=flagged == "a")
    station.follow("b", SPOT, 24, offset=14, since=24, overlapped=flagged == "b")
    assert [play.overlapped for play in station.plays] == [True]
    assert events(station.journal, "play.ended")[0]["data"]["overlapped"] is True


def test_a_look_back_that_hears_another_spot_on_top_amends_the_play_once(station):
    station.follow("a", SPOT, 10)
    for run in "b", "c":
        station.look_back(run, SPOT, 10, overlapped=True)
    assert [(play.overlapped, play.revision) for play in station.plays] == [(True, 2)]
