"""Making one discovery of two that only a single airing sets apart, since that one may have been cut short.

Grouping parts a spot wherever an airing of it ends or begins, and the short airing may even come before the second
whole one. So the parts are judged afterwards, when the order in which they were heard no longer matters.
"""

from monitor.discovery.batches import Batch, HeldAir, Place
from monitor.discovery.grouping import SHORTEST_S, Grouping
from monitor.discovery.known import KnownAir
from monitor.pipeline.air_questions import MatchQuestion
from monitor.pipeline.air_store import AirStore
from monitor.queries.discoveries import LONGEST_SPOTS_S
from store.index import Snapshot
from store.intervals import gaps
from store.journal import Journal
from store.journal.discoveries import Repeat

_SEAM_S = 1.0


def join_parts(journal: Journal, snapshot: Snapshot, air: AirStore, held: HeldAir, model: str) -> None:
    """The short airing becomes unknown air again, and counts once more when either part next airs alone."""
    doubtful = {ids: place for ids in _neighbours(journal) if (place := _clearest(_rows(journal, *ids), held))}
    if not doubtful:
        return
    # An earlier airing of one part is not in the journal if it was taken for a short one, so it is looked for.
    batch = Batch(air, held, model, list(doubtful.values()))
    grouping = Grouping(journal, batch, KnownAir(journal, snapshot, batch))
    for pair in batch.pairs(air.ask(MatchQuestion(held.windows, batch.query(batch.pieces)))):
        if pair.here.seconds >= SHORTEST_S and not held.may_go_on(pair.there):
            grouping.take(pair, may_found=False)
    store = journal.discoveries
    for ids, place in doubtful.items():
        with journal.transaction():
            if ids in _neighbours(journal) and (rows := _rows(journal, *ids)) and batch.codes(place).any():
                kept, other = sorted(ids, key=lambda id: store.get(id).found_at)
                store.merge(other, kept)
                store.remove_repeats(kept)
                store.set_words(kept, place.seconds, model, batch.codes(place).tobytes())
                for row in rows:
                    store.save_repeat(Repeat(kept, row.stream, row.start, row.end, row.difference))


def _neighbours(journal: Journal) -> list[tuple[str, str]]:
    """The undecided discoveries that follow each other in all their airings but one."""
    counts = journal.discoveries.counts()
    return [
        (head, tail)
        for head, tail, times in journal.discoveries.successions(_SEAM_S)
        if times >= 2 and counts.get(head, 0) + counts.get(tail, 0) == 2 * times + 1
    ]


def _rows(journal: Journal, head: str, tail: str) -> list[Repeat]:
    """Where the two aired in a row, if together they are no longer than spots are."""
    store = journal.discoveries
    if store.get(head).seconds + store.get(tail).seconds > LONGEST_SPOTS_S:
        return []
    return [
        Repeat(head, first.stream, first.start, second.end, max(first.difference, second.difference))
        for first in store.repeats_of(head)
        for second in store.repeats_on(first.stream, first.end - _SEAM_S, first.end + _SEAM_S)
        if second.discovery == tail and abs(second.start - first.end) <= _SEAM_S
    ]


def _clearest(rows: list[Repeat], held: HeldAir) -> Place | None:
    """Of the rows whose air is held, the one that is most like another."""
    whole = (row for row in rows if not gaps(held.windows.get(row.stream, []), row.start, row.end))
    best = min(whole, key=lambda row: row.difference, default=None)
    return Place(best.stream, best.start, best.end) if best else None
