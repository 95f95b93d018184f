import os
import sqlite3

import pytest

from store.journal import Journal, JournalError


def test_an_old_sqlite_is_refused_before_anything_is_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(JournalError, match=r"needs SQLite 3\.34 or later"):
        Journal(tmp_path)
    assert not list(tmp_path.iterdir())


def test_other_users_can_read_neither_the_journal_nor_its_log_nor_its_backup(tmp_path):
    umask = os.umask(0)
    try:
        with Journal(tmp_path / "new") as new, Journal(tmp_path / "old"):
            new.back_up(tmp_path / "backup")
            for file in (tmp_path / "old").iterdir():
                file.chmod(0o666)
            Journal(tmp_path / "old").close()
            assert [file.stat().st_mode & 0o777 for file in tmp_path.glob("*/*")] == [0o660] * 7
    finally:
        os.umask(umask)
