import random
from dataclasses import replace
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.ledger import Corrections
from monitor.queries import Filter, Selection, plays
from store.errors import UsageError
from store.journal import Journal
from tests.support.journal import OTHER_VERSION, SONG, SPOT, air

ZONES = {"paris": "Europe/Paris", "tokyo": "Asia/Tokyo", "lima": "America/Lima"}
RENAMED = replace(SPOT, metadata={**SPOT.metadata, "campaign": "Spring sale"})
HOLDERS = {
    "": None,
    "BJORK song": [SONG],
    "acme": [SPOT, RENAMED, OTHER_VERSION],
    "%": [],
    "days LAST": [OTHER_VERSION],
}
CAMPAIGNS = {
    (): [None, "Spring", "Spring sale"],
    (" SPRING",): ["Spring"],
    ("spring", "Spring Sale"): ["Spring", "Spring sale"],
}
START = datetime(2026, 3, 27, tzinfo=UTC).timestamp()


@pytest.fixture(scope="module")
def world():
    journal, rng, aired = Journal(None), random.Random(0), []
    for stream, zone in ZONES.items():
        journal.streams.declare(stream, zone)
        for hour in range(0, 96, 2):  # On the hour, so that plays tie with each other and with the edges of days.
            play = air(journal, stream, rng.choice([SONG, SPOT, RENAMED, OTHER_VERSION]), START + hour * 3600)
            aired.append(Corrections(journal).mark_false(play.id, "no") if rng.random() < 0.1 else play)
    return journal, sorted(aired, key=lambda play: (play.start, play.id))


def passes(play, filter):
    moment = datetime.fromtimestamp(play.start, ZoneInfo(ZONES[play.stream]))
    day = date.fromordinal(moment.toordinal() - (moment.time() < filter.day_start))
    return (
        (filter.start or day) <= day <= (filter.end or day)
        and play.stream in (filter.streams or ZONES)
        and play.reference.id in (filter.references or [play.reference.id])
        and filter.kind in (None, play.reference.kind)
        and any(HOLDERS[words] is None or play.reference in HOLDERS[words] for words in filter.searches or [""])
        and play.reference.metadata.get("campaign") in CAMPAIGNS[filter.campaigns]
        and play.status in filter.statuses
    )


filters = st.builds(
    Filter,
    start=st.none() | st.dates(date(2026, 3, 26), date(2026, 3, 29)),
    end=st.none() | st.dates(date(2026, 3, 29), date(2026, 3, 31)),
    day_start=st.sampled_from([time(), time(5)]),
    streams=st.sampled_from([(), (), ("paris",), ("lima", "tokyo"), ("paris", "nowhere")]),
    references=st.sampled_from([(), (), ("spot-a",), ("song", "spot-b")]),
    kind=st.sampled_from([None, None, "music", "spot"]),
    searches=st.lists(st.sampled_from(list(HOLDERS)), max_size=2).map(tuple),
    campaigns=st.sampled_from([(), *CAMPAIGNS]),
    statuses=st.sampled_from([("final",), ("false",), ("final", "false", "open")]),
)


@settings(max_examples=200)
@given(filter=filters, few=st.tuples(*[st.sampled_from([0, 9])] * 2), limit=st.integers(5, 40), backwards=st.booleans())
def test_every_way_through_the_indexes_gives_the_plays_that_the_filter_means(world, filter, few, limit, backwards):
    journal, aired = world
    expected = [play for play in aired if passes(play, filter)]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in zip(("_FEW_STREAMS", "_FEW_EDITIONS", "_PROBED_PLAYS"), (*few, 10), strict=True):
            patch.setattr(plays, name, value)
        patch.setattr(plays, "_BATCH_PLAYS", limit)
        assert list(Selection(journal, filter)) == expected
        pages = [Selection(journal, filter).page(limit, newest_first=backwards)]
        while pages[-1].next_cursor:
            pages.append(Selection(journal, filter).page(limit, pages[-1].next_cursor, newest_first=backwards))
    assert [play for page in pages for play in page.plays] == expected[:: -1 if backwards else 1]
    assert pages[-1].plays or not expected


def test_a_time_is_in_each_streams_zone_unless_it_has_an_offset(world):
    def hours(start, end):
        return {
            (play.stream, (play.start - START) / 3600)
            for play in Selection(world[0], Filter(start=start, end=end, statuses=("final", "false")))
        }

    assert hours(datetime(2026, 3, 27, 11), datetime(2026, 3, 27, 13)) == {("paris", 10), ("tokyo", 2), ("lima", 16)}
    assert hours(*(datetime(2026, 3, 27, hour, tzinfo=UTC) for hour in (10, 12))) == {(name, 10) for name in ZONES}


def test_daily_counts_follow_each_streams_day(world):
    journal, aired = world
    days = [date(2026, 3, 28), date(2026, 3, 29)]
    expected = {
        (day, stream): sum(
            passes(play, Filter(start=day, end=day, streams=(stream,), references=("spot-a",))) for play in aired
        )
        for day in days
        for stream in ZONES
    }
    assert Selection(journal, Filter(references=("spot-a",))).daily_counts(days) == expected


def test_a_backward_span_and_a_made_up_cursor_are_refused(world):
    with pytest.raises(UsageError, match="must come before"):
        Filter(start=date(2026, 3, 2), end=date(2026, 3, 1))
    with pytest.raises(UsageError, match="cursor"):
        Selection(world[0], Filter()).page(5, "1' OR 1")
