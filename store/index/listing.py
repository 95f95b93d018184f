"""The text of all references in the order of their ids, in blocks that a search compares with numpy.

The values under the ids are the truth, and a block is made anew from them whenever one of its own changes. Its key
holds the highest id that it may have.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import lmdb
import numpy as np
from numpy.typing import NDArray

from store.index import manifest

LAST_BLOCK = manifest.LISTING + b"\xff"
"""Its key is above every id, since UTF-8 has no such byte. An index that lacks it has no blocks."""

_ROWS_A_BLOCK = 2048  # About 150 kB, which the processor's cache holds. A block is split when it has twice as many.
_TEXT_START = manifest.NUMBER_BYTES + 1
_WHOLE_COMPARISONS = 3  # After so many of a word's bytes, few places are left to compare.
_UNSPELLED = bytes(byte for byte in range(256) if not bytes([byte]).isalnum() and byte != ord("\n"))
_MARK_BYTES = 8

Row = bytes | memoryview
"""The value under a reference's id, as `manifest.listing` makes it."""


def encode(rows: Sequence[Row]) -> bytes:
    """A block: the number of rows, their numbers, the ends of their texts, their kinds' initials, and the texts."""
    heads = np.frombuffer(b"".join(row[:_TEXT_START] for row in rows), [("number", ">u4"), ("kind", "u1")])
    ends = np.cumsum([len(row) - _TEXT_START + 1 for row in rows])
    table = np.concatenate([[len(rows)], heads["number"], ends]).astype("<u4")
    return b"\n".join([table.tobytes() + heads["kind"].tobytes(), *(row[_TEXT_START:] for row in rows), b""])


@dataclass(frozen=True, slots=True)
class TextBlock:
    numbers: NDArray[np.uint32]
    ends: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    text: NDArray[np.uint8]
    """Each row's text, with a line break after it."""

    @classmethod
    def of(cls, value: Row) -> Self:
        count = int.from_bytes(value[:4], "little")
        table, rest = np.frombuffer(value, "<u4", 2 * count, 4), np.frombuffer(value, np.uint8, offset=4 + 8 * count)
        return cls(table[:count], table[count:], rest[:count], rest[count + 1 :])

    def holding(self, word: bytes) -> NDArray[np.bool_]:
        """Which rows hold a word that has no white space."""
        length = max(len(self.text) - len(word) + 1, 0)
        starting = self.text[:length] == word[0]
        for place, byte in enumerate(word[1:_WHOLE_COMPARISONS], 1):
            starting &= self.text[place : place + length] == byte
        places = np.flatnonzero(starting)
        for place, byte in enumerate(word[_WHOLE_COMPARISONS:], _WHOLE_COMPARISONS):
            if len(places):
                places = places[self.text[places + place] == byte]
        found = np.zeros(len(self.numbers), np.bool_)
        if len(places) > 2 * len(found) and len(word) <= _WHOLE_COMPARISONS:  # As a single letter does, in every row.
            starts = np.concatenate([[0], self.ends[:-1]])
            return np.logical_or.reduceat(np.concatenate([starting, np.zeros(len(word), np.bool_)]), starts)
        found[np.searchsorted(self.ends, places, "right")] = True
        return found

    def marked(self, marks: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Which rows have a line with one of these marks, which are sorted."""
        found, own = np.zeros(len(self.numbers), np.bool_), line_marks(self.text.tobytes())
        if len(lines := np.flatnonzero(marks.take(marks.searchsorted(own), mode="clip") == own)):
            found[np.searchsorted(self.ends, np.flatnonzero(self.text == ord("\n"))[lines], "right")] = True
        return found

    def texts(self, rows: Iterable[int]) -> Iterator[bytes]:
        text, ends = self.text.tobytes(), [0, *self.ends.tolist()]
        return (text[ends[row] : ends[row + 1] - 1] for row in rows)


def line_marks(text: bytes) -> NDArray[np.uint64]:
    """A hash of each line that ends in the text: of its last eight ASCII letters and digits, and of how many it has."""
    spelled = bytes(_MARK_BYTES) + text.translate(None, _UNSPELLED).lower()
    ends = np.flatnonzero(np.frombuffer(spelled, np.uint8, offset=_MARK_BYTES) == ord("\n"))
    lengths = (np.diff(ends, prepend=-1) - 1).astype(np.uint64)
    marks: NDArray[np.uint64] = np.ndarray(len(spelled) - _MARK_BYTES, "<u8", spelled, strides=(1,))[ends]
    marks >>= 8 * (_MARK_BYTES - np.minimum(lengths, _MARK_BYTES))  # This drops what belongs to the lines before.
    marks ^= lengths << 56
    return marks


def update(transaction: lmdb.Transaction, ids: Collection[str]) -> None:
    """Make anew the blocks of these ids, whose values have changed. An index that has no blocks gets them all."""
    cursor, stale = transaction.cursor(), {LAST_BLOCK}
    if cursor.set_key(LAST_BLOCK):
        stale = {bytes(cursor.key()) for id in ids if cursor.set_range(manifest.LISTING + id.encode())}
    for key in stale:
        rows = _rows_of(transaction, key)
        held = list(islice(rows, 2 * _ROWS_A_BLOCK))
        while len(held) == 2 * _ROWS_A_BLOCK:
            full, held = held[:_ROWS_A_BLOCK], [*held[_ROWS_A_BLOCK:], *islice(rows, _ROWS_A_BLOCK)]
            transaction.put(manifest.LISTING + full[-1][0], encode([row for _, row in full]))
        if held or key == LAST_BLOCK:
            transaction.put(key, encode([row for _, row in held]))
        else:
            transaction.delete(key)


def _rows_of(transaction: lmdb.Transaction, key: bytes) -> Iterator[tuple[bytes, Row]]:
    """The ids that belong in the block with this key, in order, each with its value."""
    cursor, lowest, highest = transaction.cursor(), b"", key.removeprefix(manifest.LISTING)
    if cursor.set_key(key) and cursor.prev() and (before := bytes(cursor.key())).startswith(manifest.LISTING):
        lowest = before.removeprefix(manifest.LISTING) + b"\0"
    for id_key, row in cursor.iternext() if cursor.set_range(manifest.ID + lowest) else ():
        if bytes(id_key) > manifest.ID + highest:
            break
        yield bytes(id_key).removeprefix(manifest.ID), row


def drop(transaction: lmdb.Transaction) -> None:
    """Delete all blocks. Only a replica has any to delete, when its catalogue was restored to format 1."""
    cursor = transaction.cursor()
    while cursor.set_range(manifest.LISTING) and bytes(cursor.key()).startswith(manifest.LISTING):
        cursor.delete()
