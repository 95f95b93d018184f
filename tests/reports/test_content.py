from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.ledger import AirLog
from monitor.queries.content import content_seconds, labelled_air
from store.intervals import merged, seconds
from store.journal import Journal
from store.journal.records import CONTENTS, Stretch
from tests.support.journal import SONG, SPOT, air, monitor

T = 1_780_358_000.0  # 400 s before midnight in UTC.


@pytest.fixture
def labelled(site):
    site.journal.streams.declare("radio", "UTC")
    monitor(site.journal, "radio", T, T + 700)
    edges = [(0, "speech"), (19, "music"), (100, "music"), (500, "both"), (531, "silence"), (600, None)]
    AirLog(site.journal).labelled("radio", [Stretch(T + a, T + b, kind) for (a, kind), (b, _) in pairwise(edges)])
    air(site.journal, "radio", SONG, T + 20)
    air(site.journal, "radio", SPOT, T + 499.5)
    return site


def test_the_detail_says_where_music_went_unidentified_and_has_no_slivers(labelled):
    assert [
        (row["content"], row["seconds"], row["identified"]) for row in labelled.report("content", "--detail").rows
    ] == [
        ("speech", 19, False),
        ("music", 201, True),
        ("music", 280, False),
        ("both", 31, True),
        ("silence", 69, False),
    ]


def test_the_totals_are_split_at_midnight_and_say_what_has_no_label(labelled):
    outcome = labelled.report("content", "--by", "day")
    music = [row for row in outcome.rows if row["content"] == "music"]
    assert [(row["period"], row["seconds"], row["unidentified_seconds"]) for row in music] == [
        ("2026-06-01", 381, 180),
        ("2026-06-02", 100, 100),
    ]
    assert "Unidentified: 4 min 40 s of 8 min 1 s of music, and 0 s of 31 s of speech over music." in outcome.stderr
    assert "Monitored, but not labelled: 1 min 40 s." in outcome.stderr


def test_a_stretch_of_time_is_summed_by_its_content(labelled):
    summed = content_seconds(labelled.journal, "radio", T + 490, T + 540)
    assert summed == {"music": 10, "speech": 0, "both": 31, "silence": 9, "other": 0}


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 15), st.sampled_from(CONTENTS[:2])), max_size=8))
def test_labels_that_come_twice_or_overlap_never_count_a_second_twice(told):
    stretches = [Stretch(T + start, T + start + length, content) for start, length, content in told]
    with Journal(None) as journal:
        AirLog(journal).labelled("radio", stretches * 2)
        for second in range(55):
            at = T + second + 0.5
            first = [each.content for each in stretches if each.start < at < each.end][:1]
            assert [each.content for each in journal.air.stretches("radio", at, at)] == first
        stored = [(each.start, each.end) for each in journal.air.stretches("radio", T, T + 99)]
        assert seconds(stored) == seconds(merged(stored))


@given(
    st.lists(st.integers(0, 30), min_size=2, max_size=6, unique=True),
    st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), max_size=5),
)
def test_air_is_identified_just_where_plays_cover_it(edges, plays):
    """Times are in steps of 10 s, so that no piece is a sliver."""
    stretches = [Stretch(T + 10 * a, T + 10 * b, CONTENTS[a % 3]) for a, b in pairwise(sorted(edges))][::-2]
    with Journal(None) as journal:
        AirLog(journal).labelled("radio", stretches)
        for number, (start, length) in enumerate(plays):
            song = replace(SONG, id=f"song-{number}", duration_s=200.0 + 5 * number)
            air(journal, "radio", song, T + 10 * start, 10 * length)
        found = labelled_air(journal, "radio", T + 30, T + 270)
    assert (found.starts < found.ends).all()
    for step in range(-1, 31):
        at = T + 10 * step + 5
        covered = any(start <= step < start + length for start, length in plays)
        wanted = [(each.content, covered) for each in stretches if each.start < at < each.end and 3 <= step < 27]
        (places,) = ((found.starts < at) & (at < found.ends)).nonzero()
        assert [(CONTENTS[found.contents[place]], found.identified[place]) for place in places] == wanted


def test_streams_that_share_a_tag_are_summed(labelled):
    for name in "radio", "other":
        labelled.journal.streams.declare(name, "UTC", {"market": "Paris"})
    monitor(labelled.journal, "other", T, T + 100)
    AirLog(labelled.journal).labelled("other", [Stretch(T, T + 100, "speech")])
    rows = labelled.report("content", "--group", "market").rows
    assert [(row["market"], row["seconds"]) for row in rows if row["content"] == "speech"] == [("Paris", 119)]
