"""A SQLite connection with transactions, migrations, and errors that name the file."""

import sqlite3
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from store.errors import DiskFullError, StorageError
from store.journal.schema import MIGRATIONS
from store.journal.scope import standard_words
from store.redaction import redact

OLDEST_SQLITE = (3, 34)
"""As in RHEL 9 and Debian 11. No statement may use a later feature, such as RETURNING or the -> operator."""

_LOCK_WAIT_S = 30.0
_CACHE_KB = 32_000
"""This much cache holds the editions of 100,000 references, which reports and searches read again and again."""
_SCANNING_CACHE_KB = 400
_WAL_KEPT_BYTES = 64 << 20
_STATEMENT_FAULTS = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG)


class JournalError(StorageError):
    """The journal could not be read or written. The transaction was rolled back and can be tried again."""


class JournalFullError(JournalError, DiskFullError):
    """The journal's disk has no room."""


class StatementError(JournalError):
    """SQLite refuses a statement or its values, so trying the same again cannot help."""


def create_private(path: Path) -> None:
    """Make an empty file that only its owner and, as far as the umask allows, its group can use."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o660)


def _close_to_others(path: Path) -> None:
    """SQLite gives new log files the mode of the database, but those of an earlier run may still be there."""
    for file in path, Path(f"{path}-wal"), Path(f"{path}-shm"):
        with suppress(OSError):  # Only the owner may change the mode.
            if (mode := stat.S_IMODE(file.stat().st_mode)) & stat.S_IRWXO:
                file.chmod(mode & ~stat.S_IRWXO)


class Database:
    def __init__(self, path: Path | None, migrations: Sequence[str] | None = None) -> None:
        """`migrations` are the journal's, unless others are given."""
        self.path, self._migrations = path, migrations or MIGRATIONS
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            oldest = ".".join(map(str, OLDEST_SQLITE))
            raise JournalError(f"the journal needs SQLite {oldest} or later, and Python has {sqlite3.sqlite_version}")
        if path and path.exists():
            _close_to_others(path)
        elif path:
            create_private(path)
        try:
            self._connection = sqlite3.connect(
                path or "", timeout=_LOCK_WAIT_S, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self._failure(error) from error
        try:
            self._prepare()
        except JournalError:
            self.close()
            raise

    def _prepare(self) -> None:
        self.execute("SELECT json(1)")  # Before 3.38, SQLite can be built without the JSON functions.
        self.execute(f"PRAGMA journal_size_limit = {_WAL_KEPT_BYTES}")
        self.execute(f"PRAGMA cache_size = {-_CACHE_KB}")
        self.execute("PRAGMA synchronous = FULL")  # A play that a webhook announced must survive a power cut.
        self._enter_wal_mode()  # This is done at every opening, since a restored backup is not in WAL mode.
        if self._version() < len(self._migrations):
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

    @contextmanager
    def reading(self) -> Iterator[None]:
        """All queries inside see one state of the journal. It holds up no writer."""
        self.execute("SAVEPOINT reading")
        try:
            yield
        finally:
            self.execute("RELEASE reading")

    @contextmanager
    def scanning(self) -> Iterator[None]:
        """For reading many pages once. A cache that fits into the processor's own makes that a tenth quicker."""
        self.execute(f"PRAGMA cache_size = {-_SCANNING_CACHE_KB}")
        try:
            yield
        finally:
            self.execute(f"PRAGMA cache_size = {-_CACHE_KB}")

    def close(self) -> None:
        self._connection.close()

    def _version(self) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > len(self._migrations):
            raise JournalError(f"{self.path}: written by a newer airtally (journal version {version}); upgrade")
        return version

    def _migrate(self) -> None:
        self._connection.create_function("redact", 1, redact)
        self._connection.create_function("standard_words", 2, standard_words)
        self.execute("PRAGMA secure_delete = ON")  # What a migration redacts must not stay behind in a free page.
        with self.transaction():
            for migration in self._migrations[self._version() :]:  # Another process may have migrated it meanwhile.
                for statement in migration.split(";\n"):
                    self.execute(statement)
            self.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _enter_wal_mode(self) -> None:
        """SQLite does not wait for the lock that changing the mode needs, so an empty transaction waits for it."""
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
        name = self.path or "temporary journal"
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)  # Python's own refusals have none.
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
            return JournalFullError(f"{name}: the disk is full")
        message = f"{name}: {error}"
        return StatementError(message) if (code & 0xFF) in _STATEMENT_FAULTS else JournalError(message)
