"""Reading the index as it was at one moment."""

import re
import threading
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from store.index import blobs, listing, manifest
from store.index.environment import Handle, in_place
from store.index.records import IndexEntry, Kind, Reference, Scheme, Segment, SparseSegment
from store.index.segments import SegmentFile
from store.index.sparse import SparseFile


class _Id(msgspec.Struct, gc=False):
    id: str


class _File(msgspec.Struct, gc=False):
    file: str


class _Names(msgspec.Struct, gc=False):
    reference: _Id
    origin: _File


_decode_entry = msgspec.json.Decoder(IndexEntry).decode
_decode_names = msgspec.json.Decoder(_Names).decode


class Snapshot:
    """One read transaction, which lasts as long as this object or any view that it gave. Any thread may use it."""

    def __init__(self, folder: Path, handle: Handle | None) -> None:
        self._handle = handle
        self._transaction = None if handle is None else handle.environment.begin(buffers=True)
        self._reading = threading.Lock()
        self.generation = int.from_bytes(self._get(manifest.GENERATION) or b"")
        self.manifest = manifest.decode_manifest(self._get(manifest.MANIFEST))
        folder, parts = folder / manifest.SEGMENTS_FOLDER, self.manifest.parts
        self._deep_files = [SegmentFile(folder, part) for part in parts if not part.sparse]
        self._sparse_files = [SparseFile(folder, part) for part in parts if part.sparse]

    def _get(self, key: bytes) -> memoryview | None:
        with self._reading:
            return None if self._transaction is None else self._transaction.get(key)

    def _require(self, key: bytes) -> memoryview:
        value = self._get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __len__(self) -> int:
        return sum(part.references - len(part.removed) for part in self.manifest.parts) + self.manifest.copies

    def __bool__(self) -> bool:
        return True

    @property
    def duration_s(self) -> float:
        """The length of all stored recordings. Copies add nothing to it."""
        return sum(part.duration_s - part.removed_s for part in self.manifest.parts)

    @property
    def deep_s(self) -> float:
        """The length of the recordings in the deep index."""
        return sum(part.duration_s - part.removed_s for part in self.manifest.parts if not part.sparse)

    @property
    def has_sparse_index(self) -> bool:
        return bool(self._sparse_files)

    @property
    def searched_below(self) -> int:
        """A search of this snapshot looks for every reference with a number below this."""
        return 0 if self.manifest.partial else self.next_number

    @property
    def next_number(self) -> int:
        """Above every number that was given so far."""
        return self.manifest.next_number

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        """Those of the deep index."""
        return tuple(file.segment(list(self.manifest.layouts)) for file in self._deep_files)

    @cached_property
    def sparse_segments(self) -> tuple[SparseSegment, ...]:
        return tuple(file.segment() for file in self._sparse_files)

    def recordings(self, *, sparse: bool) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
        """The numbers and the durations of the recordings in the sparse index, or in the deep one."""
        files = [(f, f.part.alive(f.numbers())) for f in (self._sparse_files if sparse else self._deep_files)]
        numbers = np.concatenate([np.empty(0, np.uint32), *(file.numbers()[alive] for file, alive in files)])
        return numbers, np.concatenate([np.empty(0), *(file.durations_s()[alive] for file, alive in files)])

    @cached_property
    def models(self) -> dict[str, bytes]:
        """By method. Empty where no catalogue was made yet."""
        return {method: bytes(self._require(manifest.MODEL + method.encode())) for method in self.manifest.layouts}

    @cached_property
    def decision_model(self) -> bytes | None:
        """The user's own, or None where the release's applies."""
        value = self._get(manifest.DECISION_MODEL)
        return None if value is None else bytes(value)

    @property
    def schemes(self) -> dict[str, Scheme]:
        layouts, shipped = self.manifest.layouts, self.manifest.shipped
        return {method: Scheme(model, layouts[method], method in shipped) for method, model in self.models.items()}

    def entry(self, number: int) -> IndexEntry:
        """Raises `KeyError` for a reference that was removed, as do the other methods that take a number."""
        return _decode_entry(self._require(manifest.ENTRY + manifest.packed(int(number))))

    def reference(self, number: int) -> Reference:
        return self.entry(number).reference

    def holder(self, number: int) -> IndexEntry:
        """The entry under which a reference's recording is stored: its own, unless it is a copy."""
        entry = self.entry(number)
        return entry if entry.holder is None else self.entry(entry.holder)

    def blob(self, key: bytes) -> memoryview:
        return in_place(self._require(key), self).data

    def waveform(self, number: int) -> memoryview:
        return self.blob(blobs.waveform_key(self.holder(number)))

    def codes(self, number: int) -> dict[str, NDArray[np.uint64]]:
        """By method. Those of a recording in the sparse index may have to be read from the disk."""
        entry = self.holder(number)
        if entry.codes_digest:
            return dict.fromkeys(self.manifest.layouts, stored_codes(self.blob(blobs.codes_key(entry))))
        return deep_codes(self.segments, entry.number)

    def copies(self, holder: int) -> dict[int, str]:
        """The ids of the other references that name this one's recording, by number and oldest first."""
        rows = self._under(manifest.COPY + manifest.packed(int(holder)))
        return {int.from_bytes(key[-manifest.NUMBER_BYTES :]): str(value, "utf-8") for key, value in rows}

    def _under(self, prefix: bytes) -> Iterator[tuple[memoryview, memoryview]]:
        """The keys that start with a prefix, in order, each with its value. Nothing else can be read meanwhile."""
        if self._transaction is None:
            return
        with self._reading:
            cursor = self._transaction.cursor()
            rows = cursor.iternext() if cursor.set_range(prefix) else ()
            yield from takewhile(lambda row: row[0][: len(prefix)] == prefix, rows)

    def encoded_entries(self, start: int, stop: int) -> list[tuple[int, memoryview]]:
        """The entries with numbers in a range, as they are stored. They are valid while this snapshot is referenced."""
        prefix = manifest.ENTRY
        if self._transaction is None:
            return []
        with self._reading:
            rows = self._transaction.cursor().getmulti([prefix + manifest.packed(n) for n in range(start, stop)])
        return [(int.from_bytes(key[len(prefix) :]), value) for key, value in rows]

    def page_stamp(self, number: int) -> bytes:
        """It changes whenever an entry of the page with this number does."""
        return bytes(self._get(manifest.page_key(number)) or b"")

    def find(self, reference_id: str) -> IndexEntry | None:
        name = reference_id.encode(errors="surrogateescape")
        value = self._get(manifest.ID + name) if len(name) <= manifest.MAX_ID_BYTES else None
        return None if value is None else self.entry(int.from_bytes(value[: manifest.NUMBER_BYTES]))

    def search(
        self,
        text: str = "",
        kind: Kind | None = None,
        *,
        ids: Iterable[str] | None = None,
        values: Collection[bytes] = (),
    ) -> list[int]:
        """The numbers of the references whose id or metadata hold every word of the text, in the order of their ids.

        Given `ids`, it looks only among those. Given folded `values`, only among those with one of them in some field.
        """
        words, found = manifest.folded(text).split(), [np.empty(0, np.uint32)]
        spellings = b"|".join(rb"\s+".join(map(re.escape, value.split())) for value in values)
        in_a_field = re.compile(rb"\n\s*(?:%s)\s*(?:\n|$)" % spellings).search
        longest_words = [max(value.split(), key=len, default=b"\0") for value in values]  # A blank value finds nothing.
        for block in self._blocks(ids):
            kept = np.ones(len(block.numbers), np.bool_) if kind is None else block.kinds == ord(kind[0])
            for word in words:
                if kept.any():
                    kept &= block.holding(word)
            if values:
                kept &= np.any([block.holding(word) for word in longest_words], axis=0)
                kept[kept] = [bool(in_a_field(each)) for each in block.texts(np.flatnonzero(kept).tolist())]
            found.append(block.numbers[kept])
        numbers: list[int] = np.concatenate(found).tolist()
        return numbers

    def _blocks(self, ids: Iterable[str] | None = None) -> list[listing.TextBlock]:
        """The listing of all references, or of those with these ids. It is valid while this snapshot is referenced."""
        if ids is not None:
            rows = [value for id in sorted(ids) if (value := self._get(manifest.ID + id.encode()))]
        elif self._get(listing.LAST_BLOCK) is None:
            rows = [value for _, value in self._under(manifest.ID)]
        else:
            return [listing.TextBlock.of(value) for _, value in self._under(manifest.LISTING)]
        return [listing.TextBlock.of(listing.encode(rows))]

    def with_codes(self, codes: Iterable[str]) -> list[int]:
        """The numbers of the references that have one of some codes, such as ISRCs, in a field, and of a few others.

        Case, accents and punctuation do not count. It takes about as long for any number of codes.
        """
        lines = b"".join(manifest.folded(code).replace(b"\n", b"") + b"\n" for code in codes)
        marks = np.unique(listing.line_marks(lines))
        blocks = self._blocks() if len(marks) else ()
        return [number for block in blocks for number in block.numbers[block.marked(marks)].tolist()]

    def names(self) -> Iterator[tuple[int, str, str]]:
        """Each reference's number, its id and the file that it came from. It is quicker than reading the entries."""
        for start in range(0, self.next_number, manifest.PAGE_NUMBERS):
            for number, value in self.encoded_entries(start, start + manifest.PAGE_NUMBERS):
                named = _decode_names(value)
                yield number, named.reference.id, named.origin.file

    def entries(self) -> Iterator[IndexEntry]:
        """All living references, in the order of their ids."""
        return map(self.entry, self.search())


def stored_codes(blob: bytes | memoryview) -> NDArray[np.uint64]:
    """The codes of a recording in the sparse index. A catalogue that has any has one method, with two columns."""
    return np.frombuffer(blob, np.uint64).reshape(-1, 2)


def deep_codes(segments: Iterable[Segment], number: int) -> dict[str, NDArray[np.uint64]]:
    """A recording's codes by method, in place in its deep segment."""
    for segment in segments:
        for position in np.flatnonzero(segment.numbers == number).tolist():
            if segment.alive[position]:
                return {
                    method: each.codes[each.reference_starts[position] : each.reference_starts[position + 1]]
                    for method, each in segment.postings.items()
                }
    raise KeyError(number)
