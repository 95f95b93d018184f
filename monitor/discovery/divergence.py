"""Raising the events for the times in which a stream differs from the one that its `same_as` names."""

from math import inf

from monitor.ledger import AirLog
from monitor.queries.relays import LEAST_PROGRAMME_S, LONGEST_DELAY_S
from store.intervals import Interval, gaps, merged, seconds, within
from store.journal import Journal
from store.journal.comparisons import Oddity, SharedAir

_LEAST_S = 8.0
_LOOKED_BACK_S = 3600.0
_SAME_DELAY_S = 2.0


def watch_divergence(journal: Journal, model: str, stream: str, other: str) -> None:
    """Judge the last hour of the air that both streams have, as far as that was not done before."""
    store = journal.comparisons
    if not (own := store.done("streams", model, stream)):
        return
    last = next(reversed(store.oddities(stream, "diverged", own[-1].end - _LOOKED_BACK_S)), None)
    at = max(last.end if last else -inf, own[-1].end - _LOOKED_BACK_S)
    shared = store.shared(stream, other, at - _LOOKED_BACK_S, inf)
    usual = max(shared, key=lambda each: (min(each.end - each.start, LEAST_PROGRAMME_S), each.end), default=None)
    comparable = _comparable(journal, model, stream, other, usual, within(own, at, inf))
    alike = merged((each.start, each.end) for each in shared)
    diverged_at = last.start if last and not last.over else None
    while True:
        if diverged_at is None:
            judged = (within(comparable, *gap) for gap in gaps(alike, at, inf))
            if not (differing := next((parts for parts in judged if seconds(parts) >= _LEAST_S), None)):
                return
            diverged_at = differing[0].start
            with journal.transaction():
                store.save_oddity(stream, "diverged", Oddity(diverged_at, diverged_at, over=False))
                AirLog(journal).announce("stream.diverged", stream, diverged_at, None, other=other)
        rejoined = (each for each in shared if each.end > diverged_at + _LEAST_S and _is_programme(each, usual))
        if not (again := next(rejoined, None)):
            return
        at = max(again.start, diverged_at + 1)
        with journal.transaction():
            store.save_oddity(stream, "diverged", Oddity(diverged_at, at, over=True))
            AirLog(journal).announce("stream.rejoined", stream, diverged_at, at, other=other)
        diverged_at = None


def _is_programme(shared: SharedAir, usual: SharedAir | None) -> bool:
    """Two breaks can have one spot in common, which is then at another delay than the programme."""
    at_the_usual_delay = usual is not None and abs(shared.delay_s - usual.delay_s) < _SAME_DELAY_S
    return at_the_usual_delay or shared.end - shared.start >= LEAST_PROGRAMME_S


def _comparable(
    journal: Journal, model: str, stream: str, other: str, usual: SharedAir | None, own: list[Interval]
) -> list[Interval]:
    """The stream's air that the other one has too, at any delay that is possible. Dead air on both is left out."""
    if not own:
        return []
    delay_s, doubt_s = (usual.delay_s, 0.0) if usual else (0.0, LONGEST_DELAY_S)
    others = journal.comparisons.done("streams", model, other)
    both = _common(own, [Interval(start - delay_s + doubt_s, end - delay_s - doubt_s) for start, end in others])
    silent = [
        merged(
            (each.start - shift_s, (each.end or inf) - shift_s)
            for each in journal.air.silences(name, own[0].start - LONGEST_DELAY_S, inf)
        )
        for name, shift_s in ((stream, 0.0), (other, delay_s))
    ]
    return [part for span in both for part in gaps(_common(*silent), *span)]


def _common(one: list[Interval], other: list[Interval]) -> list[Interval]:
    return [part for span in one for part in within(other, *span)]
