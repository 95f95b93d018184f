"""Changing the index. One transaction publishes each change, so a crash leaves it as before or as after."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

import lmdb
import msgspec
from msgspec.structs import replace as amended

from store.errors import AirtallyError
from store.index import blobs, listing, manifest, segments, sparse
from store.index.environment import Handle
from store.index.manifest import FORMAT_VERSION, Manifest, Part
from store.index.parts import buried, merged, merged_once, purged
from store.index.records import Addition, Description, Fingerprints, IndexEntry, Scheme, SparseDescription
from store.index.segments import Described
from store.index.snapshot import Snapshot
from store.index.sparse import SparselyDescribed
from store.index.succession import succession


def check_id(reference_id: str) -> None:
    if not 0 < len(reference_id.encode()) <= manifest.MAX_ID_BYTES:
        raise AirtallyError(f"the id {reference_id[:40]!r} must have 1 to {manifest.MAX_ID_BYTES} bytes")


class Writer:
    """The one writer, for as long as `Index.writer` holds the lock."""

    def __init__(self, folder: Path, handle: Handle) -> None:
        self._folder = folder
        self.handle = handle
        self.segments_folder = folder / manifest.SEGMENTS_FOLDER
        self.snapshot = Snapshot(folder, handle)
        """The index as it is now."""
        self._first_generation = self.snapshot.generation

    def has_published(self) -> bool:
        """Whether this writer has changed anything. It holds also when a change was interrupted."""
        return Snapshot(self._folder, self.handle).generation != self._first_generation

    @contextmanager
    def publishing(self, state: Manifest, ids: Collection[str] = ()) -> Iterator[lmdb.Transaction]:
        """The transaction that makes `state` the index. By its end, `ids` names the references that it has refiled."""
        with self.handle.environment.begin(write=True) as transaction:
            yield transaction
            if state.version > 1:  # The release that wrote format 1 may change it again, and knows no listing.
                listing.update(transaction, ids)
            else:
                listing.drop(transaction)
            transaction.put(manifest.MANIFEST, msgspec.json.encode(state))
            transaction.put(manifest.GENERATION, (self.snapshot.generation + 1).to_bytes(8))
        self.snapshot = Snapshot(self._folder, self.handle)

    def set_methods(
        self, schemes: Mapping[str, Scheme], parts: Sequence[Part] = (), entries: Sequence[IndexEntry] = ()
    ) -> None:
        """Swap in these methods, with segments that describe every stored recording by them.

        `entries` take the place of those with their numbers. Their blobs must have been staged.
        """
        layouts = {method: scheme.layout for method, scheme in schemes.items()}
        shipped = frozenset(method for method, scheme in schemes.items() if scheme.shipped)
        state = amended(
            self.snapshot.manifest, version=FORMAT_VERSION, layouts=layouts, shipped=shipped, parts=tuple(parts)
        )
        with self._refiling(state, [self.snapshot.entry(entry.number) for entry in entries], entries) as transaction:
            for method in self.snapshot.manifest.layouts:
                transaction.delete(manifest.MODEL + method.encode())
            for method, scheme in schemes.items():
                transaction.put(manifest.MODEL + method.encode(), scheme.model)

    def set_decision_model(self, model: bytes | None) -> None:
        """Store the user's decision model, or with None go back to the release's."""
        if model != self.snapshot.decision_model:
            with self.publishing(amended(self.snapshot.manifest, version=FORMAT_VERSION)) as transaction:
                file_decision_model(transaction, model)

    def change(
        self,
        *,
        add: Sequence[Addition] = (),
        update: Sequence[IndexEntry] = (),
        remove: Sequence[str] = (),
        least_number: int = 0,
    ) -> list[IndexEntry]:
        """Add references, rewrite the entries of others, and remove some by id. Returns those that went.

        An addition takes the place of any reference with its id, and gets a new number, `least_number` or above.
        An update sets an entry's reference and origin. No id may appear twice. Copies outlive their holder.
        """
        snapshot, state = self.snapshot, self.snapshot.manifest
        leaving = map(snapshot.find, [*remove, *(addition.reference.id for addition in add)])
        gone = [entry for entry in leaving if entry is not None]
        updated = [replace(snapshot.entry(new.number), reference=new.reference, origin=new.origin) for new in update]
        staying, heirs = succession(snapshot, gone, updated)
        parts = buried(self.segments_folder, state.parts, [entry.number for entry in gone])
        parts += self._inherited(heirs)
        first_number = max(state.next_number, least_number)
        new_blobs: dict[bytes, bytes | memoryview] = {
            key: snapshot.blob(former)
            for heir in staying
            if heir.number in heirs
            for key, former in zip(blobs.keys(heir), blobs.keys(snapshot.entry(heirs[heir.number])), strict=True)
        }
        described, added = [], []
        for number, new in enumerate(add, first_number):
            described.append(Described(number, new.reference.duration_s, new.fingerprints))
            digest = blobs.digest(new.fingerprints.waveform)
            added.append(IndexEntry(number, new.reference, new.origin, waveform_digest=digest))
            new_blobs[blobs.waveform_key(added[-1])] = new.fingerprints.waveform
        if add:
            parts.append(segments.write_new(self.segments_folder, state.layouts, described))
        version = FORMAT_VERSION if add else state.version
        state = amended(state, version=version, parts=tuple(parts), next_number=first_number + len(add))
        old = [*gone, *(snapshot.entry(entry.number) for entry in staying)]
        with self._refiling(state, old, [*staying, *added]) as transaction:
            _swap_blobs(transaction, gone, new_blobs)
        return gone

    def make_sparse(self, descriptions: Mapping[int, SparseDescription]) -> None:
        """Move these recordings, by number, from the deep index to the sparse one. The catalogue has one method."""
        described, entries, new_blobs = [], [], dict[bytes, bytes | memoryview]()
        for number, description in descriptions.items():
            (codes,) = (each.tobytes() for each in self.snapshot.codes(number).values())
            entries.append(entry := replace(self.snapshot.entry(number), codes_digest=blobs.digest(codes)))
            described.append(SparselyDescribed(number, entry.reference.duration_s, description))
            new_blobs[blobs.codes_key(entry)] = codes
        with self._moving(entries, sparse.write_new(self.segments_folder, described)) as transaction:
            _swap_blobs(transaction, (), new_blobs)

    def make_deep(self, descriptions: Mapping[int, dict[str, Description]]) -> None:
        """Move these recordings, by number, from the sparse index to the deep one."""
        old = [self.snapshot.entry(number) for number in descriptions]
        described = [
            Described(entry.number, entry.reference.duration_s, Fingerprints(descriptions[entry.number], b""))
            for entry in old
        ]
        part = segments.write_new(self.segments_folder, self.snapshot.manifest.layouts, described)
        with self._moving([replace(entry, codes_digest="") for entry in old], part) as transaction:
            for entry in old:
                transaction.delete(blobs.codes_key(entry))

    def _moving(self, entries: Sequence[IndexEntry], part: Part) -> AbstractContextManager[lmdb.Transaction]:
        """The transaction that gives these recordings new entries, and buries them in every segment but a new one."""
        numbers, state = [entry.number for entry in entries], self.snapshot.manifest
        parts = *buried(self.segments_folder, state.parts, numbers), part
        old = [self.snapshot.entry(number) for number in numbers]
        return self._refiling(amended(state, version=FORMAT_VERSION, parts=parts), old, entries)

    def _inherited(self, heirs: Mapping[int, int]) -> list[Part]:
        """New segments in which each heir has the postings of its former holder."""
        state, left, parts = self.snapshot.manifest, dict(heirs), []
        while left:  # A holder has an heir for each kind among its copies, and a round serves one of them.
            renumbered = {holder: heir for heir, holder in left.items()}
            sources = buried(self.segments_folder, state.parts, renumbered, invert=True)
            for is_sparse in {part.sparse for part in sources}:
                alike = [part for part in sources if part.sparse == is_sparse]
                parts.append(merged(self.segments_folder, state, alike, renumbered))
            for heir in renumbered.values():
                del left[heir]
        return parts

    def fold(self, holders: Mapping[int, int]) -> None:
        """Make each of these new references a copy of its holder. Their postings and waveforms go."""
        if not holders:
            return
        old, state = [self.snapshot.entry(number) for number in holders], self.snapshot.manifest
        state = amended(state, version=FORMAT_VERSION, parts=purged(self.segments_folder, state, holders))
        with self._refiling(state, old, [entry.as_copy_of(holders[entry.number]) for entry in old]) as transaction:
            _swap_blobs(transaction, old, {})

    @contextmanager
    def _refiling(
        self, state: Manifest, old: Sequence[IndexEntry], new: Sequence[IndexEntry]
    ) -> Iterator[lmdb.Transaction]:
        """The transaction that publishes `state`, with the new entries in the place of the old."""
        state = amended(state, copies=state.copies + _copies(new) - _copies(old))
        before, after = (
            {(e.reference.id, manifest.listing(e.number, e.reference)) for e in each} for each in (old, new)
        )
        with self.publishing(state, {id for id, _ in before ^ after}) as transaction:
            for entry in old:
                unfile_entry(transaction, entry)
            for entry in new:
                file_entry(transaction, entry, msgspec.json.encode(entry))
            for key in {manifest.page_key(entry.number) for entry in (*old, *new)}:
                transaction.put(key, self.snapshot.generation.to_bytes(8))
            yield transaction

    def sweep_blobs(self) -> None:
        """Delete the blobs that were replaced, and those that were staged in vain."""
        blobs.sweep(self.handle, Snapshot(self._folder, self.handle).entries())

    def merge(self, added_s: float = 0.0) -> None:
        """Merge until the policy asks for no more. The more audio the caller has added, the further that goes."""
        while state := merged_once(self.segments_folder, self.snapshot.manifest, added_s):
            with self.publishing(state):
                pass


def _swap_blobs(
    transaction: lmdb.Transaction, gone: Iterable[IndexEntry], new: Mapping[bytes, bytes | memoryview]
) -> None:
    for key in (key for entry in gone for key in blobs.keys(entry)):
        transaction.delete(key)
    for key, blob in new.items():
        transaction.put(key, blob)


def _copies(entries: Iterable[IndexEntry]) -> int:
    return sum(entry.holder is not None for entry in entries)


def file_entry(transaction: lmdb.Transaction, entry: IndexEntry, encoded: bytes) -> None:
    """Store an entry, which `encoded` holds as JSON, and the keys by which it is found."""
    check_id(entry.reference.id)
    transaction.put(manifest.ENTRY + manifest.packed(entry.number), encoded)
    transaction.put(manifest.ID + entry.reference.id.encode(), manifest.listing(entry.number, entry.reference))
    if entry.holder is not None:
        transaction.put(_copy_key(entry.holder, entry.number), entry.reference.id.encode())


def unfile_entry(transaction: lmdb.Transaction, entry: IndexEntry) -> None:
    """Undo `file_entry`."""
    transaction.delete(manifest.ENTRY + manifest.packed(entry.number))
    transaction.delete(manifest.ID + entry.reference.id.encode())
    if entry.holder is not None:
        transaction.delete(_copy_key(entry.holder, entry.number))


def _copy_key(holder: int, number: int) -> bytes:
    return manifest.COPY + manifest.packed(holder) + manifest.packed(number)


def file_decision_model(transaction: lmdb.Transaction, model: bytes | None) -> None:
    if model is None:
        transaction.delete(manifest.DECISION_MODEL)
    else:
        transaction.put(manifest.DECISION_MODEL, model)
