from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.ledger import Corrections
from monitor.ledger.closing import close_days
from monitor.queries import Filter
from monitor.reports import Options, make_report
from store.index.records import Reference
from store.journal import Journal
from store.journal.scope import Scope
from store.journal.scoped import within
from tests.support.journal import SONG, SPOT, air, monitor

PARIS = ZoneInfo("Europe/Paris")
WEEK = ("--from", "2026-03-09", "--to", "2026-03-15")
SINGLE = replace(SONG, id="single", metadata={**SONG.metadata, "artist": "BJORK", "label": "ECM", "genre": "pop"})
OTHER = Reference("other", "music", 100.0, {"title": "Other", "artist": "Nina", "isrc": "ZZAAA2600002"})
BARE = Reference("bare", "music", 100.0, {})
RIVAL = Reference("rival", "spot", 10.0, {"advertiser": "Zenith", "rate": "99"})


def at(text):
    return datetime.fromisoformat(f"2026-{text}").replace(tzinfo=PARIS).timestamp()


@pytest.fixture
def market(site):
    journal = site.journal
    with journal.transaction():
        for stream, tags in {
            "a": {"market": "Paris", "genre": "x"},
            "b": {"market": "paris"},
            "c": {"market": "Lyon"},
        }.items():
            journal.streams.declare(stream, "Europe/Paris", tags)
            monitor(
                journal, stream, at("03-02T00:00"), at("03-16T00:00"), [(at("03-10T01:00"), at("03-10T01:01"), "x")]
            )
        for stream, reference, when in [
            *(("a", OTHER, f"03-03T0{hour}:00") for hour in (1, 2)),
            ("a", SONG, "03-08T23:59"),
            ("a", SONG, "03-09T07:00"),
            ("a", SONG, "03-09T07:30"),
            ("b", SINGLE, "03-10T12:00"),
            ("c", OTHER, "03-11T07:00"),
            ("c", BARE, "03-12T07:00"),
            *(("c", SPOT, f"03-12T1{hour}:00") for hour in (1, 2, 3)),
            ("a", RIVAL, "03-12T12:00"),
        ]:
            air(journal, stream, reference, at(when))
        air(journal, "a", OTHER, at("03-13T07:00"), 10)
    return site


def picked(outcome, *names):
    return [tuple(row[name] for name in names) for row in outcome.rows]


def test_a_chart_ranks_and_compares_with_the_week_before(market):
    chart = market.report("airplay", *WEEK, "--group", "ISRC")
    assert picked(chart, "rank", "isrc", "plays", "stations", "share", "change", "previous_rank") == [
        (1, "ZZAAA2600001", 3, 2, 0.6, 2, 2),
        (2, "ZZAAA2600002", 1, 1, 0.2, -1, 1),
        (None, None, 1, 1, 0.2, 1, None),
    ]
    assert chart.rows[0]["unmonitored_seconds"] == 180 and "music under 30 s, 1 play" in chart.stderr
    weekly = market.report("airplay", "--group", "artist", "--by", "week", "--top", 1)
    assert picked(weekly, "period", "plays", "change") == [("2026-03-02", 2, None), ("2026-03-09", 3, 2)]
    voice = market.report("airplay", *WEEK, "--group", "advertiser")
    assert picked(voice, "advertiser", "share", "share_of_seconds") == [("Acme", 0.75, 0.9), ("Zenith", 0.25, 0.1)]


def test_it_groups_by_tags_and_by_the_clock(market):
    chart = market.report("airplay", *WEEK, "--group", "market,kind")
    assert picked(chart, "market", "kind", "plays")[:2] == [("Paris", "music", 3), ("Lyon", "spot", 3)]
    chart = market.report("airplay", *WEEK, "--group", "daypart", "--kind", "music")
    assert picked(chart, "daypart", "plays", "previous_plays") == [("morning drive", 4, 0), ("midday", 1, 0)]
    hourly = market.report("airplay", *WEEK, "--by", "hour", "--stream", "a", "--reference", "song")
    assert picked(hourly, "period", "plays") == [("2026-03-09T07:00", 2)]


def test_every_report_can_be_filtered_and_grouped_by_a_tag(market):
    assert picked(market.report("uptime", *WEEK, "--group", "market"), "market", "stations", "outage_seconds") == [
        ("Lyon", 1, 60),
        ("Paris", 2, 120),
    ]
    assert picked(market.report("cue-sheet", *WEEK, "--group", "market"), "stream") == [*map(tuple, "ccaab")]
    proof = market.report("proof", "--where", "Market=PARIS", "--columns", "reference,market")
    assert proof.rows == [{"reference": "rival", "tag:market": "Paris"}]
    market.catalogue(SPOT)
    orders = "station,spot,date\na,spot-a,2026-03-12\nc,spot-a,2026-03-12\n"
    assert set(picked(market.reconcile(orders, "--where", "market=Lyon"), "stream")) == {("c",)}


@pytest.mark.parametrize(
    ("conditions", "references"),
    [
        (["artist=björk"], {"song", "single"}),
        (["artist=bjork", "label=ECM"], {"single"}),
        (["artist=Nina", "performer=Björk", "market=Lyon"], {"other"}),
        (["isrc=ZZ-AAA-26-00002"], {"other"}),
        (["isrc=", "kind=music"], {"bare"}),
        (["metadata:genre=pop"], {"single"}),
        (["artist=Bj"], set()),
    ],
)
def test_where_chooses_by_whole_values(market, conditions, references):
    chosen = market.report("airplay", *(word for each in conditions for word in ("--where", each)))
    assert {row["reference"] for row in chosen.rows} == references


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("airplay", "--where", "markt=Paris"), "did you mean 'market'?"),
        (("airplay", "--where", "market!=Paris"), "needs a field and a value"),
        (("airplay", "--group", "genre"), "write tag:genre or metadata:genre"),
        (("proof", "--group", "artist"), "only airplay can be grouped by artist"),
    ],
)
def test_an_unclear_field_is_refused(market, arguments, cause):
    outcome = market.report(*arguments)
    assert outcome.status == 2 and cause in outcome.stderr


def test_a_scope_charts_only_its_own_plays_and_standard_fields(market):
    view = within(market.journal, Scope(advertisers=("zenith",)))
    rows = make_report(market.data, view, "airplay", Options(group=("reference",))).rows
    assert [(row["reference"], row["share"]) for row in rows] == [("rival", 1)]
    for hidden in "rate", "market":
        for options in Options(group=(hidden,)), Options(filter=Filter(where=(f"{hidden}=99",))):
            with pytest.raises(Exception, match="there is no field or tag"):
                make_report(market.data, view, "airplay", options)


def test_a_layout_gives_headings_order_and_formats(market):
    (config := market.data / "config.toml").write_text("""
        dayparts = { Night = "22:00", Day = "06:00" }
        [[layout]]
        name = "society"
        separator = ";"
        timezone = "UTC"
        columns = [
            { heading = "Sender", text = "R-17" },
            { heading = "Gebiet", field = "market" },
            { heading = "Beginn", field = "start", format = "%d.%m.%Y %H:%M" },
            { heading = "Dauer", field = "seconds", format = "%M:%S" },
            { heading = "Label", field = "label" },
        ]""")
    outcome = market.report("cue-sheet", "--config", config, "--layout", "society", "--stream", "b", format="csv")
    assert outcome.stdout == "Sender;Gebiet;Beginn;Dauer;Label\r\nR-17;paris;10.03.2026 11:00;03:20;ECM\r\n"
    assert (
        "the layout 'society': there is no column"
        in market.report("airplay", "--config", config, "--layout", "society").stderr
    )
    parts = market.report("airplay", "--config", config, "--by", "daypart", "--reference", "song")
    assert picked(parts, "period", "plays") == [("2026-03-08 Night", 1), ("2026-03-09 Day", 2)]


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.sampled_from([SONG, OTHER]), st.integers(0, 4 * 72)),
        unique_by=lambda p: (p[0], p[2]),
        max_size=25,
    ),
    st.sampled_from(["hour", "daypart", "day", "week", "month"]),
    st.sampled_from(["03-27", "10-23"]),
    st.sampled_from([time(0), time(2, 30)]),
)
def test_periods_count_each_play_once_also_when_the_clocks_change(plays, by, first_day, day_start):
    with Journal(None) as journal:
        for stream, zone in ("a", "Europe/Paris"), ("b", "Asia/Kolkata"):
            journal.streams.declare(stream, zone)
        for stream, reference, slot in plays:
            air(journal, stream, reference, at(f"{first_day}T00:00") + 1200 * slot)
        dayparts = (time(2, 30), "x"), (time(3), "y")
        options = Options(filter=Filter(day_start=day_start), group=("reference",), by=by, dayparts=dayparts)
        counts, shares = Counter(), defaultdict(float)
        for row in make_report(Path(), journal, "airplay", options).rows:
            counts[row["reference"]] += row["plays"]
            shares[row["period"]] += row["share"]
    assert counts == Counter(reference.id for _, reference, _ in plays)
    assert all(share == pytest.approx(1, abs=1e-5) for share in shares.values())


def test_a_month_is_compared_with_the_whole_month_before(site):
    site.journal.streams.declare("a", "Europe/Paris")
    for when in "01-30T12:00", "02-01T00:00", "02-28T23:00", "03-31T23:00":
        air(site.journal, "a", SONG, at(when))
    for by in "total", "month":
        options = Options(filter=Filter(start=date(2026, 3, 1), end=date(2026, 3, 31)), group=("artist",), by=by)
        assert [row["previous_plays"] for row in make_report(site.data, site.journal, "airplay", options).rows] == [2]


def test_a_chart_by_the_hour_sums_hundreds_of_days_as_they_were_closed(site):
    site.journal.streams.declare("a", "Europe/Paris")
    plays = [air(site.journal, "a", SONG, at(f"{month:02}-15T07:30")) for month in range(1, 10)]
    close_days(site.journal, date(2026, 8, 31), time(0), (), "billed", "ann")
    for play in plays[0], plays[7], plays[8]:
        Corrections(site.journal).mark_false(play.id, "a cover version")
    chart = "airplay", "--from", "2026-01-01", "--to", "2026-09-30", "--group", "hour"
    assert picked(site.report(*chart), "hour", "plays") == [("07:00", 8)]
    assert picked(site.report(*chart, "--include-changes"), "hour", "plays") == [("07:00", 6)]
