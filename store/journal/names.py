"""What the journal knows of changes to the catalogue: which recording an id names, and how its names were edited."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from store.index.records import Kind, Reference
from store.journal.database import Database


@dataclass(frozen=True, slots=True)
class Renaming:
    """One edit of a reference's kind or metadata."""

    kind: Kind | None
    """None where nobody said which kind it is."""
    metadata: dict[str, str]
    """All that the reference has after the edit."""
    earlier: dict[str, str | None]
    """The fields that the edit gave or removed, each with the value that it had before."""
    since: datetime | None
    """From when those fields hold, if the user said so. Without an offset it is in each stream's zone."""


class Names:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_renaming(self, id: str, renaming: Renaming) -> None:
        sql = "INSERT INTO renamings (id, renaming) VALUES (?, ?)"
        self._database.execute(sql, id, msgspec.json.encode(renaming).decode())

    def renamings(self, id: str) -> list[Renaming]:
        """The edits of the recording that an id names now, newest first."""
        rows = self._database.rows("SELECT renaming FROM renamings WHERE id = ? ORDER BY number DESC", id)
        return [msgspec.json.decode(text, type=Renaming) for (text,) in rows]

    def knows(self, id: str) -> bool:
        """Whether anything has ever played, or been edited, under this id."""
        sql = "SELECT 1 FROM editions WHERE id = ?1 UNION ALL SELECT 1 FROM renamings WHERE id = ?1"
        return bool(self._database.value(sql, id))

    def editions(self, id: str) -> dict[int, tuple[Kind, dict[str, str]]]:
        """The kind and the metadata of each edition of the recording that an id names now, by number."""
        rows = self._database.rows("SELECT number, kind, metadata FROM editions WHERE id = ? AND recording = ''", id)
        return {number: (kind, msgspec.json.decode(metadata)) for number, kind, metadata in rows}

    def vacate(self, id: str, audio_digest: str) -> None:
        """Note that this recording leaves the catalogue, so that it can be told from the next one under its id."""
        self._database.execute("REPLACE INTO vacated_ids VALUES (?, ?)", id, audio_digest)

    def is_vacant(self, id: str) -> bool:
        """Whether the recording with this id has left the catalogue, and no other has taken its place."""
        return self.vacated_by(id) is not None

    def vacated_by(self, id: str) -> str | None:
        """The digest of the audio that has left this id vacant."""
        digest: str | None = self._database.value("SELECT audio_digest FROM vacated_ids WHERE id = ?", id)
        return digest

    def occupy(self, reference: Reference, audio_digest: str) -> None:
        """Note that a recording takes an id. Its own earlier plays come back to it, and those of others do not."""
        database, id = self._database, reference.id
        retire = "UPDATE editions SET recording = ? WHERE id = ? AND recording = ''"
        with database.transaction():
            previous = self.vacated_by(id)
            if previous is None:  # The catalogue was lost or is older than this table, so only the length can tell.
                database.execute(f"{retire} AND duration_s != ?", "unknown", id, reference.duration_s)
            elif previous != audio_digest:
                database.execute(retire, previous, id)
            if previous != audio_digest:
                database.execute("DELETE FROM renamings WHERE id = ?", id)
            database.execute("UPDATE editions SET recording = '' WHERE id = ? AND recording = ?", id, audio_digest)
            database.execute("DELETE FROM vacated_ids WHERE id = ?", id)
