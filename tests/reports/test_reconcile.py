import random
from collections import Counter
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.ledger import AirLog, Ledger, Run
from monitor.reports.assignment import Choice, Claim, Pool, assign
from store.index import Index
from store.index.records import Reference
from store.intervals import Interval
from store.journal.records import Monitored
from tests.support.journal import EVERYTHING, OTHER_VERSION, SONG, SPOT, air, monitor, sighting

STRANGER = Reference("stranger", "spot", 30.0, {"advertiser": "Zenith"})
LATECOMER = Reference("late", "spot", 30.0, {"advertiser": "Tardy", "ad_id": "LATE1"})
HEADER = "Station,Spot,Date,From,To,Spots\n"


def at(clock, day="2026-03-02", zone="Europe/Paris"):
    return datetime.fromisoformat(f"{day}T{clock}").replace(tzinfo=ZoneInfo(zone)).timestamp()


@pytest.mark.parametrize("first_day", [date(2026, 3, 26), date(2025, 10, 23)], ids=["spring", "autumn"])
def test_a_week_of_three_stations_across_a_change_of_the_clocks_reconciles_exactly(site, first_day):
    zones = {"paris-fm": "Europe/Paris", "london-1": "Europe/London", "wnyx": "America/New_York"}
    journal, rng = site.journal, random.Random(1)
    below = site.catalogue(SPOT, OTHER_VERSION, STRANGER)
    site.catalogue(LATECOMER)
    days = [first_day + timedelta(step) for step in range(7)]
    schedule, expected = ["Spring orders", "", "Order,Station,Ad-ID,Air Date,Start Time,End Time"], {}
    faults = [
        "outside_window",
        "wrong_version",
        "cut_short",
        "missed",
        "outage",
        "interrupted",
        "not searched",
        "no spot",
    ]

    with journal.transaction():
        for stream, zone in zones.items():
            journal.streams.declare(stream, zone)
            outages, plays = [], []
            planted = [*faults, "extra"]
            rng.shuffle(planted)
            for number, day in enumerate(days):
                # The first window holds the change of the clocks, on the day that has one.
                for hours in (0, 4), (6, 9), (12, 14), (20, 24):
                    order = f"{stream}/{day}/{hours[0]}"
                    fault = planted.pop() if planted and (hours[0] == 12 or (hours[0] == 6 and number > 4)) else None
                    ad_id = {"not searched": "late1", "no spot": "NONE9"}.get(fault, "acme1")
                    schedule.append(f"{order},{stream.upper()},{ad_id},{day:%d/%m/%Y},{hours[0]}:00,{hours[1]}:00")
                    start = at(f"{hours[1] - 1:02}:58:00", day, zone)
                    expected[order] = fault if fault in faults[:4] else "unknown" if fault in faults else "as_ordered"
                    plays += [(SONG, start - 900, None), (STRANGER, start - 30, None)]
                    if fault in (None, "extra"):
                        plays.append((SPOT, start, None))
                    if fault in ("extra", "outside_window"):
                        plays.append((SPOT, start + 600, None))
                    if fault in ("cut_short", "interrupted", "wrong_version"):
                        plays.append((OTHER_VERSION, start, None) if fault == "wrong_version" else (SPOT, start, 12))
                    if fault in ("outage", "interrupted"):
                        outages.append((start + 12, start + 60, "the server closed the connection"))
                    if fault == "extra":
                        expected[stream] = "extra"
            week = at("00:00", days[0], zone), at("06:00", days[-1] + timedelta(1), zone)
            monitor(journal, stream, *week, outages, below)
            for reference, start, seconds in plays:
                air(journal, stream, reference, start, seconds)
    schedule.append(f"lost,Radio Nowhere,ACME1,{first_day:%d/%m/%Y},6:00,9:00")
    expected["lost"] = "unknown"

    outcome = site.reconcile("\n".join(schedule))
    assert {row["order"] or row["stream"]: row["result"] for row in outcome.rows} == expected
    assert len(outcome.rows) == len(expected) == 88
    causes = Counter(row["cause"].split()[-1] for row in outcome.rows if row["result"] == "unknown")
    assert causes == {"connection": 6, "rescan`": 3, "known": 4}
    plays = [row["play"] for row in outcome.rows if row["play"]]
    assert len(plays) == len(set(plays))
    assert "85 ordered airings" in outcome.stderr
    assert (
        "60 as ordered, 3 outside window, 3 wrong version, 3 cut short, 3 missed, 3 extra, 13 unknown" in outcome.stderr
    )
    assert "Not monitored: 4 min 48 s of " in outcome.stderr


@pytest.fixture
def day(site):
    """One station that was monitored all day but for a minute at nine."""
    site.journal.streams.declare("radio", "Europe/Paris")
    site.catalogue(SPOT, OTHER_VERSION, STRANGER)
    monitor(site.journal, "radio", at("00:00"), at("23:59"), [(at("09:00"), at("09:01"), "reset")])
    site.air = lambda reference, clock, *more, **other: air(site.journal, "radio", reference, at(clock), *more, **other)

    def results(*lines, options=()):
        schedule = HEADER + "".join(f"radio,{spot},2026-03-02,{rest}\n" for spot, rest in map(str.split, lines))
        rows = site.reconcile(schedule, *options).rows
        return [(row["result"], (row["start"] or "")[11:16]) for row in sorted(rows, key=lambda row: row["line"] or 99)]

    site.results = results
    return site


def test_overlapping_windows_get_the_best_assignment_not_the_first(day):
    for clock in "12:30", "15:00":
        day.air(SPOT, clock)
    assert day.results("spot-a 10:00,16:00", "spot-a 12:00,13:00") == [("as_ordered", "15:00"), ("as_ordered", "12:30")]


def test_an_airing_serves_one_line_and_a_count_is_so_many_lines(day):
    for clock in "12:30", "12:40":
        day.air(SPOT, clock)
    assert day.results("Sale 12:00,13:00,3") == [("as_ordered", "12:30"), ("as_ordered", "12:40"), ("missed", "")]
    assert day.results("Sale 12:00,13:00,0") == [("extra", "12:30"), ("extra", "12:40")]


def test_a_spot_with_another_on_top_is_no_clean_airing_in_any_report(day):
    day.air(SPOT, "12:30", overlapped=True)
    day.air(SPOT, "12:50")
    assert day.results("spot-a 12:00,12:40") == [("overlapped", "12:30"), ("extra", "12:50")]
    assert day.results("spot-a 12:00,13:00") == [("as_ordered", "12:50"), ("extra", "12:30")]
    proof = day.report("proof")
    assert [row["category"] for row in proof.rows] == ["overlapped", "counted"]
    assert "spots with another on top, 1 play (30 s)" in proof.stderr
    for by in "day", "total":
        assert [(row["plays"], row["overlapped"]) for row in day.report("airplay", "--by", by).rows] == [(1, 1)]


def test_a_version_goes_to_its_own_line_before_it_is_called_wrong(day):
    day.air(OTHER_VERSION, "12:30")
    day.air(STRANGER, "12:40")
    assert day.results("spot-a 12:00,13:00", "spot-b 10:00,16:00") == [("missed", ""), ("as_ordered", "12:30")]


def test_no_line_is_called_missed_while_another_reading_is_possible(day):
    day.air(SPOT, "07:00")
    assert day.results("spot-a 06:00,10:00", "spot-a 06:00,08:00") == [("unknown", ""), ("as_ordered", "07:00")]


@pytest.mark.parametrize("aired", [SPOT, OTHER_VERSION])
def test_an_airing_that_runs_into_an_outage_after_its_window_is_not_held_against_the_station(day, aired):
    ledger = Ledger(day.journal)
    ledger.observe(Run("live", "radio", 0), [sighting(aired, at("08:59:45"), at("09:00"))], stopped_at=at("09:00"))
    ledger.settle(everything=True)
    assert day.results("spot-a 08:00,09:00") == [("unknown", "08:59")]


def test_a_spot_heard_only_at_connection_is_neither_proof_nor_extra(day):
    AirLog(day.journal).connected("radio", at("12:30"))
    day.air(SPOT, "12:30")
    assert day.results("spot-a 12:00,13:00") == [("unknown", "")]


def test_a_spot_still_on_the_air_and_a_window_yet_to_come_are_unknown(day):
    Ledger(day.journal).observe(Run("live", "radio", 0), [sighting(SPOT, at("12:59"), state="started")])
    assert day.results("spot-a 12:00,13:00") == [("unknown", "")]
    (row,) = day.reconcile(HEADER + "radio,spot-a,2199-01-01,06:00,10:00").rows
    assert (row["result"], row["cause"]) == ("unknown", "its window has not ended yet")


def test_a_play_of_a_copy_serves_the_order(day):
    day.air(STRANGER, "12:30", copies=("spot-a",))
    assert day.results("ACME1 12:00,13:00") == [("as_ordered", "12:30")]


def test_a_spot_that_left_the_catalogue_keeps_its_airings_but_is_never_missed(day):
    day.air(SPOT, "12:30")
    with Index(day.data).writer() as writer:
        writer.change(remove=["spot-a"])
    assert day.results("ACME1 12:00,13:00,2") == [("as_ordered", "12:30"), ("unknown", "")]


def test_a_title_that_two_spots_share_is_not_guessed(day):
    day.catalogue(replace(STRANGER, id="other", metadata={"title": "Sale"}))
    (row,) = day.reconcile(HEADER + "radio,sale,2026-03-02,12:00,13:00").rows
    assert (row["result"], row["cause"]) == ("unknown", "'sale' could be several spots: other, spot-a")


def test_a_look_back_turns_unknown_into_missed(site):
    site.journal.streams.declare("radio", "Europe/Paris")
    below = site.catalogue(SPOT)
    monitor(site.journal, "radio", at("00:00"), at("23:59"), searched=below)
    site.catalogue(LATECOMER)
    schedule = HEADER + "radio,late,2026-03-02,06:00,10:00\nradio,late,2026-03-02,11:00,13:00"
    Ledger(site.journal).look_back(
        Run("back", "radio", at("05:00")), [], Monitored(at("05:00"), at("12:00"), EVERYTHING)
    )
    assert [row["result"] for row in site.reconcile(schedule).rows] == ["missed", "unknown"]


def test_filters_choose_verdicts_without_changing_them(day):
    day.air(SPOT, "12:30")
    lines = "spot-a 12:00,13:00", "spot-a 15:00,16:00", "stranger 15:00,16:00"
    assert day.results(*lines, options=["--from", "2026-03-02T14:00", "--advertiser", "acme"]) == [("missed", "")]


def test_the_page_shows_each_verdict_and_keeps_text_as_text(day):
    page = day.reconcile(
        HEADER + "radio,spot-a,2026-03-02,12:00,13:00\n<b>,x,2026-03-02,1:00,2:00", format="html"
    ).stdout
    assert ">missed</td>" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "Not monitored: " in page


def test_wrong_usage_is_named(site):
    assert site.report("reconcile").status == site.report("airplay", "--schedule", "x").status == 2
    assert "x.csv: No such file" in site.report("reconcile", "--schedule", "x.csv").stderr


def test_an_outage_excuses_only_as_many_airings_as_fit_in_it(day):
    def counts(*lines):
        return Counter(result for result, _ in day.results(*lines))

    assert counts("spot-a 06:00,10:00,480") == {"unknown": 2, "missed": 478}
    assert counts(*["spot-a 06:00,10:00"] * 3, "stranger 08:00,12:00,3") == {"unknown": 2, "missed": 4}
    assert counts("spot-a 08:00,09:00", "spot-a 09:01,10:00") == {"missed": 2}
    assert counts("spot-a 09:00,09:01,5") == {"unknown": 5}


def test_a_gap_that_is_shorter_than_the_spot_excuses_nothing(site):
    site.journal.streams.declare("radio", "Europe/Paris")
    site.catalogue(SPOT)
    monitor(site.journal, "radio", at("10:00"), at("10:10:02"), [(at("10:05"), at("10:05:02"), "reset")])
    assert [row["result"] for row in site.reconcile(HEADER + "radio,ACME1,2026-03-02,10:00,10:09,5").rows] == [
        "missed"
    ] * 5


def test_the_rest_of_an_interrupted_airing_takes_up_room_in_its_outage(day):
    day.journal.plays.save(replace(day.air(SPOT, "08:59:50", 10), interrupted=True))
    assert day.results("spot-a 08:00,10:00,3") == [("unknown", "08:59"), ("unknown", ""), ("missed", "")]


def test_one_doubtful_airing_excuses_one_order(day):
    AirLog(day.journal).connected("radio", at("12:30"))
    day.air(SPOT, "12:30")
    assert day.results("spot-a 12:00,13:00,3") == [("unknown", ""), ("missed", ""), ("missed", "")]


def test_an_airing_outside_every_window_goes_to_the_nearest(day):
    day.air(SPOT, "19:10")
    assert day.results("spot-a 06:00,06:30", "spot-a 18:00,19:00") == [("missed", ""), ("outside_window", "19:10")]


def test_a_flight_that_began_before_the_period_is_shown_from_there(day):
    monitor(day.journal, "radio", at("00:00", "2026-03-01"), at("00:00"))
    air(day.journal, "radio", SPOT, at("12:30", "2026-03-01"))
    day.air(SPOT, "12:30")
    schedule = "Station,Spot,Start Date,End Date,Time,Spots\nradio,spot-a,2026-03-01,2026-03-02,12-1p,3"
    outcome = day.reconcile(schedule, "--from", "2026-03-02")
    assert [(row["result"], (row["start"] or "")[:10]) for row in outcome.rows] == [
        ("as_ordered", "2026-03-02"),
        ("missed", ""),
    ]
    assert "only in part, because of the period or a filter: line 2." in outcome.stderr


def test_the_printed_page_is_fit_for_a_customer(day):
    day.catalogue(
        replace(STRANGER, id="inner-1", metadata={"title": "Twin"}),
        replace(STRANGER, id="inner-2", metadata={"title": "Twin"}),
    )
    monitor(day.journal, "radio", at("00:00", "2026-03-01"), at("00:00"), searched=0)
    day.air(OTHER_VERSION, "12:30")
    later = at("12:00", "2026-03-09")
    Ledger(day.journal).observe(Run("live", "radio", 0), [sighting(SPOT, later, state="started")])
    lines = "A1,ACME1,2026-03-02,12-13", "A2,ACME1,2026-03-02,15-16", "A3,ACME1,2026-03-01,", "A4,Twin,2026-03-02,8-10"
    schedule = "Station,Order,Spot,Date,Time\n" + "".join(f"radio,{line}\n" for line in lines)
    outcome = day.reconcile(schedule, format="html")
    for words in "<dd>Acme<", "<dd>2026-03-01 to 2026-03-02<", ">A1<", ">Sale<", ">ACME1<", "instead: Last days, ACME2":
        assert words in outcome.stdout
    for words in "spot-a", "spot-b", "inner-", "pl_", "`", "--hold", "not yet final":
        assert words not in outcome.stdout
    assert "add --hold" in outcome.stderr


def test_the_air_of_missed_orders_can_be_held(day):
    day.air(SPOT, "12:30")
    schedule = HEADER + "radio,spot-a,2026-03-02,12:00,13:00\nradio,spot-a,2026-03-02,15:00,16:00,2"
    assert "(1 window), add --hold" in day.reconcile(schedule).stderr
    assert day.journal.holds.spans() == {}
    assert "On hold" in day.reconcile(schedule, "--hold").stderr
    assert day.journal.holds.spans() == {"radio": [(at("15:00"), at("16:00:30"))]}
    assert "hold" not in day.reconcile(schedule).stderr


windows = st.tuples(st.integers(0, 4), st.integers(0, 3)).map(lambda pair: [Interval(pair[0], sum(pair))])


@given(st.lists(st.tuples(windows, st.integers(1, 2)), max_size=4), st.lists(st.booleans(), min_size=5, max_size=5))
def test_no_assignment_serves_more_at_the_first_rank_or_then_at_the_second(demands, whole):
    pools = Pool([airing for airing in range(5) if whole[airing]]), Pool(list(range(5)))
    claims = [Claim(wanted, [Choice(pool, hours) for pool in pools]) for hours, wanted in demands]
    assign(claims, range(5))

    def merit(holders):
        fits = all(holders.count(number) <= wanted for number, (_, wanted) in enumerate(demands))
        held = [airing for airing, holder in enumerate(holders) if holder is not None]
        return (sum(whole[airing] for airing in held), len(held)) if fits else (-1, -1)

    able = [[None, *(n for n, ((hours,), _) in enumerate(demands) if hours[0] <= at <= hours[1])] for at in range(5)]
    given = [[number for number, claim in enumerate(claims) if airing in claim.airings] for airing in range(5)]
    assert all(len(holders) <= 1 and set(holders) <= set(may) for holders, may in zip(given, able, strict=True))
    assert merit([next(iter(holders), None) for holders in given]) == max(map(merit, product(*able)))
