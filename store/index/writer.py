"""Changing the index. One transaction publishes each change, so a crash leaves it as before or as after."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import lmdb
import msgspec
import numpy as np
from msgspec.structs import replace as amended

from store.errors import AirtallyError
from store.index import manifest, segments, waveforms
from store.index.environment import Handle
from store.index.manifest import FORMAT_VERSION, Manifest, Part
from store.index.policy import next_merge
from store.index.records import Addition, IndexEntry, Scheme
from store.index.segments import Described, SegmentFile
from store.index.snapshot import Snapshot
from store.index.succession import succession


def check_id(reference_id: str) -> None:
    if not 0 < len(reference_id.encode()) <= manifest.MAX_ID_BYTES:
        raise AirtallyError(f"the id {reference_id[:40]!r} must have 1 to {manifest.MAX_ID_BYTES} bytes")


def buried(folder: Path, parts: Sequence[Part], numbers: Collection[int]) -> list[Part]:
    """The parts, with tombstones for these references. A part with nothing left alive is dropped."""
    kept = []
    for part in parts:
        file = SegmentFile(folder, part)
        dead = np.isin(file.numbers(), [*numbers, *part.removed])
        if not dead.all():
            removed_s = float(file.durations_s()[dead].sum())
            kept.append(amended(part, removed=frozenset(file.numbers()[dead].tolist()), removed_s=removed_s))
    return kept


def purged(folder: Path, state: Manifest, numbers: Collection[int]) -> tuple[Part, ...]:
    """The parts, rewritten without these references. As tombstones, copies would crowd their holder's buckets."""
    return tuple(
        part if part.removed.isdisjoint(numbers) else segments.write_merged(folder, state.layouts, [part])
        for part in (buried(folder, state.parts, numbers) if numbers else state.parts)
    )


def merged_once(folder: Path, state: Manifest, added: int) -> Manifest | None:
    """Carry out the policy's next merge, if it has one."""
    chosen = next_merge([part.load for part in state.parts], added)
    if not chosen:
        return None
    merged = segments.write_merged(folder, state.layouts, [state.parts[position] for position in chosen])
    return amended(state, parts=(*(part for at, part in enumerate(state.parts) if at not in chosen), merged))


def sweep(folder: Path, parts: Sequence[Part]) -> None:
    """Delete every segment file but these: the merged, and what a writer that failed left behind."""
    for path in set(folder.iterdir()) - {folder / part.file for part in parts}:
        path.unlink()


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
    def publishing(self, state: Manifest) -> Iterator[lmdb.Transaction]:
        """The transaction that makes `state` the index."""
        with self.handle.environment.begin(write=True) as transaction:
            yield transaction
            transaction.put(manifest.MANIFEST, msgspec.json.encode(state))
            transaction.put(manifest.GENERATION, (self.snapshot.generation + 1).to_bytes(8))
        self.snapshot = Snapshot(self._folder, self.handle)

    def set_methods(
        self, schemes: Mapping[str, Scheme], parts: Sequence[Part] = (), entries: Sequence[IndexEntry] = ()
    ) -> None:
        """Swap in these methods, with segments that describe every stored recording by them.

        `entries` take the place of those with their numbers. Their waveforms must have been staged.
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
        parts = buried(self.segments_folder, state.parts, [entry.number for entry in gone]) if gone else [*state.parts]
        parts += self._inherited(heirs)
        first_number = max(state.next_number, least_number)
        new_waveforms = {heir: snapshot.waveform(holder) for heir, holder in heirs.items()}
        described, added = [], []
        for number, new in enumerate(add, first_number):
            new_waveforms[number] = memoryview(new.fingerprints.waveform)
            described.append(Described(number, new.reference.duration_s, new.fingerprints))
            digest = waveforms.digest(new.fingerprints.waveform)
            added.append(IndexEntry(number, new.reference, new.origin, waveform_digest=digest))
        if add:
            parts.append(segments.write_new(self.segments_folder, state.layouts, described))
        version = FORMAT_VERSION if add else state.version
        state = amended(state, version=version, parts=tuple(parts), next_number=first_number + len(add))
        old = [*gone, *(snapshot.entry(entry.number) for entry in staying)]
        with self._refiling(state, old, [*staying, *added]) as transaction:
            for entry in gone:
                transaction.delete(waveforms.key(entry))
            for entry in (*staying, *added):
                if entry.number in new_waveforms:
                    transaction.put(waveforms.key(entry), new_waveforms[entry.number])
        return gone

    def _inherited(self, heirs: Mapping[int, int]) -> list[Part]:
        """New segments in which each heir has the postings of its former holder."""
        state, left, parts = self.snapshot.manifest, dict(heirs), []
        while left:  # A holder has an heir for each kind among its copies, and a round serves one of them.
            renumbered = {holder: heir for heir, holder in left.items()}
            others = [n for segment in self.snapshot.segments for n in segment.numbers.tolist() if n not in renumbered]
            sources = buried(self.segments_folder, state.parts, others)
            parts.append(segments.write_merged(self.segments_folder, state.layouts, sources, renumbered))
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
            for entry in old:
                transaction.delete(waveforms.key(entry))

    @contextmanager
    def _refiling(
        self, state: Manifest, old: Sequence[IndexEntry], new: Sequence[IndexEntry]
    ) -> Iterator[lmdb.Transaction]:
        """The transaction that publishes `state`, with the new entries in the place of the old."""
        with self.publishing(amended(state, copies=state.copies + _copies(new) - _copies(old))) as transaction:
            for entry in old:
                unfile_entry(transaction, entry)
            for entry in new:
                file_entry(transaction, entry, msgspec.json.encode(entry))
            yield transaction

    def sweep_waveforms(self) -> None:
        """Delete the waveforms that were replaced, and those that were staged in vain."""
        waveforms.sweep(self.handle, Snapshot(self._folder, self.handle).entries())

    def merge(self, added_s: float = 0.0) -> None:
        """Merge until the policy asks for no more. The more audio the caller has added, the further that goes."""
        living = sum(part.load.living for part in self.snapshot.manifest.parts)
        added = round(living * added_s / self.snapshot.duration_s) if living else 0
        while state := merged_once(self.segments_folder, self.snapshot.manifest, added):
            with self.publishing(state):
                pass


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
