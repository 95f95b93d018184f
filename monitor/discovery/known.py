"""Which air is explained already: by a play, by a loop, or as the airing of a discovery."""

from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from monitor.archive.words import FRAME_S
from monitor.discovery.batches import Batch, Pair, Place
from monitor.queries.content import content_seconds
from monitor.queries.discoveries import LONGEST_SPOTS_S, may_be_a_bed
from monitor.recognition.search.matcher import Matcher
from monitor.repeats.model import METHOD
from monitor.repeats.query import learned_bits
from store.index import Snapshot
from store.intervals import gaps, merged, seconds, within
from store.journal import Journal
from store.journal.records import Play

_BED_BITS = 21.0  # Of the 112 that the air and a reference both have. With nothing on top, a play differs in up to 18.
_ALONE_SHARE = 2 / 3
_MOST_TEMPO_CHANGE, _MOST_PITCH_CHANGE = 0.02, 0.004  # Beyond these, the change itself alters the words.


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

    def beds(self, pair: Pair) -> frozenset[str]:
        """The references that played in a pair only under other sound.

        That may be the voice of an unknown spot, or the rest of an unknown song which borrows from them. The words of
        `there` are not at hand, but a reference that is heard there and not in the same audio here must be faint.
        """
        here = self._plays(pair.here)
        heard = {play.reference.id for play in here}
        faint = [play for play in self._plays(pair.there) if may_be_a_bed(play) and play.reference.id not in heard]
        return self._covered([*filter(self._is_bed, here)], pair.here) | self._covered(faint, pair.there)

    def borrowed(self, place: Place) -> frozenset[str]:
        """The references that played in a place of the batch only under other music, as a sample does."""
        plays = (play for play in self._plays(place) if self._is_bed(play) and self._sounds_alone(play, place))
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

    def _covered(self, plays: list[Play], place: Place) -> frozenset[str]:
        """The references of those plays that somebody speaks over, or of all if they are the lesser part of a song."""
        played_s = seconds(within(merged((play.start, play.end) for play in plays), place.start, place.end))
        in_a_song = place.seconds > LONGEST_SPOTS_S and played_s < place.seconds / 2
        return frozenset(play.reference.id for play in plays if in_a_song or not self._sounds_alone(play, place))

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
        changed = abs(play.speed - 1) > _MOST_TEMPO_CHANGE or abs(play.pitch - 1) > _MOST_PITCH_CHANGE
        if entry is None or METHOD not in self._snapshot.models or changed:
            return False
        own = self._matcher.loaded(entry.number if entry.holder is None else entry.holder).codes[METHOD]
        heard = self._batch.codes(Place(play.stream, play.start, play.end))
        # A reference keeps every second frame, and a play's times are not exact.
        aired = np.rint((2 * np.arange(len(own)) - play.reference_start / FRAME_S) / play.speed).astype(np.int64)
        differences = []
        for frames in (aired + shift for shift in range(-4, 5)):
            if (inside := (frames >= 0) & (frames < len(heard))).any():
                differences.append(learned_bits(own[inside] ^ heard[frames[inside]]).mean())
        return bool(min(differences, default=0) > _BED_BITS)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._snapshot, [METHOD])
