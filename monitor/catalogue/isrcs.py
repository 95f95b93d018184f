"""Warnings about ISRCs, by which societies pay: one that is malformed, and one that is on two recordings."""

import re
from collections import defaultdict
from contextlib import suppress

from monitor.catalogue.metadata import isrc_code
from store.index import Snapshot
from store.index.records import IndexEntry

_FOLDED_CODE = re.compile(rb"\n([a-z0-9]{12})(?=\n|$)")


class IsrcCheck:
    """It reads the catalogue once, at the first ISRC that it meets, and then keeps up with what it is asked."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, dict[int, None]] | None = None

    def warnings(self, snapshot: Snapshot, reference_id: str) -> tuple[str, ...]:
        """Those about a reference that the snapshot has. Each goes after its id in a sentence."""
        entry = snapshot.find(reference_id)
        if entry is None or not (isrc := entry.reference.metadata.get("isrc")):
            return ()
        if not isrc_code(isrc):
            form = "two letters, three letters or digits, and seven digits"
            return (f"has a malformed ISRC, {isrc[:40]!r}: an ISRC is {form}",)
        sharing = self._register(snapshot)[isrc.lower().encode()]
        sharing[entry.number] = None
        for number in sharing:
            with suppress(KeyError):  # It has been removed since.
                other = snapshot.entry(number)
                if other.reference.metadata.get("isrc") == isrc and not _is_same_recording(entry, other):
                    return (f"has the ISRC {isrc}, and so has {other.reference.id}, which is another recording",)
        return ()

    def _register(self, snapshot: Snapshot) -> dict[bytes, dict[int, None]]:
        """For each value that could be an ISRC, the numbers of the references that have it in some field."""
        if self._numbers is None:
            self._numbers = defaultdict(dict)
            for number, text in snapshot.searched_texts():
                for code in _FOLDED_CODE.findall(text):
                    self._numbers[code][number] = None
        return self._numbers


def _is_same_recording(one: IndexEntry, other: IndexEntry) -> bool:
    holders = {entry.number if entry.holder is None else entry.holder for entry in (one, other)}
    return len(holders) == 1 or one.origin.audio_digest == other.origin.audio_digest
