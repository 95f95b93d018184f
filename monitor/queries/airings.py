"""Counting the chosen references' plays by day, hour, stream and edition, for a customer's picture of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

import numpy as np
from numpy.typing import NDArray

from monitor.base.instants import instant_of
from monitor.queries.editions import listed
from monitor.queries.plays import Selection
from store.errors import UsageError
from store.journal.streams import Zone
from store.journal.tallies import integer_columns

HOURS = 24


@dataclass(frozen=True, slots=True)
class Airings:
    """Final plays of any category. The arrays have an element for each, in no order."""

    streams: NDArray[np.int64]
    """The streams' numbers."""
    editions: NDArray[np.int64]
    hours: NDArray[np.int64]
    """The place of its day among the days, times 24, plus its hour on the stream's clock."""

    def of_editions(self, numbers: Sequence[int]) -> "Airings":
        kept = np.isin(self.editions, numbers)
        return replace(self, streams=self.streams[kept], editions=self.editions[kept], hours=self.hours[kept])


def airings(selection: Selection, days: Sequence[date]) -> Airings:
    """The plays on these consecutive days. Only an index is read, and not the plays themselves."""
    chosen, journal = selection.editions, selection.journal
    if not chosen:
        raise UsageError("counts by day need a reference")
    edges = {zone: _hour_edges(days, zone) for zone in set(selection.zones.values())} or {None: _hour_edges(days, None)}
    first, last = min(each[0] for each in edges.values()), max(each[-1] for each in edges.values())
    with journal.database.reading():
        found = [
            integer_columns(
                journal.database,
                ["p.stream", "p.edition", "CAST(p.start AS INTEGER)"],
                f"{table} p INDEXED BY {table}_by_reference WHERE p.status = 'final' AND {chosen.of_reference} "
                f"AND +{chosen.of_play} AND {listable} AND p.start >= ? AND p.start < ? "
                f"AND +p.stream IN {listed(selection.stream_numbers[name] for name in selection.zones)}",
                first,
                last,
            )
            for table, listable in journal.plays.sources
        ]
    streams, editions, starts = map(np.concatenate, zip(*found, strict=True))
    hours = np.empty_like(starts)
    for zone, its_edges in edges.items():
        there = np.isin(
            streams, [selection.stream_numbers[name] for name, its in selection.zones.items() if its == zone]
        )
        hours[there] = np.searchsorted(its_edges, starts[there], side="right") - 1
    kept = (hours >= 0) & (hours < HOURS * len(days))
    return Airings(streams[kept], editions[kept], hours[kept])


def _hour_edges(days: Sequence[date], zone: Zone) -> list[float]:
    """When each hour of the days begins, and when the last ends. An hour that the clocks skip has no length."""
    midnight = datetime.combine(days[0], time())
    edges = [instant_of(midnight + timedelta(hours=hour), zone) for hour in range(HOURS * len(days) + 1)]
    return sorted(edges)
