import time
from datetime import datetime

import pytest

from monitor.ledger import AirLog
from tests.support.journal import monitor

MIDNIGHT = datetime.fromisoformat("2026-03-29T00:00+01:00").timestamp()


@pytest.fixture
def weekend(site):
    site.journal.streams.declare("radio", "Europe/Paris")
    monitor(site.journal, "radio", MIDNIGHT - 3600, MIDNIGHT + 90000, [(MIDNIGHT - 60, MIDNIGHT + 30, "reset")])
    AirLog(site.journal).silence_started("radio", MIDNIGHT + 100)
    AirLog(site.journal).silence_ended("radio", MIDNIGHT + 145)
    return site


def test_every_second_of_a_day_is_monitored_or_an_outage(weekend):
    rows = weekend.report("uptime", "--by", "day", "--from", "2026-03-28", "--to", "2026-03-29").rows
    names = ("period", "monitored_seconds", "outage_seconds", "outages", "dead_air_seconds", "causes")
    assert [tuple(row[name] for name in names) for row in rows] == [
        ("2026-03-28", 3540, 60, 1, 0, ["reset"]),
        ("2026-03-29", 23 * 3600 - 30, 30, 1, 45, ["reset"]),
    ]


def test_the_detail_lists_each_outage_and_silence(weekend):
    rows = weekend.report("uptime", "--detail", "--to", "2026-03-29").rows
    assert [(row["type"], row["start"], row["seconds"], row["cause"]) for row in rows] == [
        ("outage", "2026-03-28T23:59:00.000+01:00", 90, "reset"),
        ("dead_air", "2026-03-29T00:01:40.000+01:00", 45, None),
    ]


def test_an_empty_journal_does_not_pass_for_air_that_was_monitored(site):
    outcome = site.report("uptime", "--from", "2026-03-01", "--to", "2026-03-31")
    assert (outcome.rows, "Not monitored: all of it" in outcome.stderr) == ([], True)


def test_lag_and_the_future_are_no_outage_but_a_stream_that_is_down_is(site):
    now = time.time()
    for stream in "down", "live":
        monitor(site.journal, stream, now - 100, now - 5)
    AirLog(site.journal).down("down", "refused")
    down, live = site.report("uptime", "--to", "2199-01-01").rows
    assert (live["monitored_seconds"], live["outage_seconds"], live["monitored_percent"]) == (95, 0, 100)
    assert (down["outage_seconds"] >= 5, down["causes"]) == (True, ["refused"])


def test_a_stream_has_no_outage_before_it_first_existed(site):
    site.journal.streams.declare("new", "UTC")
    monitor(site.journal, "new", 1_780_315_200, 1_780_358_400)  # From noon to midnight on 1 June 2026.
    days = "--stream", "new", "--from", "2026-05-01", "--to", "2026-06-01"
    outcome = site.report("uptime", *days, "--by", "day")
    assert [(row["period"], row["outages"], row["monitored_percent"]) for row in outcome.rows] == [
        ("2026-06-01", 0, 100)
    ]
    assert "Not monitored: 0 s of 12 h.\nMonitoring had not begun: new before 2026-06-01 12:00:00." in outcome.stderr
    assert site.report("uptime", *days, "--detail").rows == []
