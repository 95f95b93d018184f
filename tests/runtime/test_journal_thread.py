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
    assert not file.exists()
