"""The journal: what was on the air, what was monitored, and the events yet to be sent, in one SQLite file."""

from store.journal.database import JournalError
from store.journal.journal import JOURNAL_FILE, Journal

__all__ = ["JOURNAL_FILE", "Journal", "JournalError"]
