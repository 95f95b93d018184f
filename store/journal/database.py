"""A SQLite connection with transactions, migrations, and errors that name the file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from store.errors import AirtallyError
from store.journal.schema import MIGRATIONS

_LOCK_WAIT_S = 30.0
_CACHE_KB = 32_000
"""Holds the editions of 100,000 references, which reports and searches read again and again."""
_WAL_KEPT_BYTES = 64 << 20


class JournalError(AirtallyError):
    """The journal could not be read or written. The transaction was rolled back and can be tried again."""


class Database:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        if path and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()  # SQLite would make it unwritable for the group, whatever the umask.
        try:
            self._connection = sqlite3.connect(path or "", _LOCK_WAIT_S, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._failure(error) from error
        self.execute(f"PRAGMA journal_size_limit = {_WAL_KEPT_BYTES}")
        self.execute(f"PRAGMA cache_size = {-_CACHE_KB}")
        self.execute("PRAGMA synchronous = FULL")  # A play that a webhook announced must survive a power cut.
        self._enter_wal_mode()  # Every time, since a restored backup is not in it.
        if self._version() < len(MIGRATIONS):
            self._migrate()

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        try:
            return self._connection.execute(sql, parameters)
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def rows(self, sql: str, *parameters: object) -> Iterator[Any]:
        """A query's rows, read as they are needed."""
        cursor = self.execute(sql, *parameters)
        try:
            while batch := cursor.fetchmany(256):
                yield from batch
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, *parameters).fetchone()
        return row[0] if row else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        finally:
            self._connection.rollback()

    def close(self) -> None:
        self._connection.close()

    def _version(self) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise JournalError(f"{self.path}: written by a newer airtally (journal version {version}); upgrade")
        return version

    def _migrate(self) -> None:
        with self.transaction():
            for migration in MIGRATIONS[self._version() :]:  # Read again: another process may have been first.
                for statement in migration.split(";\n"):
                    self.execute(statement)
            self.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _enter_wal_mode(self) -> None:
        """SQLite does not wait for the lock that this needs, so wait in a transaction for whoever holds it."""
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise self._failure(error) from error
            self.execute("BEGIN EXCLUSIVE")
            self.execute("ROLLBACK")

    def _failure(self, error: sqlite3.Error) -> JournalError:
        return JournalError(f"{self.path or 'temporary journal'}: {error}")
