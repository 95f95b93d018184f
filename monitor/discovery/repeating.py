"""Comparing a batch's unknown air with the discoveries and then with the air that is held."""

from collections import defaultdict

import numpy as np

from monitor.archive.words import frame_at
from monitor.discovery.batches import Batch, HeldAir, Pair, Place
from monitor.discovery.grouping import SHORTEST_S, Grouping
from monitor.discovery.known import KnownAir
from monitor.pipeline.air_questions import MatchQuestion, WordsQuestion
from monitor.pipeline.air_store import AirStore
from monitor.queries.relays import LONGEST_DELAY_S, SHORTEST_RELAY_S, is_relay
from monitor.repeats.query import Windows
from monitor.repeats.scan import matches_with
from monitor.repeats.seeds import SeedTable
from store.index import Snapshot
from store.intervals import gaps, merged
from store.journal import Journal
from store.journal.discoveries import LONGEST_DISCOVERY_S

_BREAK_S = 1800.0  # A relay that is resumed within this time was only broken by local programmes.


def find_repeats(
    journal: Journal, snapshot: Snapshot, air: AirStore, held: HeldAir, batch: Batch, windows: Windows
) -> list[Place]:
    """Compare a batch with the air in `windows`.

    Returns the air that is done with. The rest holds something that is still on the air, and is compared again.
    """
    known = KnownAir(journal, snapshot, batch)
    grouping, waiting = Grouping(journal, batch, known), defaultdict[str, list[Place]](list)

    def settled(pairs: list[Pair]) -> list[Pair]:
        for pair in pairs:
            if (held.may_go_on(pair.here) or held.may_go_on(pair.there)) and not _is_programme(journal, pair):
                waiting[pair.here.stream].append(pair.here)
        return [
            pair
            for pair in pairs
            if pair.here.seconds >= SHORTEST_S
            and not any(pair.here.overlap_s(each) > 1 for each in waiting[pair.here.stream])
        ]

    if unknown := [part for piece in batch.pieces for part in known.unknown(piece)]:
        table = SeedTable(batch.query(unknown))
        sighted = batch.pairs(matches_with(table, journal.discoveries.all_words(batch.model)))
        for pair in settled(sighted):
            grouping.take_sighting(pair)
    if unknown := [part for piece in unknown for part in known.unknown(piece) if part.seconds > 1]:
        pairs = batch.pairs(air.ask(MatchQuestion(windows, batch.query(unknown))))
        _group(journal, grouping, settled(pairs))
    return [
        Place(piece.stream, *done)
        for piece in batch.pieces
        for done in gaps(merged(each[1:] for each in waiting[piece.stream]), piece.start, piece.end)
    ]


def renew_words(journal: Journal, air: AirStore, model: str) -> None:
    """After a change of model, give each discovery the words of its latest airing, if that is still held."""
    for id in journal.discoveries.without_words(model):
        whole_s = journal.discoveries.get(id).seconds
        whole = [each for each in journal.discoveries.repeats_of(id) if abs(each.end - each.start - whole_s) < 1]
        for repeat in whole[-1:]:
            for words in air.ask(WordsQuestion({repeat.stream: merged([(repeat.start, repeat.end)])}, model)):
                if len(np.frombuffer(words.codes, np.uint64)) // 2 >= frame_at(whole_s - 1):
                    journal.discoveries.set_words(id, whole_s, model, words.codes)


def _group(journal: Journal, grouping: Grouping, pairs: list[Pair]) -> None:
    """A pair that may be the chorus of a song that aired once comes last, when more is known of the air around it.

    So do the shorter pairs between its two sides, since a song must be known before its choruses.
    """
    programmes, postponed = (
        defaultdict[tuple[str, str], list[Pair]](list),
        defaultdict[tuple[str, str], list[Pair]](list),
    )
    last: list[tuple[Pair, bool]] = []
    for pair in pairs:
        streams = pair.here.stream, pair.there.stream
        if _is_programme(journal, pair):
            programmes[streams].append(pair)
        elif any(map(pair.meets, programmes[streams])):
            last.append((pair, False))
        elif any(map(pair.meets, postponed[streams])) or grouping.may_be_a_chorus(pair):
            postponed[streams].append(pair)
            last.append((pair, True))
        else:
            grouping.take(pair, may_found=True)
    for pair, may_found in last:
        grouping.take(pair, may_found=may_found and not grouping.may_be_a_chorus(pair))


def _is_programme(journal: Journal, pair: Pair) -> bool:
    """Whether it is too long for a discovery, or a part of a relay."""
    if pair.here.seconds > LONGEST_DISCOVERY_S + 2:
        return True
    if pair.here.stream == pair.there.stream or abs(pair.lag_s) > LONGEST_DELAY_S:
        return False
    near = journal.comparisons.shared(
        pair.here.stream, pair.there.stream, pair.here.start - _BREAK_S, pair.here.end + _BREAK_S
    )
    alike = (each for each in near if abs(each.delay_s - pair.lag_s) < 2 and each.end - each.start >= SHORTEST_RELAY_S)
    return any(is_relay(journal, each) for each in alike)
