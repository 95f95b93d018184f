"""Changing the index. One transaction publishes each change, so a crash leaves it as before or as after."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import lmdb
import msgspec
import numpy as np
from msgspec.structs import replace as amended

from store.errors import AirtallyError
from store.index import manifest, segments
from store.index.environment import Handle
from store.index.manifest import Manifest, Part
from store.index.policy import next_merge
from store.index.records import Addition, IndexEntry, Scheme
from store.index.segments import Described, SegmentFile
from store.index.snapshot import Snapshot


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
        self._handle = handle
        self.segments_folder = folder / manifest.SEGMENTS_FOLDER
        self.snapshot = Snapshot(folder, handle)
        """The index as it is now."""
        self._first_generation = self.snapshot.generation

    def has_published(self) -> bool:
        """Whether this writer has changed anything. It holds also when a change was interrupted."""
        return Snapshot(self._folder, self._handle).generation != self._first_generation

    @contextmanager
    def publishing(self, state: Manifest) -> Iterator[lmdb.Transaction]:
        """The transaction that makes `state` the index."""
        with self._handle.environment.begin(write=True) as transaction:
            yield transaction
            transaction.put(manifest.MANIFEST, msgspec.json.encode(state))
            transaction.put(manifest.GENERATION, (self.snapshot.generation + 1).to_bytes(8))
        self.snapshot = Snapshot(self._folder, self._handle)

    def set_methods(self, schemes: Mapping[str, Scheme], parts: Sequence[Part] = ()) -> None:
        """Swap in these methods, with segments that describe every living reference by them."""
        layouts = {method: scheme.layout for method, scheme in schemes.items()}
        shipped = frozenset(method for method, scheme in schemes.items() if scheme.shipped)
        state = amended(self.snapshot.manifest, layouts=layouts, shipped=shipped, parts=tuple(parts))
        with self.publishing(state) as transaction:
            for method in self.snapshot.manifest.layouts:
                transaction.delete(manifest.MODEL + method.encode())
            for method, scheme in schemes.items():
                transaction.put(manifest.MODEL + method.encode(), scheme.model)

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
        No id may appear twice.
        """
        state = self.snapshot.manifest
        leaving = map(self.snapshot.find, [*remove, *(addition.reference.id for addition in add)])
        gone = [entry for entry in leaving if entry is not None]
        parts = buried(self.segments_folder, state.parts, [entry.number for entry in gone]) if gone else [*state.parts]
        first_number = max(state.next_number, least_number)
        numbered = list(enumerate(add, first_number))
        if add:
            described = [Described(n, new.reference.duration_s, new.fingerprints.descriptions) for n, new in numbered]
            parts.append(segments.write_new(self.segments_folder, state.layouts, described))
        with self.publishing(amended(state, parts=tuple(parts), next_number=first_number + len(add))) as writing:
            for entry in gone:
                writing.delete(manifest.ID + entry.reference.id.encode())
                writing.delete(manifest.ENTRY + manifest.packed(entry.number))
                writing.delete(manifest.WAVEFORM + manifest.packed(entry.number))
            for number, addition in numbered:
                file_entry(writing, IndexEntry(number, addition.reference, addition.origin))
                writing.put(manifest.WAVEFORM + manifest.packed(number), addition.fingerprints.waveform)
            for entry in update:
                file_entry(writing, entry)
        return gone

    def merge(self, added_s: float = 0.0) -> None:
        """Merge until the policy is content. The more audio the caller has added, the further that goes."""
        living = sum(part.load.living for part in self.snapshot.manifest.parts)
        added = round(living * added_s / self.snapshot.duration_s) if living else 0
        while state := merged_once(self.segments_folder, self.snapshot.manifest, added):
            with self.publishing(state):
                pass


def file_entry(transaction: lmdb.Transaction, entry: IndexEntry) -> None:
    check_id(entry.reference.id)
    transaction.put(manifest.ENTRY + manifest.packed(entry.number), msgspec.json.encode(entry))
    transaction.put(manifest.ID + entry.reference.id.encode(), manifest.listing(entry.number, entry.reference))
