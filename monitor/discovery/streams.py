"""Comparing a batch with the streams at about the same time: shared programmes, and loops."""

from monitor.discovery.batches import Batch, HeldAir, Pair, Place
from monitor.ledger.air_log import AirLog
from monitor.pipeline.air_questions import MatchQuestion
from monitor.pipeline.air_store import AirStore
from monitor.queries.relays import LEAST_PROGRAMME_S, LONGEST_DELAY_S
from monitor.repeats.query import SAME_PROGRAMME_BITS
from store.intervals import gaps, merged, within
from store.journal import Journal
from store.journal.comparisons import Oddity, SharedAir

_SEED_EVERY = 3  # What is sought here lasts many seconds, so one frame in this many is enough to find it.
_LEAST_SHARED_S = 8.0
_LONGEST_PERIOD_S = 300.0
_LEAST_LOOP_S = 240.0  # Music can repeat a bar almost exactly for a minute or two.
_LOOP_DIFFERENCE = 0.24


def compare_streams(journal: Journal, air: AirStore, held: HeldAir, batch: Batch, twins: set[tuple[str, str]]) -> None:
    """Air that was compared so before is left out. `twins` are the streams that have a `same_as`, each with that."""
    pieces = [
        Place(stream, *gap)
        for stream, start, end in batch.pieces
        for gap in gaps(journal.comparisons.done("streams", batch.model, stream), start, end)
    ]
    near = merged((piece.start - _LONGEST_PERIOD_S, piece.end + LONGEST_DELAY_S) for piece in pieces)
    windows = {
        stream: [part for span in near for part in within(spans, *span)] for stream, spans in held.windows.items()
    }
    pairs = batch.pairs(air.ask(MatchQuestion(windows, batch.query(pieces, _SEED_EVERY), SAME_PROGRAMME_BITS)))
    for pair in pairs:  # Each writes by itself, since a long transaction would hold up the live plays.
        (stream, start, end), other = pair.here, pair.there.stream
        if stream == other:
            _note_loop(journal, pair)
        elif abs(pair.lag_s) <= LONGEST_DELAY_S and end - start >= _LEAST_SHARED_S:
            least_s = 0 if {(stream, other), (other, stream)} & twins else LEAST_PROGRAMME_S
            journal.comparisons.add_shared(SharedAir(stream, other, start, end, pair.lag_s), least_s)


def _note_loop(journal: Journal, pair: Pair) -> None:
    """A stream that equals itself one period later, for three periods in all, is looping."""
    stream, period_s = pair.here.stream, abs(pair.lag_s)
    start, end = min(pair.here.start, pair.there.start), max(pair.here.end, pair.there.end)
    if end - start < max(_LEAST_LOOP_S, 3 * period_s - 2) or pair.difference > _LOOP_DIFFERENCE:
        return
    known = journal.comparisons.oddities(stream, "looping", start, end)
    if known and known[0].end >= end - 1:
        return
    with journal.transaction():
        if not known:
            AirLog(journal).announce("stream.looping", stream, start, None, period_s=round(period_s, 2))
        journal.comparisons.save_oddity(stream, "looping", Oddity(known[0].start if known else start, end, over=True))
