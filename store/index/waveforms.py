"""Keeping the references' waveforms, which together are too large for one transaction.

A waveform's key holds its digest, so a new one can be stored ahead of time, beside the one that it will replace. It
takes effect when an entry names it.
"""

import hashlib
from collections.abc import Iterable
from itertools import takewhile

from store.index import manifest
from store.index.environment import Handle
from store.index.records import IndexEntry

_DELETIONS_A_TRANSACTION = 1024


def digest(waveform: bytes) -> str:
    return hashlib.sha256(waveform).hexdigest()[:16]


def key(entry: IndexEntry) -> bytes:
    return manifest.WAVEFORM + manifest.packed(entry.number) + entry.waveform_digest.encode()


def stage(handle: Handle, waveforms: Iterable[tuple[IndexEntry, bytes]]) -> None:
    """Store waveforms for entries that are yet to be published."""
    with handle.environment.begin(write=True, buffers=True) as transaction:
        for entry, waveform in waveforms:
            # A key without a digest, from format 1, may hold other audio where a catalogue was restored.
            transaction.put(key(entry), waveform, overwrite=not entry.waveform_digest)


def sweep(handle: Handle, entries: Iterable[IndexEntry]) -> None:
    """Delete every waveform that none of these entries names."""
    with handle.environment.begin() as transaction:
        cursor = transaction.cursor()
        keys = cursor.iternext(values=False) if cursor.set_range(manifest.WAVEFORM) else ()
        stored = set(takewhile(lambda each: each.startswith(manifest.WAVEFORM), keys))
    unused = sorted(stored.difference(key(entry) for entry in entries if entry.holder is None))
    for first in range(0, len(unused), _DELETIONS_A_TRANSACTION):
        with handle.environment.begin(write=True) as transaction:
            for each in unused[first : first + _DELETIONS_A_TRANSACTION]:
                transaction.delete(each)
