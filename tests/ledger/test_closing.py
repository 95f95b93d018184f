"""A closed day keeps the plays that were billed, and what happens to them later is listed apart."""

import random
from collections import Counter
from dataclasses import replace
from datetime import date, datetime, time, timedelta

import pytest

from monitor.ledger import Corrections, Ledger, Run
from monitor.ledger.closing import close_days, reopen_days
from monitor.ledger.renaming import rename_plays
from monitor.queries import Filter, Selection, plays
from monitor.reports import Options, make_report
from store.journal import Journal
from store.journal.names import Renaming
from tests.support.cli import airtally
from tests.support.journal import OTHER_VERSION, SONG, SPOT, air, events, sighting


def at(text):
    return datetime.fromisoformat(f"2026-{text}+09:00").timestamp()


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path) as journal:
        journal.streams.declare("tokyo", "Asia/Tokyo")
        yield journal


@pytest.fixture
def run(tmp_path):
    return lambda *words: airtally(*words, "--data", tmp_path, "--format", "jsonl")


def test_a_closed_month_stays_as_billed_and_its_changes_name_their_causes(journal, run):
    wrong, other, undone = (air(journal, "tokyo", SPOT, at(f"03-{day}T12:00")) for day in (10, 11, 12))
    assert [row["day"] for row in run("close", "2026-03", "--author", "ann").rows] == ["2026-03-31"]
    views = [("plays",), ("report", "airplay", "--by", "month"), ("report", "proof", "--advertiser", "acme")]
    billed = [run(*view, "--to", "2026-03-31").rows for view in views]

    corrections = Corrections(journal, "bob")
    corrections.mark_false(wrong.id, "a trailer")
    corrections.reassign(other.id, OTHER_VERSION, "the later version")
    corrections.undo(corrections.mark_false(undone.id, "a slip").id, "it did air")
    found = air(journal, "tokyo", SPOT, at("03-31T23:59:50"))
    air(journal, "tokyo", SPOT, at("04-01T00:01"))

    assert [run(*view, "--to", "2026-03-31").rows for view in views] == billed
    assert "Not included: changes" in run("report", "airplay").stderr
    assert "changes" not in run("plays", "--from", "2026-04-01").stderr
    assert [(row["id"], row["change"], row["reason"], row["author"]) for row in run("report", "changes").rows] == [
        (wrong.id, "withdrawn", "a trailer", "bob"),
        (other.id, "amended", "the later version", "bob"),
        (found.id, "found", "it was final only after the closing", "airtally"),
    ]
    assert [row["id"] for row in run("report", "changes", "--reference", "spot-b").rows] == [other.id]
    assert events(journal, "play.ended")[-2]["data"]["id"] == found.id
    current = run("plays", "--include-changes").rows
    assert [row["reference"] for row in current] == ["spot-b", "spot-a", "spot-a", "spot-a"]

    assert run("close", "2026-03", "--reopen", "--reason", "a credit note", "--author", "cy").status == 0
    assert (run("plays").rows, run("report", "changes").rows) == (current, [])
    assert [(row["author"], row["reopened_by"], row["reopened_for"]) for row in run("close").rows] == [
        ("ann", "cy", "a credit note")
    ]


def test_closing_or_reopening_a_later_month_leaves_an_earlier_one_as_it_was(journal, run):
    march, april = (air(journal, "tokyo", SPOT, at(f"{month}-10T12:00")) for month in ("03", "04"))
    run("close", "2026-03")
    Corrections(journal).mark_false(march.id, "no")
    run("close", "2026-04")
    assert run("close", "2026-04-15").rows == []
    Corrections(journal).mark_false(april.id, "no")
    assert len(run("plays").rows) == 2
    assert [row["day"] for row in run("close", "--reopen").rows] == ["2026-04-30"]
    assert (
        [row["id"] for row in run("plays").rows] == [row["id"] for row in run("report", "changes").rows] == [march.id]
    )


def test_a_closing_follows_the_broadcast_day_and_its_streams(journal, run):
    journal.streams.declare("osaka", "Asia/Tokyo")
    run("close", "2026-03-10", "--day-start", "05:00", "--stream", "tokyo")
    run("close", "2026-03-01")
    journal.streams.declare("kyoto", "Asia/Tokyo")
    for stream, start in ("tokyo", "11T04:59"), ("tokyo", "11T05:00"), ("osaka", "10T12:00"), ("kyoto", "01T12:00"):
        air(journal, stream, SPOT, at(f"03-{start}"))
    late = [(row["stream"], row["start"][8:16]) for row in run("report", "changes").rows]
    assert late == [("kyoto", "01T12:00"), ("tokyo", "11T04:59")]


def test_a_play_that_is_still_open_at_the_closing_is_found_later(journal, run):
    live = Run("run", "tokyo", at("03-31T23:00"))
    Ledger(journal).observe(live, [sighting(SONG, at("03-31T23:59"), state="started")])
    assert "1 play of these days is not final" in run("close", "2026-03").stderr
    Ledger(journal).observe(live, [sighting(SONG, at("03-31T23:59"))])
    assert (run("plays").rows, [row["change"] for row in run("report", "changes").rows]) == ([], ["found"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([date.today() + timedelta(1)], "is not over yet on tokyo"),
        (["2026-13"], "is not a day or a month"),
        (["2026-03-01T06:00"], "is not a day or a month"),
        (["2026-03", "--stream", "tokio"], "no stream named 'tokio'"),
        (["2026-03", "--reopen"], "no day is closed"),
    ],
)
def test_a_closing_that_makes_no_sense_is_refused(journal, run, words, message):
    outcome = run("close", *words)
    assert (outcome.status, message in outcome.stderr, journal.closings.history()) == (2, True, [])


def test_closed_plays_have_the_columns_and_indexes_of_plays(journal):
    def shape(table):
        indexes = [row[1].replace(table, "") for row in journal.database.rows(f"PRAGMA index_list({table})")]
        return list(journal.database.rows(f"PRAGMA table_info({table})")), sorted(indexes)

    assert shape("closed_plays") == shape("plays")


@pytest.mark.parametrize("seed", range(6))
def test_whatever_happens_later_every_view_of_closed_days_stays_the_same(tmp_path, seed, monkeypatch):
    rng, journal, references = random.Random(seed), Journal(None), [SONG, SPOT, OTHER_VERSION]
    monkeypatch.setattr(plays, "_FEW_STREAMS", seed % 2 * 8)
    monkeypatch.setattr(plays, "_BATCH_PLAYS", 7)
    journal.streams.declare("tokyo", "Asia/Tokyo")
    journal.streams.declare("lima", "America/Lima")
    starts = iter(rng.sample(range(int(at("01-20T00:00")), int(at("04-10T00:00")), 3600), 200))

    def happen():
        final = list(Selection(journal, Filter(include_changes=True)))
        play, reference, choice = final and rng.choice(final), rng.choice(references), rng.randrange(8)
        if choice > 3 or not play:
            air(journal, rng.choice(["tokyo", "lima"]), reference, next(starts), rng.choice([None, 20]))
        elif choice == 0:
            Corrections(journal).mark_false(play.id, "no")
        elif choice == 1 and reference.id != play.reference.id:
            Corrections(journal).reassign(play.id, reference, "another")
        elif choice == 2:
            start = next(starts)
            journal.plays.save(replace(play, start=start, end=start + 30))
        else:
            names = {"advertiser": rng.choice(["Acme", "Zenith"]), "valid_to": "2026-02-20"}
            rename_plays(
                journal, reference.id, Renaming("spot", names, {"advertiser": None}, datetime(2026, 2, 9)), "a"
            )

    def views(**more):
        closed = Filter(end=date(2026, 3, 25), **more)
        filters = [closed, replace(closed, advertisers=("acme",)), replace(closed, searches=("a",), kind="spot")]
        reports = [("airplay", "total"), ("airplay", "week"), ("proof", None), ("cue-sheet", None)]
        rows = [
            list(make_report(tmp_path, journal, kind, Options(filter=filter, by=by, min_seconds=10)).rows)
            for filter in filters
            for kind, by in reports
        ]
        return [[*Selection(journal, filter)] for filter in filters], rows

    for _ in range(50):
        happen()
    close_days(journal, date(2026, 3, 25), time(), [], "", "ann")
    billed = views()
    for _ in range(40):
        happen()
    current = views(include_changes=True)
    assert views() == billed != current

    changes = Counter(row["change"] for row in make_report(tmp_path, journal, "changes", Options()).rows)
    totals = [len(list(Selection(journal, Filter(include_changes=included)))) for included in (False, True)]
    assert totals[0] + changes["found"] - changes["withdrawn"] == totals[1]
    reopen_days(journal, None, [], "", "ann")
    assert views() == current
