from datetime import datetime, time, timedelta

import openpyxl
import pytest

from monitor.reports.schedule import read_schedule
from store.errors import AirtallyError


def windows(path, order=None, day_start=time()):
    lines = read_schedule(path, order, day_start, timedelta(minutes=15)).lines
    return [
        f"{start:%m-%d %H:%M%z} {end:%m-%d %H:%M%z}"
        for line in lines
        for each in line.bookings
        for start, end in each.windows
    ]


@pytest.fixture
def saved(tmp_path):
    def save(header, *rows):
        path = tmp_path / "orders.csv"
        path.write_text("\n".join([f"Station;Spot;{header}", *(f"radio;sale;{row}" for row in rows)]), "utf-8")
        return path

    return save


@pytest.mark.parametrize(
    "day",
    [
        *("2026-03-23", "2026/3/23", "20260323", "23/03/2026", "3/23/26", "23.03.2026", "23-Mar-26", "46104"),
        *("March 23, 2026", "Mon 23rd March 2026", "Monday, 3/23/2026", "2026-03-23 00:00:00", "23.03.26"),
    ],
)
def test_spellings_of_a_date(saved, day):
    assert windows(saved("Air Date;From;To", f"{day};06:00;10:00")) == ["03-23 06:00 03-23 10:00"]


@pytest.mark.parametrize(
    "hours",
    ["06:00-18:00", "6:00 AM – 6:00 PM", "6a-6p", "0600-1800", "6.00 to 18.00", "6h-18h00", "06:00:00-17:59", "6-18"],
)
def test_spellings_of_a_window(saved, hours):
    for heading in "Daypart", "Time":
        assert windows(saved(f"Date;{heading}", f"2026-03-23;{hours}")) == ["03-23 06:00 03-23 18:00"]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Date", "2026-03-23", ["03-23 00:00 03-24 00:00"]),
        ("Date;Time", "2026-03-23;12:10 am", ["03-22 23:55 03-23 00:25"]),
        ("Date;Start;End", "2026-03-23;08:00;08:00", ["03-23 07:45 03-23 08:15"]),
        ("Date;Start;End", "2026-03-23;22:00;02:00", ["03-23 22:00 03-24 02:00"]),
        ("Date;Start;End", "2026-03-23;24:00;25:30", ["03-24 00:00 03-24 01:30"]),
        ("Date;Start;End", "2026-03-23;7 PM;midnight", ["03-23 19:00 03-24 00:00"]),
        ("Day;Date;Start;End", "Mon;2026-03-23;6:00;7:00", ["03-23 06:00 03-23 07:00"]),
        ("Start;End;Spots", "46104.25;46104.4166666667;2E+00", ["03-23 06:00 03-23 10:00"]),
        ("Start", "2026-03-23T08:00:00", ["03-23 07:45 03-23 08:15"]),
        ("Start;End", "23/03/2026 22:00;25/03/2026 2:00 AM", ["03-23 22:00 03-25 02:00"]),
        ("Start;End", "2026-03-23T06:00:00Z;2026-03-23T10:00:00.000+01:00", ["03-23 06:00+0000 03-23 10:00+0100"]),
        ("Start;End", "2026-03-23;2026-03-24", ["03-23 00:00 03-24 00:00", "03-24 00:00 03-25 00:00"]),
        ("Start date;End date;From;To", "2026-03-23;2026-03-24;22:00;02:00", ["03-23 22:00 03-24 02:00"]),
        ("Date;End date;Window", "2026-03-23;2026-03-24;19-24", ["03-23 19:00 03-24 00:00", "03-24 19:00 03-25 00:00"]),
        (
            "Date;End date;Days;Window",
            "2026-03-23;2026-03-29;Sa-Su;6-9",
            ["03-28 06:00 03-28 09:00", "03-29 06:00 03-29 09:00"],
        ),
        ("Date;End date;Days;Window", "2026-03-23;2026-03-29;---T---;6-9", ["03-26 06:00 03-26 09:00"]),
    ],
)
def test_ways_to_say_when(saved, header, row, expected):
    assert windows(saved(header, row)) == expected


@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        *[("3-7p", "15 19"), ("10-3p", "10 15"), ("10a-3", "10 15"), ("7p-12m", "19 00"), ("12-6a", "00 06")],
        *[("Breakfast (06:00-09:00)", "06 09"), ("Midday", "10 15"), ("ROS", "00 00"), ("Run of Schedule", "00 00")],
        *[("6a-10a, 3p-7p", "06 10 15 19"), ("M-F 6a-10a, Sa 10a-3p", "06 10"), ("6a-10a (Mon-Fri)", "06 10")],
    ],
)
def test_dayparts(saved, hours, expected):
    found = windows(saved("Date;Daypart", f"2026-03-23;{hours}"))
    assert " ".join(f"{window[6:8]} {window[18:20]}" for window in found) == expected


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Week of;M;T;W;T;F;S;S", "2026-03-23;2;;;1;-;0;3", {"23": 2, "26": 1, "29": 3}),
        ("Week of;S;M;T;W;T;F;S;Spots", "2026-03-22;1;;;;;;2;3", {"22": 1, "28": 2}),
        ("Week of;Weeks;Mon;Tue;Wed;Thu;Fri", "2026-03-16;2;;;2;;", {"18": 2, "25": 2}),
        ("Week of;Mo;Tu;We;Th;Fr;Spots", "2026-03-23;X;;x;;;5", {"23 25": 5}),
        ("Week of;Mo;Tu;We;Th;Fr;Spots", "2026-03-23;1;0;1;0;0;5", {"23 25": 5}),
        ("Start date;End date;Days;Spots/wk;Spots", "2026-03-16;2026-03-29;TuTh;3;6", {"17 19": 3, "24 26": 3}),
        ("Start date;End date;Days;Spots a week", "2026-03-21;2026-03-24;SaSu;4", {"21 22": 4}),
        ("Start date;End date;Days;Spots per day", "2026-03-23;2026-03-29;MWF;2", {"23": 2, "25": 2, "27": 2}),
        ("Days;w/c 2026-03-16;w/c 2026-03-23", "weekends;;4", {"28 29": 4}),
        ("Mon 23/03/2026;Tue 24/03/2026;Wed 25/03/2026", "2;;1", {"23": 2, "25": 1}),
        ("Flight dates;Spots", "23/03/2026 - 25/03/2026;4", {"23 24 25": 4}),
    ],
)
def test_ways_to_say_how_often(saved, header, row, expected):
    (line,) = read_schedule(saved(header, row), None, time(), timedelta()).lines
    found = {" ".join(f"{start:%d}" for start, _ in each.windows): each.airings for each in line.bookings}
    assert (found, line.contradiction) == (expected, None)


def test_the_small_hours_belong_to_the_broadcast_day_before(saved):
    assert windows(saved("Date;From;To", "2026-03-23;01:00;02:00", "2026-03-23;;"), day_start=time(5)) == [
        "03-24 01:00 03-24 02:00",
        "03-23 05:00 03-24 05:00",
    ]
    assert windows(saved("From;To", "2026-03-23 01:00;02:00"), day_start=time(5)) == ["03-23 01:00 03-23 02:00"]


def test_a_date_that_could_be_either_is_a_message_unless_the_file_or_the_user_tells(saved):
    with pytest.raises(AirtallyError, match=r"line 3: .*'03/04/2026'.*day-first \(3 April\).*month-first \(4 March\)"):
        windows(saved("Date", "04/04/2026", "03/04/2026"))
    assert windows(saved("Date", "03/04/2026"), "mdy")[0].startswith("03-04")
    assert windows(saved("Date", "03/04/2026", "13/04/2026"))[0].startswith("04-03")
    with pytest.raises(AirtallyError, match=r"line \d: .* is \w+-first, but line \d is \w+-first"):
        windows(saved("Date", "13/04/2026", "04/13/2026"))
    with pytest.raises(
        AirtallyError, match="line 2: '13/04/2026' is day-first, but the date order given is month-first"
    ):
        windows(saved("Date", "13/04/2026"), "mdy")


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("Date", "2026-02-30", "'2026-02-30' is not a date"),
        ("Date", "23 March", "is not a date"),
        ("Date;Time", ";06:00", "has no date"),
        ("Date;Time", "2026-03-23;soon", "'soon' is not a time"),
        ("Date;Time", "2026-03-23;0.25", "is not a time"),
        ("Date;Time", "2026-03-23;45:00", "is not a time"),
        ("Date;Daypart", "2026-03-23;Breakfast", "is not a window"),
        ("Date;Daypart", "2026-03-23;10-3", "add AM or PM"),
        ("Date;Daypart", "2026-03-23;M-F 6a-10a except Fri", "makes an exception"),
        ("Date;Length", "2026-03-23;short", "is not the length"),
        ("Date;Start date;End date", "2026-03-01;2026-03-23;2026-03-29", "outside its flight"),
        ("Date;Spots", "2026-03-23;1.5", "is not a number of spots"),
        ("Start;End", "2026-03-23 09:00;2026-03-23 08:00", "ends before it starts"),
        ("Date;End date", "2026-03-23;2036-03-23", "400 days"),
        ("Date;End date;Days", "2026-03-23;2026-03-29;T", "not a list of weekdays"),
    ],
)
def test_a_bad_line_is_named(saved, header, row, message):
    with pytest.raises(AirtallyError, match=f"orders.csv: line 2: .*{message}"):
        windows(saved(header, row))


def test_a_workbook_with_a_title_real_dates_and_a_total(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [
        ["Spring campaign"],
        [],
        ["Station", "Ad-ID", "Date", "Start Time", "End Time", "Spots"],
        ["radio", "ACME1", datetime(2026, 3, 4), time(6), time(10), 2],
        ["radio", "ACME1", datetime(2026, 3, 4), time(22), timedelta(hours=25), 1],
        ["radio", "ACME1", None, datetime(2026, 3, 4, 22), datetime(2026, 3, 5), 1],
        ["Total", None, None, None, None, 4],
    ]:
        workbook.active.append(row)
    workbook.save(tmp_path / "orders.xlsx")
    assert windows(tmp_path / "orders.xlsx") == [
        "03-04 06:00 03-04 10:00",
        "03-04 22:00 03-05 01:00",
        "03-04 22:00 03-05 00:00",
    ]
