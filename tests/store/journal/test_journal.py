import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from store.journal import JOURNAL_FILE, Journal, JournalError, database
from tests.support.journal import SONG, SPOT, air, events

T = 1_780_000_000.0


def test_plays_keep_the_metadata_that_they_played_with(tmp_path):
    renamed = replace(SONG, metadata={"title": "新しい", "Cart": "7"})
    with Journal(tmp_path) as journal:
        plays = [
            air(journal, "radio", SONG, T, copies=("single",), within="spot"),
            air(journal, "radio", renamed, T + 900),
        ]
    with Journal(tmp_path) as journal:
        assert [journal.plays.get(play.id) for play in plays] == plays
        assert [(play.reference, play.copies) for play in plays] == [(SONG, ("single",)), (renamed, ())]


def test_reading_a_missing_journal_creates_nothing(tmp_path):
    assert Journal(tmp_path / "data", create=False).streams.zones() == {}
    assert not any(tmp_path.iterdir())


def test_many_can_create_it_at_once(tmp_path):
    def write(number):
        with Journal(tmp_path) as journal:
            journal.streams.declare(f"radio-{number}", None)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert len(Journal(tmp_path).streams.zones()) == 8


def test_a_later_release_migrates_it_and_an_earlier_one_refuses_it(tmp_path, monkeypatch):
    with Journal(tmp_path) as journal:
        play = air(journal, "radio", SONG, T)
    with monkeypatch.context() as later:
        later.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, "ALTER TABLE plays ADD COLUMN mood TEXT"))
        for _ in range(2):
            assert Journal(tmp_path).plays.get(play.id) == play
    with pytest.raises(JournalError, match="written by a newer airtally"):
        Journal(tmp_path)


def test_a_file_that_is_no_journal_is_named(tmp_path):
    (tmp_path / JOURNAL_FILE).write_text("not a database, though long enough to hold a header" * 9)
    with pytest.raises(JournalError, match=rf"{JOURNAL_FILE}: file is not a database"):
        Journal(tmp_path)


def test_a_full_disk_loses_nothing_and_passes(tmp_path):
    journal = Journal(tmp_path)
    journal.database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(JournalError, match="disk is full"):
        for number in range(1000):
            air(journal, "radio", SPOT, T + 60 * number)
    journal.database.execute("PRAGMA max_page_count = 100000")
    air(journal, "radio", SPOT, T + 60 * number)
    assert len(journal.plays.overlapping("radio", T, 2 * T)) == len(events(journal, "play.ended")) == number + 1


def test_a_kill_leaves_each_play_with_its_events(tmp_path):
    writer = f"""
import itertools, pathlib
from store.journal import Journal
from tests.support.journal import SPOT, air
journal = Journal(pathlib.Path({str(tmp_path)!r}))
for number in itertools.count():
    air(journal, "radio", SPOT, {T} + 60 * number)
    print(flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", writer], stdout=subprocess.PIPE) as process:
        assert len(process.stdout.read(20)) == 20
        process.send_signal(signal.SIGKILL)
    journal = Journal(tmp_path)
    ids = [play.id for play in journal.plays.overlapping("radio", T, 2 * T)]
    assert len(ids) >= 20
    assert [event["data"]["id"] for event in events(journal, "play.ended")] == ids


def test_a_backup_is_whole_while_another_is_writing(tmp_path):
    writer = Journal(tmp_path / "data")
    play = air(writer, "radio", SONG, T)
    with writer.transaction():
        air(writer, "radio", SPOT, T + 900)
        Journal(tmp_path / "data").back_up(tmp_path)
    assert Journal(tmp_path).plays.overlapping("radio", T, 2 * T) == [play]
    assert sqlite3.connect(tmp_path / JOURNAL_FILE).execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_the_umask_decides_who_can_write(tmp_path):
    before = os.umask(0o007)
    try:
        Journal(tmp_path).close()
    finally:
        os.umask(before)
    assert (tmp_path / JOURNAL_FILE).stat().st_mode & 0o777 == 0o660


def test_old_events_go_unless_a_webhook_needs_them_and_numbers_never_return():
    journal = Journal(None)
    journal.outbox.set_webhooks(["hook"])
    air(journal, "radio", SONG, T)
    assert journal.events.prune(2 * T) == 0
    journal.outbox.collect("hook", lambda event: event.type == "play.ended")
    assert (journal.events.prune(T), journal.events.prune(2 * T)) == (0, 1)
    journal.outbox.delivered(*journal.outbox.due("hook", T, 9))
    assert journal.events.prune(2 * T) == 1
    air(journal, "radio", SPOT, T + 900)
    assert [event.number for event in journal.events.after(0)] == [3, 4]
