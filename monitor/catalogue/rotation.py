"""Which recordings are in the deep index: spots, and the music that has aired most recently, up to 1,000 hours."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from store.index import Snapshot, Writer
from store.journal import Journal

DEEP_S = 1000 * 3600.0
"""Beyond this, a search within a fixed budget of postings loses faint plays."""
_SLACK = 0.025  # The deep index grows by this share before any leave, so that a song seldom has to push one out.
_BATCH_S = 100 * 3600  # So much audio moves in one transaction.


def rotate(writer: Writer, data_dir: Path, aired: Collection[int] = ()) -> None:
    """Bring the deep index to its size, with every spot in it and the recordings that have just aired, by number."""
    if writer.snapshot.deep_s <= DEEP_S * (1 + _SLACK) and not writer.snapshot.has_sparse_index:
        return
    from monitor.recognition.fingerprint import sparse_words  # It brings numba with it.

    if not sparse_words.can_be_sparse(writer.snapshot.models):
        return
    staying = np.array([*aired, *writer.snapshot.search(kind="spot")], np.uint32)
    for batch in _batches(*_joining(writer.snapshot, staying)):
        codes = {number: writer.snapshot.codes(number) for number in batch}
        writer.make_deep(
            {n: {method: sparse_words.deep_description(own) for method, own in codes[n].items()} for n in batch}
        )
        writer.merge()
    if writer.snapshot.deep_s > DEEP_S * (1 + _SLACK):
        with Journal(data_dir, create=False) as journal:
            leaving = _leaving(writer.snapshot, journal, staying, sparse_words.SHORTEST_S)
        for batch in _batches(*leaving):
            (method,) = writer.snapshot.models
            writer.make_sparse({n: sparse_words.sparse_description(writer.snapshot.codes(n)[method]) for n in batch})
        writer.merge()


_Recordings = tuple[NDArray[np.uint32], NDArray[np.float64]]
"""Their numbers and their durations."""


def _joining(snapshot: Snapshot, staying: NDArray[np.uint32]) -> _Recordings:
    """The sparse ones that must be deep, and as many of the newest as there is room for."""
    numbers, durations_s = snapshot.recordings(sparse=True)
    chosen = np.isin(numbers, staying)
    if (room_s := DEEP_S - snapshot.deep_s - durations_s[chosen].sum()) > 0:
        others = np.flatnonzero(~chosen)
        others = others[np.argsort(numbers[others])[::-1]]
        chosen[others[np.cumsum(durations_s[others]) <= room_s]] = True
    return numbers[chosen], durations_s[chosen]


def _leaving(snapshot: Snapshot, journal: Journal, staying: NDArray[np.uint32], shortest_s: float) -> _Recordings:
    """The music that has not aired for longest. Of that which has never aired, the oldest leaves first."""
    numbers, durations_s = snapshot.recordings(sparse=False)
    free = np.flatnonzero(~np.isin(numbers, staying) & (durations_s >= shortest_s))
    last_aired = journal.plays.last_starts([snapshot.reference(number).id for number in numbers[free].tolist()])
    free = free[np.lexsort((numbers[free], np.array(last_aired)))]
    chosen = free[np.cumsum(durations_s[free]) - durations_s[free] < snapshot.deep_s - DEEP_S]
    return numbers[chosen], durations_s[chosen]


def _batches(numbers: NDArray[np.uint32], durations_s: NDArray[np.float64]) -> Iterator[list[int]]:
    batches = np.cumsum(durations_s) // _BATCH_S
    return (numbers[batches == batch].tolist() for batch in np.unique(batches))
