"""The first and last days on which a spot may air."""

from datetime import date, datetime

from store.index.records import Reference
from store.journal.streams import Zone

VALID_DAY_FIELDS = ("valid_from", "valid_to")
"""The fields of the metadata that hold them, as ISO dates. Both days are included, and either may be missing."""


def is_outside_dates(reference: Reference, start: float, zone: Zone) -> bool:
    """Whether an airing starts on a calendar day, in the stream's zone, on which its spot is not valid."""
    first, last = (_day(reference.metadata.get(name, "")) for name in VALID_DAY_FIELDS)
    day = datetime.fromtimestamp(start, zone).date()
    return reference.kind == "spot" and not (first or day) <= day <= (last or day)


def _day(text: str) -> date | None:
    """A user's own column may have had this name, and any text, before the catalogue checked it."""
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None
