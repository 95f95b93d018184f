"""What a look-back seeks in the air's words: the references that are new to that air."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from monitor.audio import read_file
from monitor.catalogue.copies import Copies
from monitor.pipeline.look_back import Job, NewReferences
from monitor.repeats.model import word_model
from monitor.repeats.recordings import query_seconds, sought
from store.errors import AirtallyError
from store.index import Index
from store.index.records import IndexEntry

_LONGEST_QUERY_S = 24 * 3600  # 300 spots, or a dozen songs. It takes 100 MB.


def new_references(data_dir: Path, job: Job) -> NewReferences | None:
    """None if all of the job's air is to be decoded: it must be, or too much is new, or a copy cannot be read."""
    if job.thorough:
        return None
    return _from(data_dir, Index(data_dir).generation(), min(part.first_new for part in job.parts))


@lru_cache(maxsize=2)
def _from(data_dir: Path, _generation: int, first_new: int) -> NewReferences | None:
    snapshot, copies = Index(data_dir).snapshot(), Copies(data_dir)
    entries, length_s = list[IndexEntry](), 0.0
    for number in range(first_new, snapshot.next_number):
        with suppress(KeyError):  # It was removed.
            entries.append(entry := snapshot.entry(number))
            length_s += query_seconds(entry.reference.kind, entry.reference.duration_s)
        if length_s > _LONGEST_QUERY_S:
            return None
    recordings = ((entry.reference.kind, read_file(copies.path(entry.origin.copy))) for entry in entries)
    try:
        return NewReferences(sought(word_model(snapshot.models), recordings), snapshot.next_number)
    except (AirtallyError, OSError):
        return None
