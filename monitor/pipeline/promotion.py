"""Promotion: a reference that has aired joins the deep index, and the recorded air is searched for it again.

The journal notes each promotion before the index changes, and keeps it until its look-back is done.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from monitor.catalogue.rotation import rotate
from monitor.pipeline.look_back import Job, plan_all
from store.index import Index, Snapshot
from store.index.records import IndexEntry
from store.intervals import Interval
from store.journal import Journal

_BATCH_S = 3 * 3600.0
"""So much music is sought in the air's words at once. A longer reference gets no look-back."""


def sparse_among(snapshot: Snapshot, ids: Iterable[str]) -> dict[str, int]:
    """The recordings of these references that are in the sparse index: each one's number, by its holder's id."""
    return {entry.reference.id: entry.number for entry in _holders(snapshot, ids) if entry.codes_digest}


def make_deep(data_dir: Path, ids: Iterable[str]) -> None:
    """Move these references to the deep index. The caller has noted them in the journal."""
    with Index(data_dir).writer() as writer:
        rotate(writer, data_dir, sparse_among(writer.snapshot, ids).values())


def promote(journal: Journal, data_dir: Path, aired: Iterable[str]) -> list[str]:
    """Promote those of these references that are in the sparse index, and any that a crash left there. Returns ids."""
    ids = list(sparse_among(Index(data_dir).snapshot(), [*aired, *journal.promotions.waiting()]))
    if ids:
        journal.promotions.add(ids)
        make_deep(data_dir, ids)
    return ids


def look_backs(
    journal: Journal, snapshot: Snapshot, ids: Sequence[str], held: Mapping[str, Sequence[Interval]]
) -> Iterator[tuple[list[str], list[Job]]]:
    """Batches of promoted references, each with the jobs that search the held air of some streams for them."""
    air = [job for stream, spans in held.items() for job in plan_all(journal, stream, spans)] if ids else []
    batch, sought, batch_s = list[str](), list[str](), 0.0
    for id in ids:
        for entry in _holders(snapshot, [id]):
            if not entry.codes_digest and (duration_s := entry.reference.duration_s) <= _BATCH_S:
                if batch_s + duration_s > _BATCH_S:
                    yield batch, _seeking(air, sought)
                    batch, sought, batch_s = [], [], 0.0
                sought.append(entry.reference.id)
                batch_s += duration_s
        batch.append(id)
    if batch:
        yield batch, _seeking(air, sought)


def _seeking(air: Iterable[Job], ids: Sequence[str]) -> list[Job]:
    return [Job(job.stream, job.parts, tuple(ids)) for job in air] if ids else []


def _holders(snapshot: Snapshot, ids: Iterable[str]) -> Iterator[IndexEntry]:
    return (snapshot.holder(entry.number) for entry in map(snapshot.find, ids) if entry)
