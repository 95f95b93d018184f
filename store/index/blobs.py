"""Keeping the references' blobs: every recording's waveform, and the codes of those that are in the sparse index.

Together they are too large for one transaction. A blob's key holds its digest, so a new one can be stored ahead of
time, beside the one that it will replace. It takes effect when an entry names it.
"""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import methodcaller

from store.index import manifest
from store.index.environment import Handle
from store.index.records import IndexEntry

_DELETIONS_A_TRANSACTION = 1024


def digest(blob: bytes) -> str:
    return hashlib.sha256(blob).hexdigest()[:16]


def waveform_key(entry: IndexEntry) -> bytes:
    return manifest.WAVEFORM + manifest.packed(entry.number) + entry.waveform_digest.encode()


def codes_key(entry: IndexEntry) -> bytes:
    return manifest.CODES + manifest.packed(entry.number) + entry.codes_digest.encode()


def keys(entry: IndexEntry) -> list[bytes]:
    """Those of all the blobs that an entry has."""
    if entry.holder is not None:
        return []
    return [waveform_key(entry), codes_key(entry)] if entry.codes_digest else [waveform_key(entry)]


def stage(handle: Handle, blobs: Iterable[tuple[bytes, bytes]]) -> None:
    """Store blobs under their keys, for entries that are yet to be published."""
    without_digest = len(manifest.WAVEFORM) + manifest.NUMBER_BYTES
    with handle.environment.begin(write=True, buffers=True) as transaction:
        for key, blob in blobs:
            # A key without a digest, from format 1, may hold other audio where a catalogue was restored.
            transaction.put(key, blob, overwrite=len(key) == without_digest)


def sweep(handle: Handle, entries: Iterable[IndexEntry]) -> None:
    """Delete every blob that none of these entries names."""
    unused: set[bytes] = set()
    with handle.environment.begin() as transaction:
        cursor = transaction.cursor()
        for prefix in manifest.WAVEFORM, manifest.CODES:
            stored = cursor.iternext(values=False) if cursor.set_range(prefix) else ()
            unused.update(takewhile(methodcaller("startswith", prefix), stored))
    unused.difference_update(key for entry in entries for key in keys(entry))
    delete(handle, sorted(unused))


def delete(handle: Handle, unused: Sequence[bytes]) -> None:
    for first in range(0, len(unused), _DELETIONS_A_TRANSACTION):
        with handle.environment.begin(write=True) as transaction:
            for key in unused[first : first + _DELETIONS_A_TRANSACTION]:
                transaction.delete(key)
