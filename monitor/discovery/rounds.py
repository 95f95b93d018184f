"""Catching up with the air. The daemon and the commands take turns at it, and it can be stopped at any time."""

import fcntl
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf

from monitor.added_streams.editor import all_streams
from monitor.archive.folders import DAY_S
from monitor.config import Config
from monitor.discovery.batches import Batch, HeldAir, Place
from monitor.discovery.divergence import watch_divergence
from monitor.discovery.joining import join_parts
from monitor.discovery.repeating import find_repeats, renew_words
from monitor.discovery.streams import compare_streams
from monitor.pipeline.air_store import AirStore
from monitor.queries.discoveries import discovery_data
from monitor.queries.relays import SHORTEST_RELAY_S
from monitor.repeats.model import word_model
from store.index import Index
from store.intervals import Interval, merged
from store.journal import Journal
from store.journal.comparisons import Comparison


def catch_up(
    config: Config,
    air: AirStore,
    *,
    most_s: float = inf,
    recent_only: bool = False,
    progress: Callable[[str, int, int], None] = lambda *_: None,
) -> bool:
    """Compare the air that is new, the latest first. Returns whether some is left, as it may be after `most_s`.

    With `recent_only` it is compared with the last hours alone, and the next call without that does the rest.
    """
    with _turn(config), Journal(config.data) as journal:
        snapshot, until = Index(config.data).snapshot(), time.monotonic() + most_s
        model, store = word_model(snapshot.models).digest, journal.comparisons
        held = HeldAir(air, journal.streams.zones(), time.time())
        twins = {(each.name, each.same_as) for each in all_streams(journal, config.streams) if each.same_as}
        reach: Comparison = "recent" if recent_only else "repeats"
        renew_words(journal, air, model)

        def note_done(comparison: Comparison, places: list[Place]) -> None:
            spans = defaultdict(list)
            for stream, start, end in places:
                spans[stream].append(Interval(start, end))
            with journal.transaction():
                for stream, done in spans.items():
                    store.note_done(comparison, model, stream, done, held.windows[stream][0].start)

        def compared(stream: str) -> list[Interval]:
            return merged([*store.done("repeats", model, stream), *store.done(reach, model, stream)])

        batches = list(held.batches(compared))
        if not batches:  # A round may have been stopped before it had joined them.
            join_parts(journal, snapshot, air, held, model)
        for number, pieces in enumerate(batches):
            if number and time.monotonic() > until:
                break
            batch = Batch(air, held, model, pieces)
            compare_streams(journal, air, held, batch, twins)
            note_done("streams", pieces)
            done = find_repeats(journal, snapshot, air, held, batch, held.recent if recent_only else held.windows)
            note_done(reach, done)
            join_parts(journal, snapshot, air, held, model)
            _announce(journal)
            progress("comparing", number + 1, len(batches))
        else:
            batches = []
        for stream, other in twins:
            watch_divergence(journal, model, stream, other)
        _expire(journal, held, time.time() - config.archive.days * DAY_S)
        return bool(batches)


@contextmanager
def _turn(config: Config) -> Iterator[None]:
    # It is opened for reading, since the daemon and a command may run as different users.
    with os.fdopen(os.open(config.data / "discovery.lock", os.O_RDONLY | os.O_CREAT, 0o666)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _announce(journal: Journal) -> None:
    for discovery in journal.discoveries.in_state("new"):
        repeats = journal.discoveries.repeats_of(discovery.id)
        data = discovery_data(journal, discovery, repeats)
        with journal.transaction():
            if repeats and journal.discoveries.get(discovery.id).state == "new":
                journal.discoveries.set_state(discovery.id, "open")
                journal.events.add("discovery.found", time.time(), repeats[-1].stream, None, discovery.id, data)


def _expire(journal: Journal, held: HeldAir, before: float) -> None:
    """Air that is not held may only lie on a node that is down, so nothing goes before its time."""
    with journal.transaction():
        for stream in journal.streams.zones():
            journal.discoveries.expire(stream, next(iter(held.windows.get(stream, ())), (inf,))[0], before)
    journal.comparisons.forget_shared(SHORTEST_RELAY_S, before // DAY_S * DAY_S)  # So it writes only once a day.
    journal.discoveries.forget_those_without_airings()
