from collections import Counter
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.ledger import AirLog, Corrections
from monitor.queries import Filter
from monitor.reports import Options, make_report
from store.journal import Journal, schema
from store.journal.tallies import CATEGORIES, category
from tests.support.journal import OTHER_VERSION, SONG, SPOT, air, monitor


def at(text):
    return datetime.fromisoformat(f"2026-{text}").replace(tzinfo=ZoneInfo("Europe/Paris")).timestamp()


def test_it_counts_final_plays_and_totals_the_rest_apart(site):
    journal = site.journal
    journal.streams.declare("radio", "Europe/Paris")
    monitor(journal, "radio", at("03-02T00:00"), at("03-04T00:00"), [(at("03-02T20:00"), at("03-02T20:10"), "reset")])
    AirLog(journal).connected("radio", at("03-02T20:10"))
    for reference, start, seconds, more in [
        (SONG, "08:00", None, {}),
        (replace(SONG, metadata={"title": "Renamed"}), "23:59", 30, {}),
        (SONG, "09:00", 29.9, {}),
        (SONG, "10:00", 30, {"within": "spot-a"}),
        (SPOT, "10:00", None, {}),
        (SPOT, "11:00", 12, {}),
        (SPOT, "20:10", None, {}),
    ]:
        air(journal, "radio", reference, at(f"03-02T{start}"), seconds, **more)
    Corrections(journal).mark_false(air(journal, "radio", SPOT, at("03-02T12:00")).id, "a test")
    air(journal, "radio", SPOT, at("03-03T00:00"))

    outcome = site.report("airplay", "--from", "2026-03-02", "--to", "2026-03-03")
    names = ("period", "title", "plays", "seconds", *CATEGORIES[1:], "unmonitored_seconds")
    assert [tuple(row[name] for name in names) for row in outcome.rows] == [
        ("2026-03-02", "A Song", 1, 200, 0, 0, 1, 1, 0, 0, 0, 600),
        ("2026-03-02", "Renamed", 1, 30, 0, 0, 0, 0, 0, 0, 0, 600),
        ("2026-03-02", "Sale", 1, 30, 1, 1, 0, 0, 0, 0, 0, 600),
        ("2026-03-03", "Sale", 1, 30, 0, 0, 0, 0, 0, 0, 0, 0),
    ]
    assert "Counted: 4 final plays (4 min 50 s)." in outcome.stderr
    assert "spots cut short, 1 play (12 s)" in outcome.stderr
    assert "Not monitored: 10 min of 48 h (radio 10 min)." in outcome.stderr
    assert "Not monitored: " in site.report("airplay", format="table").stdout
    chosen = site.report("airplay", "--by", "total", "--kind", "music", "--min-seconds", "10", "--columns", "plays")
    assert [row["plays"] for row in site.report("airplay", "--advertiser", "acme").rows] == [1, 1]
    assert chosen.rows == [{"plays": 2}, {"plays": 1}]


def test_a_spot_that_an_outage_interrupted_is_not_held_against_the_station(site):
    journal = site.journal
    journal.streams.declare("radio", "Europe/Paris")
    air(journal, "radio", SPOT, at("03-02T11:00"), 12)
    journal.plays.save(replace(air(journal, "radio", SPOT, at("03-02T12:00"), 5), interrupted=True))
    for by in "day", "month":
        (row,) = site.report("airplay", "--by", by).rows
        assert (row["cut_short"], row["cut_short_seconds"], row["interrupted"], row["interrupted_seconds"]) == (
            1,
            12,
            1,
            5,
        )

    sums = journal.database.execute("SELECT * FROM tallies WHERE plays").fetchall()
    journal.database.execute("DELETE FROM tallies WHERE category = 'interrupted'")
    journal.database.execute("UPDATE tallies SET plays = 2, milliseconds = 17000")
    for statement in schema._INTERRUPTED_SPOTS.split(";\n"):
        journal.database.execute(statement)
    assert journal.database.execute("SELECT * FROM tallies WHERE plays").fetchall() == sums


airings = st.tuples(
    st.sampled_from([SONG, SONG, replace(SONG, metadata={"title": "Renamed"}), SPOT, OTHER_VERSION]),
    st.sampled_from([None, 12.345, 20, 29.999, 30]),
    st.sampled_from([None, None, None, "spot-a"]),
    st.sampled_from([None, "false", "reassigned"]),
)
EDGES = [at(f"{month:02}-01T00:00") + hours * 3600 for month in (2, 3, 4, 5) for hours in (-7, -0.5, 0, 1, 2, 5, 300)]


@settings(max_examples=100)
@given(
    aired=st.dictionaries(st.sampled_from(EDGES), airings, min_size=10),
    zone=st.sampled_from(["Europe/Paris", "America/New_York", "Pacific/Auckland"]),
    first=st.sampled_from([None, date(2026, 1, 30), date(2026, 2, 1), date(2026, 3, 3)]),
    last=st.sampled_from([None, date(2026, 3, 31), date(2026, 4, 20)]),
    day_start=st.sampled_from([time(), time(5)]),
    by=st.sampled_from(["day", "week", "month", "month", "total"]),
    min_seconds=st.sampled_from([30, 30, 0, 12.345, 20, 29.9995, 30.001, 200, 201]),
    kind=st.sampled_from([None, None, "music", "spot"]),
    references=st.sampled_from([(), (), ("song", "spot-c")]),
)
def test_its_sums_are_those_of_the_plays_themselves(
    aired, zone, first, last, day_start, by, min_seconds, kind, references
):
    journal = Journal(None)
    journal.streams.declare("radio", zone)
    expected = Counter()
    for start, (reference, seconds, within, correction) in aired.items():
        play = air(journal, "radio", reference, start, seconds, within=within if reference.kind == "music" else None)
        if correction == "false":
            play = Corrections(journal).mark_false(play.id, "why")
        elif correction:
            play = Corrections(journal).reassign(play.id, replace(SPOT, id="spot-c"), "why")
        day = (datetime.fromtimestamp(start, ZoneInfo(zone)) - timedelta(hours=day_start.hour)).date()
        period = {"day": str(day), "week": str(day - timedelta(day.weekday())), "month": str(day)[:7], "total": None}[
            by
        ]
        chosen = kind in (None, play.reference.kind) and (not references or play.reference.id in references)
        if chosen and play.status == "final" and (first or day) <= day <= (last or day):
            key = period, (play.reference.id, play.reference.metadata["title"]), category(play, min_seconds)
            expected.update({(*key, "plays"): 1, (*key, "ms"): round((play.end - play.start) * 1000)})

    filter = Filter(start=first, end=last, day_start=day_start, kind=kind, references=references)
    options = Options(filter=filter, by=by, min_seconds=min_seconds)
    rows = list(make_report(Path(), journal, "airplay", options).rows)
    found = Counter()
    for row in rows:
        for name in CATEGORIES:
            plays, seconds = ("plays", "seconds") if name == "counted" else (name, f"{name}_seconds")
            key = row["period"], (row["reference"], row["title"]), name
            found.update({(*key, "plays"): row[plays], (*key, "ms"): round(row[seconds] * 1000)})
    assert found == expected
    assert len(rows) == len({key[:2] for key in expected})


def test_each_stream_counts_only_its_own_plays_of_the_chosen_references(site):
    for stream, references in {"a": [SPOT, SONG], "b": [OTHER_VERSION, SPOT, SPOT], "c": [SONG]}.items():
        site.journal.streams.declare(stream, "Europe/Paris")
        for hour, reference in enumerate(references):
            air(site.journal, stream, reference, at("03-02T12:00") + hour * 3600)
    rows = site.report("airplay", "--advertiser", "acme", "--columns", "stream,reference,plays").rows
    assert [tuple(row.values()) for row in rows] == [("a", "spot-a", 1), ("b", "spot-a", 2), ("b", "spot-b", 1)]


def test_a_reference_that_was_trimmed_keeps_one_row(site):
    for hour, duration_s in enumerate([40.0, 30.0, 30.0]):
        air(site.journal, "radio", replace(SPOT, duration_s=duration_s), at(f"03-02T1{hour}:00"))
    assert [(row["plays"], row["seconds"]) for row in site.report("airplay", "--by", "total").rows] == [(3, 100)]
