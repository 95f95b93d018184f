"""What a look-back seeks in the air's words: the references that are new to that air."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import structlog

from monitor.audio import read_file
from monitor.base.samples import Samples
from monitor.catalogue.copies import Copies
from monitor.pipeline.look_back import Job, NewReferences
from monitor.repeats.model import WordModel, word_model, word_model_in
from monitor.repeats.recordings import query_seconds, sought
from store.errors import AirtallyError
from store.index import Index, Snapshot
from store.index.records import IndexEntry, Kind

log = structlog.get_logger()

_LONGEST_QUERY_S = 24 * 3600  # 300 spots, or a dozen songs. It takes 100 MB.
_EVEN_QUERY_S = 1e6  # A query of this length would cost as much as decoding: one spot takes a 5,000th of that.


def new_references(data_dir: Path, job: Job) -> NewReferences | None:
    """None if all of the job's air is to be decoded: it must be, or too much is new, or a copy cannot be read."""
    if job.thorough:
        return None
    if job.promoted:
        return _promoted(data_dir, word_model_in(data_dir), job.promoted)
    return _from(data_dir, Index(data_dir).generation(), job.first_new)


def effort_s(snapshot: Snapshot, jobs: Iterable[Job]) -> float:
    """Roughly how many seconds of air could be decoded and recognised in the time that these jobs take."""

    @cache
    def share(first_new: int, promoted: tuple[str, ...]) -> float:
        entries = filter(None, map(snapshot.find, promoted)) if promoted else _few_from(snapshot, first_new)
        if entries is None:
            return 1.0
        return sum(query_seconds(each.reference.kind, each.reference.duration_s) for each in entries) / _EVEN_QUERY_S

    return sum((job.end - job.start) * (1 if job.thorough else share(job.first_new, job.promoted)) for job in jobs)


@lru_cache(maxsize=1)
def _promoted(data_dir: Path, model: WordModel, ids: tuple[str, ...]) -> NewReferences:
    """One whose copy cannot be read is left out: its faint airings are not worth decoding all the air."""
    snapshot, copies = Index(data_dir).snapshot(), Copies(data_dir)

    def recordings() -> Iterator[tuple[Kind, Samples]]:
        for entry in filter(None, map(snapshot.find, ids)):
            try:
                yield entry.reference.kind, read_file(copies.path(entry.origin.copy))
            except (AirtallyError, OSError) as error:
                log.warning("cannot search the recorded air for a reference", reference=entry.reference.id, cause=error)

    return NewReferences(sought(model, recordings(), near_pitches=True), snapshot.next_number)


@lru_cache(maxsize=2)
def _from(data_dir: Path, _generation: int, first_new: int) -> NewReferences | None:
    snapshot, copies = Index(data_dir).snapshot(), Copies(data_dir)
    if (entries := _few_from(snapshot, first_new)) is None:
        return None
    recordings = ((entry.reference.kind, read_file(copies.path(entry.origin.copy))) for entry in entries)
    try:
        return NewReferences(sought(word_model(snapshot.models), recordings), snapshot.next_number)
    except (AirtallyError, OSError):
        return None


def _few_from(snapshot: Snapshot, first_new: int) -> list[IndexEntry] | None:
    """The references from a number on, or None if they are too many to seek in the words."""
    entries, length_s = list[IndexEntry](), 0.0
    for number in range(first_new, snapshot.next_number):
        with suppress(KeyError):  # It was removed.
            entries.append(entry := snapshot.entry(number))
            length_s += query_seconds(entry.reference.kind, entry.reference.duration_s)
        if length_s > _LONGEST_QUERY_S:
            return None
    return entries
