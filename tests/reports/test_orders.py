"""Schedules as traffic staff write them, against a Monday on which a café's spot aired at 07:02 and 23:52."""

from collections import Counter
from datetime import UTC, datetime

import openpyxl
import pytest

from store.index.records import Reference
from tests.support.journal import air, monitor

CAFE = Reference("cafe", "spot", 20.0, {"title": "Coffee", "advertiser": "Café Nord", "ad_id": "CAFE1", "cart": "401"})
BANK = Reference("bank", "spot", 20.0, {"title": "Loans", "advertiser": "Big Bank", "ad_id": "BANK1"})
MONDAY = datetime(2026, 12, 14, tzinfo=UTC).timestamp()
ORDER = "radio-1,CAFE1,2026-12-14"
FLIGHT = "radio-1,CAFE1,2026-12-13,2026-12-14"


@pytest.fixture
def monday(site):
    site.journal.streams.declare("radio-1", "UTC")
    site.catalogue(CAFE, BANK)
    monitor(site.journal, "radio-1", MONDAY - 86400, MONDAY + 14 * 86400)
    for minutes in 7 * 60 + 2, 23 * 60 + 52:
        air(site.journal, "radio-1", CAFE, MONDAY + 60 * minutes)
        air(site.journal, "radio-1", BANK, MONDAY + 60 * minutes + 60)
    return site


def results(outcome):
    assert outcome.status == 0, outcome.stderr
    return [row["result"] for row in outcome.rows if row["result"] != "extra"]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (f"Station,ISCI,Date,Daypart\n{ORDER},3-7p", ["outside_window"]),
        (f"Station,ISCI,Date,Daypart\n{ORDER},3:00-7:00 PM", ["outside_window"]),
        (f"Station,ISCI,Date,Daypart\n{ORDER},PM Drive", ["outside_window"]),
        (f"Station,ISCI,Start Date,Days,Time\n{ORDER},Sat-Sun,6a-10a", ["missed"]),
        (
            f"Station,ISCI,Start Date,End Date,Time,Mo,Tu,We,Th,Fr,Sa,Su\n{ORDER},2026-12-20,6a-10a,0,0,0,0,0,1,1",
            ["missed"] * 2,
        ),
        (f"Station,ISCI,Start,End,Daypart\n{ORDER},2026-12-15,15:00-19:00", ["outside_window"]),
        (f"Station,ISCI,Date,Status\n{ORDER},Cancelled", []),
    ],
)
def test_an_order_that_was_not_met(monday, schedule, expected):
    assert results(monday.reconcile(schedule)) == expected


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("Station,Client,Spot name,Date\nradio-1,Garden World,Coffee,2026-12-14", "not a spot of Garden World"),
        (f"Station,Ad-ID,Date,Cart\n{ORDER},bank", "'CAFE1' and 'bank' are different spots"),
        (f"Station,Ad-ID,Date,Title\n{ORDER},Loans", "'CAFE1' and 'Loans' are different spots"),
        ("Station,Ad-ID,Date,Cart\nradio-1,CAFE2,2026-12-14,401", "the Ad-ID of '401' is not 'CAFE2'"),
        (f"Station,Ad-ID,Date,Length\n{ORDER},30", "lasts 20 s, not 30 s"),
        (f"Station,Ad-ID,Date,Day\n{ORDER},Tue", "none of its dates falls on one of its weekdays"),
        (f"Station,Ad-ID,Date,From,To,Daypart\n{ORDER},07:00,08:00,3-7p", "not within its daypart"),
        (f"Station,Ad-ID,Date,Spots/wk,Total spots\n{ORDER},1,5", "add up to 1, but its total is 5"),
    ],
)
def test_a_line_that_contradicts_itself_or_the_catalogue_is_unknown(monday, schedule, cause):
    (row,) = (row for row in monday.reconcile(schedule).rows if row["line"])
    assert row["result"] == "unknown" and cause in row["cause"]


@pytest.mark.parametrize(
    "schedule",
    [
        f"Station,ISCI,Start Date,End Date,Start Time,End Time\n{FLIGHT},7:00 PM,12:00 AM",
        f"Station,ISCI,Start Date,Stop Date,From,To\n{FLIGHT},06:00,10:00",
        f"Station,ISCI,Start Date,End Date,Days,Daypart\n{FLIGHT},MTWTF,6a-10a",
        f"Station,ISCI,Start Date,End Date,Daypart\n{FLIGHT},M-F 6a-10a",
        f"Station,ISCI,Start Date,End Date,Daypart\n{FLIGHT},Weekdays Morning Drive",
        f"Station,Ad-ID,Date,Spots\n{ORDER},1\n,,,1",
        f"Station,Ad-ID,Date,Spots\n{ORDER},1\n,,,\nPrepared by the traffic office,,,",
        f"Station,Ad-ID,Date,Cart,Title,Client,Len\n{ORDER},7788,Winter coffee,CAFE NORD Ltd,:20",
        f"Station,Ad-ID,Date,Length\n{ORDER},00:20:00",
        "Station,Cart,Date\nradio-1,401,2026-12-14",
        "Station,Cart,Title,Date\nradio-1,7788,Coffee,2026-12-14",
        "Station,Ad-ID,2026-12-13,2026-12-14\nradio-1,CAFE1,,1\nTotal,,0,1",
    ],
)
def test_an_order_that_was_met(monday, schedule):
    assert results(monday.reconcile(schedule)) == ["as_ordered"]


@pytest.mark.parametrize(
    ("separator", "encoding", "options"),
    [(";", "cp1252", []), ("\t", "utf-16", []), (",", "mac-roman", ["--encoding", "mac-roman"])],
)
def test_the_files_that_excel_saves(monday, separator, encoding, options):
    text = f"Station,Ad-ID,Date,Client\r\n{ORDER},Café Nord\r\n".replace(",", separator)
    (path := monday.data / "orders.txt").write_bytes(text.encode(encoding))
    outcome = monday.report("reconcile", "--schedule", path, *options)
    assert results(outcome) == ["as_ordered"]
    assert "The text was read as " in outcome.stderr


def test_every_worksheet_is_read_and_a_repeated_line_is_never_missed(monday):
    book, heading = openpyxl.Workbook(), ["Station", "Ad-ID", "Date", "From", "To"]
    first, second = book.active, book.create_sheet("Bank")
    for row in (heading, [*ORDER.split(","), "07:03", "07:04"], [None, "BANK1", "2026-12-14"]):
        first.append(row)
    for cells in ("A2:A3", "D2:D3", "E2:E3"):
        first.merge_cells(cells)
    for hours in (None, ["23:50", "23:54"], ["07:03", "07:04"]):
        second.append(["radio-1", "BANK1", "2026-12-14", *hours] if hours else heading)
    book.save(path := monday.data / "orders.xlsx")
    outcome = monday.report("reconcile", "--schedule", path)
    assert {(row["worksheet"], row["line"]): row["cause"] or row["result"] for row in outcome.rows if row["line"]} == {
        ("Sheet", 2): "outside_window",
        ("Sheet", 3): "as_ordered",
        ("Bank", 2): "as_ordered",
        ("Bank", 3): "it repeats line 3 of 'Sheet'",
    }
    assert "never called missed: line 3 of 'Bank'." in outcome.stderr


def test_the_statement_names_all_that_was_not_used_or_was_assumed(monday):
    schedule = f"""December orders
        Station,Ad-ID,Date,Daypart,Rate,Status,Notes,
        {ORDER},AM drive,120,Booked,,stray
        {ORDER},,120,CXL
        {ORDER},3-7p,120,Booked,cancelled from Monday?
        Total,,,,360
        Prepared by:,Traffic"""
    outcome = monday.reconcile(schedule)
    assert results(outcome) == ["as_ordered", "unknown"]
    assert set(outcome.stderr.splitlines()) > {
        "Not used: the columns 'Rate', 'Notes', 'column 8'.",
        "Not used, above the header: line 1.",
        "Not used, cancelled: line 4.",
        "Not used, being totals or remarks: lines 6–7.",
        "Taken as orders: the lines with the status 'Booked'.",
        "The daypart 'am drive' was taken as 06:00 to 10:00.",
    }


def test_many_single_lines_over_one_flight(monday):
    for number in range(300):
        air(monday.journal, "radio-1", CAFE, MONDAY + 86400 + 600 * number)
    lines = [f"{ORDER},2026-12-{20 + number % 7}" for number in range(400)]
    outcome = monday.reconcile("\n".join(["Station,Ad-ID,Start Date,End Date", *lines]))
    assert Counter(results(outcome)) == {"as_ordered": 302, "missed": 98}


def test_a_cart_is_found_without_the_zeros_that_a_spreadsheet_drops(monday):
    spot = Reference("shop", "spot", 20.0, {"cart": "0042"})
    monday.catalogue(spot)
    air(monday.journal, "radio-1", spot, MONDAY + 3600)
    schedule = "Station,Cart,Date\nradio-1,42,2026-12-14\nradio-1,0401,2026-12-14\nradio-1,420,2026-12-14"
    assert results(monday.reconcile(schedule)) == ["as_ordered", "as_ordered", "unknown"]
