"""Which air is explained already: by a play, by a loop, or as the airing of a discovery."""

from functools import cached_property
from math import inf
from typing import NamedTuple

from monitor.archive.words import FRAME_S
from monitor.discovery.batches import Batch, Place
from monitor.queries.content import content_seconds
from monitor.queries.discoveries import may_be_a_bed
from monitor.recognition.search.matcher import Matcher
from monitor.repeats.model import METHOD
from monitor.repeats.query import learned_bits
from store.index import Snapshot
from store.intervals import gaps, merged
from store.journal import Journal
from store.journal.records import Play

_BED_BITS = 21.0  # Of the 112 that the air and a reference both have. With nothing on top, a play differs in up to 18.
_ALONE_SHARE = 2 / 3


class Explained(NamedTuple):
    start: float
    end: float
    song: bool
    """Whether it is music, of which the reference may lack the intro or the end."""


class KnownAir:
    def __init__(self, journal: Journal, snapshot: Snapshot, batch: Batch) -> None:
        self._journal, self._snapshot, self._batch = journal, snapshot, batch
        self._beds: dict[str, bool] = {}

    def explained(self, place: Place, *, but: frozenset[str] = frozenset()) -> list[Explained]:
        """The plays and loops that reach into a place, apart from plays of the references in `but`."""
        plays = (play for play in self._plays(place) if play.reference.id not in but)
        loops = self._journal.comparisons.oddities(place.stream, "looping", place.start, place.end)
        return [
            *(Explained(p.start, inf if p.status == "open" else p.end, p.reference.kind == "music") for p in plays),
            *(Explained(loop.start, loop.end, song=False) for loop in loops),
        ]

    def beds(self, place: Place) -> frozenset[str]:
        """The references that played in a place of the batch only under other sound, which may be an unknown spot."""
        plays = (play for play in self._plays(place) if self._is_bed(play) and not self._sounds_alone(play, place))
        return frozenset(play.reference.id for play in plays)

    def unknown(self, place: Place) -> list[Place]:
        """What is left of a place of the batch."""
        plays = (play for play in self._plays(place) if not self._is_bed(play))
        taken = [(play.start, inf if play.status == "open" else play.end) for play in plays]
        taken += [
            (each.start, each.end) for each in self._journal.comparisons.oddities(place.stream, "looping", *place[1:])
        ]
        taken += [(each.start, each.end) for each in self._journal.discoveries.repeats_on(*place)]
        return [Place(place.stream, *gap) for gap in gaps(merged(taken), place.start, place.end)]

    def _plays(self, place: Place) -> list[Play]:
        """An open play's end lags behind the air."""
        plays = self._journal.plays.overlapping(place.stream, place.start - 30, place.end)
        return [p for p in plays if p.status == "open" or (p.status == "final" and p.end > place.start)]

    def _sounds_alone(self, play: Play, place: Place) -> bool:
        """Whether nobody speaks over a play in a place, as when a presenter's bed goes on as a song."""
        start, end = max(play.start, place.start), min(play.end, place.end)
        return content_seconds(self._journal, place.stream, start, end)["music"] > _ALONE_SHARE * (end - start)

    def _is_bed(self, play: Play) -> bool:
        if play.id not in self._beds:
            self._beds[play.id] = may_be_a_bed(play) and self._differs_from_its_reference(play)
        return self._beds[play.id]

    def _differs_from_its_reference(self, play: Play) -> bool:
        entry = self._snapshot.find(play.reference.id)
        if (
            entry is None
            or METHOD not in self._snapshot.models
            or max(abs(play.speed - 1), abs(play.pitch - 1)) > 0.004
        ):
            return False
        own = self._matcher.loaded(entry.number if entry.holder is None else entry.holder).codes[METHOD]
        heard = self._batch.codes(Place(play.stream, play.start, play.end))
        differences = []
        for shift in range(-4, 5):  # A reference keeps every second frame, and a play's times are not exact.
            first = max(0, round(play.reference_start / FRAME_S) + shift)
            rows, frames = own[(first + 1) // 2 :], heard[first % 2 :: 2]
            if count := min(len(rows), len(frames)):
                differences.append(learned_bits(rows[:count] ^ frames[:count]).mean())
        return bool(min(differences, default=0) > _BED_BITS)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._snapshot, [METHOD])
