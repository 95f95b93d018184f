"""Building new segments and blobs beside the index, while it is read and changed as usual."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace as amended
from numpy.typing import NDArray

from store.index import blobs, segments, sparse
from store.index.environment import Handle, flush
from store.index.manifest import Manifest
from store.index.parts import buried, merged_once, purged, sweep
from store.index.records import IndexEntry, Scheme, Segment, SparseDescription, SparseSegment
from store.index.segments import Described, SegmentFile
from store.index.snapshot import Snapshot, deep_codes, stored_codes
from store.index.sparse import SparseFile, SparselyDescribed
from store.index.writer import Writer


class _Renewed(NamedTuple):
    duration_s: float
    waveform_digest: str
    codes_digest: str


class Rebuild:
    """The index to be, for as long as `Index.rebuild` holds its folder. References keep their numbers."""

    def __init__(self, folder: Path, handle: Handle, schemes: Mapping[str, Scheme]) -> None:
        self._folder = folder
        self._handle = handle
        self._schemes = schemes
        self._state = Manifest(layouts={method: scheme.layout for method, scheme in schemes.items()})
        self._holders: dict[int, IndexEntry] = {}  # As the index had them when `missing` was last called.
        self._renewed: dict[int, _Renewed] = {}
        self._folded: dict[int, int] = {}  # The holder of each reference that has proved to be a copy.

    def missing(self, snapshot: Snapshot) -> list[IndexEntry]:
        """Catch up with the index, and return the references that are yet to be described, oldest first."""
        holders = self._holders = {entry.number: entry for entry in snapshot.entries() if entry.holder is None}
        void = self._renewed.keys() - holders.keys()
        for copy, holder in self._folded.items():
            if copy in void or holder in void or holders[copy].reference.kind != holders[holder].reference.kind:
                void.add(copy)
        self._state = amended(self._state, parts=tuple(buried(self._folder, self._state.parts, void)))
        for number in void:
            del self._renewed[number]
            self._folded.pop(number, None)
        return [holders[number] for number in sorted(holders.keys() - self._renewed.keys())]

    @property
    def segments(self) -> tuple[Segment, ...]:
        parts = (part for part in self._state.parts if not part.sparse)
        return tuple(SegmentFile(self._folder, part).segment(list(self._schemes)) for part in parts)

    @property
    def sparse_segments(self) -> tuple[SparseSegment, ...]:
        return tuple(SparseFile(self._folder, part).segment() for part in self._state.parts if part.sparse)

    def entry(self, number: int) -> IndexEntry:
        """The entry that a described reference will have, unless it is a copy."""
        entry, new = self._holders[number], self._renewed[number]
        reference = replace(entry.reference, duration_s=new.duration_s)
        return replace(entry, reference=reference, waveform_digest=new.waveform_digest, codes_digest=new.codes_digest)

    def waveform(self, number: int) -> bytes:
        """A described reference's new waveform. It may be empty for one that was removed meanwhile."""
        return self._blob(blobs.waveform_key(self.entry(number)))

    def codes(self, number: int) -> dict[str, NDArray[np.uint64]]:
        """Its new codes by method, of which the same holds."""
        if (entry := self.entry(number)).codes_digest:
            return dict.fromkeys(self._schemes, stored_codes(self._blob(blobs.codes_key(entry))))
        return deep_codes(self.segments, number)

    def _blob(self, key: bytes) -> bytes:
        with self._handle.environment.begin() as transaction:
            return bytes(transaction.get(key, b""))

    def add(
        self,
        references: Sequence[Described],
        find_copies: Callable[[], Mapping[int, int]] = dict,
        sparse_descriptions: Mapping[int, SparseDescription] | None = None,
    ) -> None:
        """Take in a batch. `find_copies` is called once it can be read here, and gives the holders of its copies.

        A reference goes into the sparse index if it has a sparse description, under its number.
        """
        deep, thin, new_blobs = [], [], list[tuple[bytes, bytes]]()
        for each in references:
            contents = [each.fingerprints.waveform]
            if description := (sparse_descriptions or {}).get(each.number):
                thin.append(SparselyDescribed(each.number, each.duration_s, description))
                contents += (only.codes.tobytes() for only in each.fingerprints.descriptions.values())
            else:
                deep.append(each)
            codes_digest = blobs.digest(contents[-1]) if description else ""
            self._renewed[each.number] = _Renewed(each.duration_s, blobs.digest(contents[0]), codes_digest)
            new_blobs += zip(blobs.keys(self.entry(each.number)), contents, strict=True)
        blobs.stage(self._handle, new_blobs)
        parts = [segments.write_new(self._folder, self._state.layouts, deep)] if deep else []
        parts += [sparse.write_new(self._folder, thin)] if thin else []
        self._state = amended(self._state, parts=(*self._state.parts, *parts))
        copies = find_copies()
        self._folded.update(copies)
        self._state = amended(self._state, parts=purged(self._folder, self._state, copies))
        self._merge(0)

    def finish(self) -> None:
        """Merge as far as segments can be."""
        self._merge(sum(part.duration_s for part in self._state.parts))

    def _merge(self, added_s: float) -> None:
        sweep(self._folder, self._state.parts)
        while state := merged_once(self._folder, self._state, added_s):
            self._state = state
            sweep(self._folder, state.parts)

    def publish(self, writer: Writer) -> bool:
        """Swap the new segments and blobs in, unless the index has references that they lack."""
        if self.missing(writer.snapshot):
            return False
        for part in self._state.parts:
            (self._folder / part.file).rename(writer.segments_folder / part.file)
        flush(writer.segments_folder)
        entries = []
        for old in writer.snapshot.entries():
            new = self.entry(old.number) if old.holder is None else old
            holder = self._folded.get(old.number if old.holder is None else old.holder)
            entries.append(new if holder is None else new.as_copy_of(holder))
        writer.set_methods(self._schemes, self._state.parts, entries)
        return True
