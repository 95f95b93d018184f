"""Describing every reference anew, from the catalogue's own copies."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from monitor.audio import AudioError, stream_file
from monitor.base.processes import in_order
from monitor.catalogue.copies import Copies
from monitor.catalogue.folding import CopyFinder
from monitor.catalogue.line_up import Trimmer
from monitor.catalogue.methods import Models, load_methods, schemes_of
from monitor.catalogue.overlaps import OverlapQuery, Overlaps
from monitor.catalogue.rotation import rotate
from monitor.recognition.fingerprint.describe import describe_with_frames
from monitor.recognition.fingerprint.method import Method
from monitor.recognition.fingerprint.sparse_words import SHORTEST_S, can_be_sparse, sparse_description
from store.errors import AirtallyError
from store.index import Index
from store.index.rebuild import Rebuild
from store.index.records import IndexEntry, SparseDescription
from store.index.segments import Described

_BATCH_S = 5 * 3600  # The fingerprints of this much audio wait in memory.
_SECONDS_A_WORKER = 1800  # Less audio than this is described sooner than a worker starts.
_NOTED_CHANGE_S = 0.1


@dataclass(frozen=True, slots=True)
class _Renewed:
    described: Described
    query: OverlapQuery
    notes: tuple[str, ...]
    sparse: SparseDescription | None
    """For a reference that stays in the sparse index."""


@dataclass(frozen=True)
class _Describer:
    data_dir: Path
    models: Models

    @cached_property
    def _methods(self) -> list[Method]:
        return load_methods(self.models)

    def __call__(self, entry: IndexEntry) -> _Renewed | None:
        path, trimmer = Copies(self.data_dir).path(entry.origin.copy), Trimmer()
        try:
            fingerprints, frames = describe_with_frames(trimmer.of(stream_file(path)), self._methods)
        except AudioError as error:
            now = Index(self.data_dir).snapshot().find(entry.reference.id)
            if now is None or now.number != entry.number:  # It was removed meanwhile.
                return None
            raise AirtallyError(
                f"nothing was reindexed, since the copy of {entry.reference.id!r} cannot be read. "
                f"Remove that reference, or add it again with --replace: {error}"
            ) from error
        notes = trimmer.notes() if entry.reference.duration_s - trimmer.duration_s > _NOTED_CHANGE_S else ()
        described = Described(entry.number, trimmer.duration_s, fingerprints)
        query, sparse = OverlapQuery.of(self._methods, frames), None
        if entry.codes_digest and can_be_sparse(self.models) and trimmer.duration_s >= SHORTEST_S:
            sparse = sparse_description(fingerprints.descriptions[query.method].codes)
        return _Renewed(described, query, notes, sparse)


def reindex(data_dir: Path, models: Models, workers: int, progress: Callable[[int, int], None]) -> dict[str, list[str]]:
    """Build a new index beside the old, take in what was added meanwhile, and swap. Returns notes, by id."""
    index, copies = Index(data_dir), Copies(data_dir)
    notes: dict[str, list[str]] = {}
    with index.rebuild(schemes_of(models)) as rebuild:
        while True:
            entries = rebuild.missing(index.snapshot())
            useful = int(sum(entry.reference.duration_s for entry in entries) // _SECONDS_A_WORKER)
            batch: list[_Renewed] = []
            batch_s = 0.0
            with closing(in_order(_Describer(data_dir, models), entries, min(workers, useful))) as results:
                for done, renewed in enumerate(results, 1):
                    progress(done, len(entries))
                    if renewed:
                        batch.append(renewed)
                        batch_s += renewed.described.duration_s
                    if batch and (batch_s > _BATCH_S or done == len(entries)):
                        find_copies = partial(_find_copies, rebuild, copies, batch, notes)
                        sparse = {each.described.number: each.sparse for each in batch if each.sparse}
                        rebuild.add([each.described for each in batch], find_copies, sparse)
                        batch, batch_s = [], 0.0
            rebuild.finish()
            with index.writer() as writer:
                if rebuild.publish(writer):
                    rotate(writer, data_dir)
                    copies.sweep({entry.origin.copy for entry in writer.snapshot.entries()})
                    return {reference_id: lines for reference_id, lines in notes.items() if lines}


def _find_copies(
    rebuild: Rebuild, copies: Copies, batch: Sequence[_Renewed], notes: dict[str, list[str]]
) -> dict[int, int]:
    """The holder of each copy in a batch. The batch's notes are entered in `notes`."""
    overlaps, finder = Overlaps(rebuild), CopyFinder(rebuild, copies)
    for renewed in batch:
        entry = rebuild.entry(renewed.described.number)
        holder = finder.identical(entry) or finder.among(entry, overlaps.look_up(entry.number, renewed.query).likeliest)
        notes[entry.reference.id] = [*renewed.notes, *([f"duplicates {holder.reference.id}"] if holder else [])]
    return finder.holders
