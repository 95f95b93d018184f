"""Warnings about ISRCs, by which societies pay: one that is malformed, and one that is on two recordings."""

from collections import defaultdict
from collections.abc import Iterable

from monitor.catalogue.metadata import isrc_code
from store.index import Snapshot
from store.index.records import IndexEntry


def isrc_warnings(snapshot: Snapshot, ids: Iterable[str]) -> dict[str, str]:
    """The warnings about those of some references that need one, by id. Each goes after its id in a sentence."""
    entries = [entry for entry in map(snapshot.find, ids) if entry and _isrc(entry)]
    sharing = defaultdict(list)
    for other in map(snapshot.entry, snapshot.with_codes(filter(isrc_code, map(_isrc, entries)))):
        sharing[_isrc(other)].append(other)
    warnings = {entry.reference.id: _warning(entry, sharing[_isrc(entry)]) for entry in entries}
    return {id: warning for id, warning in warnings.items() if warning}


def _isrc(entry: IndexEntry) -> str:
    return entry.reference.metadata.get("isrc", "")


def _warning(entry: IndexEntry, sharing: Iterable[IndexEntry]) -> str | None:
    if not isrc_code(isrc := _isrc(entry)):
        form = "two letters, three letters or digits, and seven digits"
        return f"has a malformed ISRC, {isrc[:40]!r}: an ISRC is {form}"
    for other in sharing:
        if not _is_same_recording(entry, other):
            return f"has the ISRC {isrc}, and so has {other.reference.id}, which is another recording"
    return None


def _is_same_recording(one: IndexEntry, other: IndexEntry) -> bool:
    holders = {entry.number if entry.holder is None else entry.holder for entry in (one, other)}
    return len(holders) == 1 or one.origin.audio_digest == other.origin.audio_digest
