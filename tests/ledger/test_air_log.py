import time

import pytest

from monitor.ledger import AirLog
from store.journal import Journal
from store.journal.air import NOT_RUNNING
from store.journal.records import Outage, Silence
from tests.support.journal import EVERYTHING, events

T = 1_780_000_000.0


@pytest.fixture
def journal():
    return Journal(None)


def test_an_outage_is_told_once_and_keeps_its_cause(journal):
    air_log = AirLog(journal)
    air_log.heard("radio", T, T + 10, EVERYTHING)
    for cause in "reset", "reset", "refused":
        air_log.down("radio", cause)
    air_log.heard("radio", T, T + 10, EVERYTHING)  # An old message, again.
    assert [event["type"] for event in events(journal)] == ["stream.down"]
    air_log.heard("radio", T + 25, T + 30, EVERYTHING)
    air_log.heard("radio", T + 30, T + 35, EVERYTHING)
    down, up = events(journal)
    assert (down["data"]["cause"], up["type"]) == ("reset", "stream.up")
    assert (up["data"]["start"], up["data"]["seconds"]) == (down["data"]["start"], 15)
    assert journal.air.outages("radio", T, T + 35) == [Outage(T + 10, T + 25, "reset")]


def test_the_time_after_a_kill_is_an_outage_even_before_the_restart(journal):
    air_log = AirLog(journal)
    air_log.heard("radio", T, T + 10, EVERYTHING)
    air_log.down("radio", "reset")
    air_log.heard("radio", T + 12, T + 20, EVERYTHING)
    air_log.silence_started("radio", T + 15)
    expected = [Outage(T + 10, T + 12, "reset"), Outage(T + 20, T + 60, NOT_RUNNING)]
    assert journal.air.outages("radio", T, T + 60) == expected
    air_log.recover()
    air_log.heard("radio", T + 60, T + 70, EVERYTHING)
    assert journal.air.outages("radio", T, T + 70) == expected
    assert journal.air.silences("radio", T, T + 70) == [Silence(T + 15, T + 20)]
    assert [event["type"] for event in events(journal)][2:] == ["silence.started", "silence.ended"]


def test_a_stream_that_is_down_across_a_restart_still_gets_its_up(journal):
    air_log = AirLog(journal)
    air_log.heard("radio", T, T + 10, EVERYTHING)
    air_log.down("radio", "reset")
    air_log.down("radio", "stopped", announce=False)
    air_log.recover()
    air_log.heard("radio", T + 60, T + 70, EVERYTHING)
    assert [event["type"] for event in events(journal)] == ["stream.down", "stream.up"]


@pytest.mark.parametrize("down_first", [False, True], ids=["while up", "while down"])
def test_outages_are_still_told_after_the_clock_was_set_back(journal, monkeypatch, down_first):
    air_log = AirLog(journal)
    air_log.heard("radio", T, T + 3600, EVERYTHING)
    if down_first:
        air_log.down("radio", "reset")
    for now in T + 100, T + 200:
        monkeypatch.setattr(time, "time", lambda now=now: now)
        air_log.down("radio", "reset")
        air_log.heard("radio", now + 5, now + 10, EVERYTHING)
    assert [event["type"] for event in events(journal)] == ["stream.down", "stream.up"] * 2


def test_repeated_silences_and_titles_are_stored_once(journal):
    air_log = AirLog(journal)
    for _ in range(2):
        air_log.silence_started("radio", T)
        air_log.silence_ended("radio", T + 20)
    air_log.silence_started("radio", T + 50)
    air_log.silence_ended("radio", T + 20)
    for at, title in (0, "A"), (5, "A"), (9, "B"), (0, "A"):
        air_log.title("radio", T + at, title)
    assert journal.air.silences("radio", T, T + 99) == [Silence(T, T + 20), Silence(T + 50, None)]
    assert [title.title for title in journal.air.titles("radio", T + 1, T + 99)] == ["A", "B"]
