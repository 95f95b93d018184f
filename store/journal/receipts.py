"""How far each sender's numbered batches have been entered, so that none is entered twice."""

from store.journal.database import Database


class Receipts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last(self, sender: str) -> int:
        """The number of the last batch that was entered from this sender, or 0 for a new one."""
        return self._database.value("SELECT number FROM receipts WHERE sender = ?", sender) or 0

    def save(self, sender: str, number: int) -> None:
        self._database.execute("REPLACE INTO receipts VALUES (?, ?)", sender, number)
