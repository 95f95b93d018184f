import shutil
import sqlite3

import pytest

from monitor.runtime.journal_thread import JournalThread
from store.journal import Journal, reserve
from store.journal.database import JournalFullError

RESERVE_BYTES = 1 << 20


async def test_a_full_journal_draws_on_its_reserve_until_that_is_used_up(tmp_path, monkeypatch):
    monkeypatch.setattr(reserve, "_MOST_BYTES", RESERVE_BYTES)
    file = tmp_path / reserve.RESERVE_FILE

    def write(journal):
        """SQLite's own limit stands in for a disk that has no room but what the reserve has given up."""
        journal.database.execute(f"PRAGMA max_page_count = {pages + (RESERVE_BYTES - file.stat().st_size) // 4096}")
        with journal.transaction():
            journal.events.add("stream.up", 0, "radio", None, "radio", {"padding": "x" * 400_000})

    with Journal(tmp_path) as journal, JournalThread(journal, reserve.Reserve(tmp_path)) as thread:
        pages = journal.database.value("PRAGMA page_count")
        await thread.refill_reserve()
        assert file.stat().st_blocks * 512 >= RESERVE_BYTES
        await thread.call(write)
        assert 0.5 * RESERVE_BYTES < file.stat().st_size < 0.7 * RESERVE_BYTES
        await thread.call(write)
        with pytest.raises(JournalFullError):
            await thread.call(write)
        assert len(journal.events.after(0)) == 2
        await thread.refill_reserve()
        assert file.stat().st_size == RESERVE_BYTES


@pytest.mark.parametrize(("free_bytes", "kept_bytes"), [(1 << 30, 4096), (0, RESERVE_BYTES)])
async def test_a_stop_keeps_some_of_the_reserve_and_on_a_full_disk_all(tmp_path, monkeypatch, free_bytes, kept_bytes):
    monkeypatch.setattr(reserve, "_MOST_BYTES", RESERVE_BYTES)
    monkeypatch.setattr(reserve, "_STOPPED_BYTES", 4096)
    with Journal(tmp_path) as journal, JournalThread(journal, reserve.Reserve(tmp_path)) as thread:
        await thread.refill_reserve()
        usage = shutil.disk_usage(tmp_path)._replace(free=free_bytes)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert (tmp_path / reserve.RESERVE_FILE).stat().st_size == kept_bytes


def test_opening_the_journal_on_a_full_disk_draws_on_the_reserve(tmp_path, monkeypatch):
    monkeypatch.setattr(reserve, "_MOST_BYTES", RESERVE_BYTES)
    file, connect = tmp_path / reserve.RESERVE_FILE, sqlite3.connect

    def connect_on_a_full_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA max_page_count = {1 + (room_bytes - file.stat().st_size) // 4096}")
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_on_a_full_disk)
    room_bytes = 0
    file.touch()
    with pytest.raises(JournalFullError, match="the disk is full"):
        Journal(tmp_path)
    room_bytes = RESERVE_BYTES
    reserve.Reserve(tmp_path).refill()
    with Journal(tmp_path) as journal:
        assert journal.events.after(0) == []
    assert 0 < file.stat().st_size < RESERVE_BYTES
