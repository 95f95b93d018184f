"""The references that have joined the deep index by airing, while their look-back is still to be done."""

from collections.abc import Iterable

from store.journal.database import Database


class Promotions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, ids: Iterable[str]) -> None:
        with self._database.transaction():
            for id in ids:
                self._database.execute("INSERT OR IGNORE INTO promotions VALUES (?)", id)

    def waiting(self) -> list[str]:
        """Their ids, the earliest first."""
        return [id for (id,) in self._database.rows("SELECT reference FROM promotions ORDER BY rowid")]

    def remove(self, ids: Iterable[str]) -> None:
        with self._database.transaction():
            for id in ids:
                self._database.execute("DELETE FROM promotions WHERE reference = ?", id)
