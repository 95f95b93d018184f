"""Describing every reference anew, from the catalogue's own copies."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from monitor.audio import AudioError, stream_file
from monitor.base.processes import in_order
from monitor.catalogue.copies import Copies
from monitor.catalogue.methods import Models, load_methods, schemes_of
from monitor.recognition.fingerprint.describe import descriptions_of, frames_of
from monitor.recognition.fingerprint.method import Method
from store.errors import AirtallyError
from store.index import Index
from store.index.records import IndexEntry
from store.index.segments import Described

_BATCH_S = 20 * 3600  # Of audio, whose descriptions wait in memory.
_SECONDS_A_WORKER = 1800  # Less audio is done sooner than a worker starts.


@dataclass(frozen=True)
class _Describer:
    data_dir: Path
    models: Models

    @cached_property
    def _methods(self) -> list[Method]:
        return load_methods(self.models)

    def __call__(self, entry: IndexEntry) -> Described | None:
        path = Copies(self.data_dir).path(entry.origin.copy)
        try:
            kept = frames_of(stream_file(path), self._methods)
        except AudioError as error:
            now = Index(self.data_dir).snapshot().find(entry.reference.id)
            if now is None or now.number != entry.number:  # It was removed meanwhile.
                return None
            raise AirtallyError(
                f"nothing was reindexed, since the copy of {entry.reference.id!r} cannot be read. "
                f"Remove that reference, or add it again with --replace: {error}"
            ) from error
        return Described(entry.number, entry.reference.duration_s, descriptions_of(kept, self._methods))


def reindex(data_dir: Path, models: Models, workers: int, progress: Callable[[int, int], None]) -> None:
    """Build a new index beside the old, take in what was added meanwhile, and swap."""
    index = Index(data_dir)
    with index.rebuild(schemes_of(models)) as rebuild:
        while True:
            entries = rebuild.missing(index.snapshot())
            useful = int(sum(entry.reference.duration_s for entry in entries) // _SECONDS_A_WORKER)
            batch: list[Described] = []
            batch_s = 0.0
            with closing(in_order(_Describer(data_dir, models), entries, min(workers, useful))) as results:
                for done, described in enumerate(results, 1):
                    progress(done, len(entries))
                    if described:
                        batch.append(described)
                        batch_s += described.duration_s
                    if batch and (batch_s > _BATCH_S or done == len(entries)):
                        rebuild.add(batch)
                        batch, batch_s = [], 0.0
            rebuild.finish()
            with index.writer() as writer:
                if rebuild.publish(writer):
                    Copies(data_dir).sweep({entry.origin.copy for entry in writer.snapshot.entries()})
                    return
