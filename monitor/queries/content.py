"""What a stream's air held by its sound, and which of it a play identifies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from store.intervals import SEAM_S, gaps, merged, seconds, within
from store.journal import Journal
from store.journal.plays import LONGEST_PLAY_S
from store.journal.records import CONTENTS, AirContent, Stretch
from store.journal.scope import OutOfScopeError
from store.journal.streams import STREAM_NUMBER
from store.journal.tallies import integer_columns

Instants = NDArray[np.float64]

_EDGE_S = 2.0
"""The edges of labels are good to this. Without it, every song would end in a second of unidentified music."""
_MICROSECONDS = ["CAST(p.start * 1e6 + 0.5 AS INTEGER)", "CAST(p.end * 1e6 + 0.5 AS INTEGER)"]
_CONTENT_PLACE = f"CASE content {' '.join(f'WHEN {name!r} THEN {place}' for place, name in enumerate(CONTENTS))} END"


@dataclass(frozen=True, slots=True)
class LabelledAir:
    """Labelled stretches in order, each split where it goes from identified to unidentified or back."""

    starts: Instants
    ends: Instants
    contents: NDArray[np.int64]
    """Places in `CONTENTS`."""
    identified: NDArray[np.bool_]
    """Whether a play of any kind covers it."""

    def seconds(self) -> NDArray[np.float64]:
        """Shape (`CONTENTS`, 2): the seconds that are unidentified, and those that are identified."""
        sums = np.bincount(2 * self.contents + self.identified, self.ends - self.starts, 2 * len(CONTENTS))
        return sums.astype(np.float64).reshape(-1, 2)


def content_seconds(journal: Journal, stream: str, start: float, end: float) -> dict[AirContent, float]:
    """The seconds of each kind of sound in a stretch of time. Air that has no label yet counts for none."""
    seconds = dict.fromkeys(CONTENTS, 0.0)
    for stretch in stretches_within(journal, stream, start, end):
        seconds[stretch.content] += stretch.end - stretch.start
    return seconds


def stretches_within(journal: Journal, stream: str, start: float, end: float) -> list[Stretch]:
    """The labelled stretches, in order, and clipped to a stretch of time."""
    return [
        Stretch(max(each.start, start), min(each.end, end), each.content)
        for each in journal.air.stretches(stream, start, end)
        if each.start < end
    ]


def labelled_air(journal: Journal, stream: str, start: float, end: float) -> LabelledAir:
    """A stream has a thousand stretches a day and as many plays, so they are read and split as arrays."""
    if journal.scope:
        raise OutOfScopeError
    starts, ends, contents = _stretch_columns(journal, stream, start, end)
    if not len(starts):
        return LabelledAir(starts, ends, contents, np.zeros(0, bool))
    # The plays' edges cut time into zones, of which those with an odd number lie within a play.
    edges = _edges_of_plays(journal, stream, start, end)
    first_zones, last_zones = edges.searchsorted([starts, ends], "right") - 1
    counts = last_zones - first_zones + 1
    first_parts = counts.cumsum() - counts
    # A part is what one stretch has of one zone. Short parts are left out, unless they are their stretch's longest.
    stretches = np.arange(len(starts)).repeat(counts)
    zones = np.arange(len(stretches)) + (first_zones - first_parts)[stretches]
    lows = np.maximum(starts[stretches], edges[zones])
    lengths = np.minimum(ends[stretches], edges[zones + 1]) - lows
    kept = lengths >= _EDGE_S
    kept[np.lexsort((-lengths, stretches))[first_parts]] = True
    stretches, lows, identified = stretches[kept], lows[kept], zones[kept] % 2 == 1
    # Each run of parts that are alike reaches to the next run, or to the end of its stretch.
    opens_stretch = np.append(True, stretches[1:] != stretches[:-1])
    opens_run = opens_stretch | np.append(True, identified[1:] != identified[:-1])
    lows = np.where(opens_stretch, starts[stretches], lows)[opens_run]
    stretches = stretches[opens_run]
    highs = np.minimum(ends[stretches], np.append(lows[1:], np.inf))
    return LabelledAir(lows, highs, contents[stretches], identified[opens_run])


def unlabelled_seconds(journal: Journal, stream: str, start: float, end: float, air: LabelledAir) -> float:
    """How much of the monitored time has no label. `air` is what has one between the same two instants."""
    spans = within(merged((span.start, span.end) for span in journal.air.monitored(stream, start, end)), start, end)
    labelled = _covered(air.starts, air.ends).tolist()
    return sum(seconds(gaps(labelled, *span)) for span in spans)


def _stretch_columns(
    journal: Journal, stream: str, start: float, end: float
) -> tuple[Instants, Instants, NDArray[np.int64]]:
    """The starts, ends and contents of the stretches, clipped to a stretch of time."""
    since = min([start, *(each.start for each in journal.air.stretches(stream, start, start))])
    source = f"stretches p WHERE stream = {STREAM_NUMBER} AND start >= ? AND start < ?"
    *times, contents = integer_columns(journal.database, [*_MICROSECONDS, _CONTENT_PLACE], source, stream, since, end)
    order = times[0].argsort(kind="stable")  # SQLite promises no order within an aggregate.
    starts, ends = (np.array(times)[:, order] / 1e6).clip(start, end)
    return starts, ends, contents[order]


def _edges_of_plays(journal: Journal, stream: str, start: float, end: float) -> Instants:
    """The instants at which the air goes into and out of plays, in order, between minus and plus infinity."""
    wanted = f"p.stream = {STREAM_NUMBER} AND p.start BETWEEN ? AND ? AND p.end >= ? AND +p.status IN ('open', 'final')"
    parameters = stream, start - LONGEST_PLAY_S, end, start
    found = [
        integer_columns(journal.database, _MICROSECONDS, f"{table} p WHERE {rows} AND {wanted}", *parameters)
        for table, rows in journal.plays.sources
    ]
    starts, ends = np.concatenate(found, axis=1) / 1e6
    return np.concatenate([[-np.inf], _covered(starts, ends).ravel(), [np.inf]])


def _covered(starts: Instants, ends: Instants) -> Instants:
    """Shape (intervals, 2): the fewest intervals that cover the same time, in order."""
    starts, ends = np.sort(starts), np.sort(ends)
    apart = np.ones(len(starts) + 1, bool)
    apart[1:-1] = starts[1:] > ends[:-1] + SEAM_S
    return np.array([starts[apart[:-1]], ends[apart[1:]]]).T
