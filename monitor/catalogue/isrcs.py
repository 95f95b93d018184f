"""Warnings about ISRCs, by which societies pay: one that is malformed, and one that is on two recordings."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from monitor.catalogue.metadata import isrc_code
from store.index import Snapshot
from store.index.records import IndexEntry

_FOLDED_CODE = re.compile(rb"\n([a-z0-9]{12})(?=\n|$)")
_MOST_SEARCHES = 16  # Reading every reference's text takes about as long as so many searches.


class IsrcCheck:
    """It searches for the first few ISRCs. Then it reads the catalogue once, and keeps up with what it is asked."""

    def __init__(self) -> None:
        self._searches = 0
        self._numbers: dict[bytes, dict[int, None]] | None = None

    def warnings(self, snapshot: Snapshot, reference_id: str) -> tuple[str, ...]:
        """Those about a reference that the snapshot has. Each goes after its id in a sentence."""
        entry = snapshot.find(reference_id)
        if entry is None or not (isrc := entry.reference.metadata.get("isrc")):
            return ()
        if not isrc_code(isrc):
            form = "two letters, three letters or digits, and seven digits"
            return (f"has a malformed ISRC, {isrc[:40]!r}: an ISRC is {form}",)
        for number in self._holding(snapshot, isrc, entry.number):
            with suppress(KeyError):  # It has been removed since.
                other = snapshot.entry(number)
                if other.reference.metadata.get("isrc") == isrc and not _is_same_recording(entry, other):
                    return (f"has the ISRC {isrc}, and so has {other.reference.id}, which is another recording",)
        return ()

    def _holding(self, snapshot: Snapshot, isrc: str, own: int) -> Iterable[int]:
        """The numbers of the references that may have an ISRC in some field."""
        self._searches += 1
        if self._searches <= _MOST_SEARCHES:
            return snapshot.search(isrc)
        if self._numbers is None:
            self._numbers = defaultdict(dict)
            for number, text in snapshot.searched_texts():
                for code in _FOLDED_CODE.findall(text):
                    self._numbers[code][number] = None
        sharing = self._numbers[isrc.lower().encode()]
        sharing[own] = None
        return sharing


def _is_same_recording(one: IndexEntry, other: IndexEntry) -> bool:
    holders = {entry.number if entry.holder is None else entry.holder for entry in (one, other)}
    return len(holders) == 1 or one.origin.audio_digest == other.origin.audio_digest
