"""The journal: what was on the air, what was monitored, and what has yet to be told. One SQLite file."""

from store.journal.database import JournalError
from store.journal.journal import JOURNAL_FILE, Journal

__all__ = ["JOURNAL_FILE", "Journal", "JournalError"]
