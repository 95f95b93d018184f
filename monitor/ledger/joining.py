"""How two things heard on one stream lie to each other, and what they amount to as one play."""

import re
from dataclasses import dataclass, replace

from monitor.recognition.sighting import is_complete
from store.index.manifest import folded
from store.index.records import Kind
from store.journal.records import Play

HOLD_S = 30.0
"""How long an interrupted play waits for its continuation."""

CLOCK_ERROR_S = 3.0
"""How far two connections' times for one sound may differ: each is within 2 s, and seldom at opposite ends."""

EDGE_S = 1.0
"""A play that comes this close to an end of its reference lacks nothing there."""

_VERSION_NOTE = re.compile(r"\s([(\[]|- ).*")  # As in "Title (Radio Edit)" and "Title - 2011 Remaster".


def length_s(play: Play) -> float:
    return play.end - play.start


def overlap_s(one: Play, other: Play) -> float:
    return min(one.end, other.end) - max(one.start, other.start)


def spans(outer: Play, inner: Play) -> bool:
    """Whether one play's air includes the other's, as far as their clocks can tell."""
    return outer.start <= inner.start + CLOCK_ERROR_S and outer.end >= inner.end - CLOCK_ERROR_S


def lacks_its_end(play: Play) -> bool:
    return not play.complete and play.reference.duration_s - play.reference_end > EDGE_S


def same_recording(one: Play, other: Play) -> bool:
    return not {one.reference.id, *one.copies}.isdisjoint({other.reference.id, *other.copies})


def named_apart(one: Play, other: Play) -> bool:
    """Whether their titles say that they are different songs, and no shared ISRC says otherwise."""
    first, second = one.reference.metadata, other.reference.metadata
    titles = {folded(_VERSION_NOTE.sub("", metadata.get("title", ""))) for metadata in (first, second)} - {b""}
    return len(titles) > 1 and not (first.get("isrc") and first["isrc"] == second.get("isrc"))


def all_copies(known: Play, heard: Play) -> tuple[str, ...]:
    """The other references that hold the recording, which a look-back can add to."""
    return tuple(
        id for id in dict.fromkeys((*known.copies, heard.reference.id, *heard.copies)) if id != known.reference.id
    )


def as_part_of(part: Play, whole: Play) -> Play | None:
    """`part` in the terms of `whole`, if it is a shorter spot in the place of that one's head or tail.

    On one side of a gap, a recogniser may hear no more of a spot than a cut-down of it holds.
    """
    part_s = part.reference.duration_s
    spare_s = whole.reference.duration_s - part_s
    advertisers = {play.reference.metadata.get("advertiser", "").casefold() for play in (part, whole)} - {""}
    if not part.reference.kind == whole.reference.kind == "spot" or spare_s <= EDGE_S or len(advertisers) > 1:
        return None
    begins = part.start - part.reference_start / part.speed
    if whole.start > begins - EDGE_S and whole.end < begins + part_s / part.speed + EDGE_S:
        return None  # Nothing was heard that the shorter one lacks.
    place_s = whole.reference_start + (begins - whole.start) * whole.speed
    shift_s = 0 if place_s < spare_s / 2 else spare_s
    if same_recording(part, whole) or abs(place_s - shift_s) > min(CLOCK_ERROR_S, part_s / 2):
        return None
    return replace(
        part,
        reference=whole.reference,
        copies=whole.copies,
        reference_start=round(part.reference_start + shift_s, 3),
        reference_end=round(part.reference_end + shift_s, 3),
        coverage=part.coverage * part_s / whole.reference.duration_s,
        complete=False,
    )


@dataclass(frozen=True, slots=True)
class PlayPair:
    """A play that is on record, and something that was just heard on the same stream."""

    known: Play
    heard: Play
    one_recogniser: bool = False
    """Whether both come from the same run."""
    resumed_at: float | None = None
    """When the run that heard it began, if `known` had been broken off before that."""
    weighed: bool = True
    """Whether that run could have heard the reference of `known`. It cannot once that has left the catalogue."""
    outage_between: bool = False
    """Whether all the air between them, as far as clocks can tell, went unmonitored."""

    @property
    def first(self) -> Play:
        return self.known if self.known.start <= self.heard.start else self.heard

    @property
    def second(self) -> Play:
        return self.heard if self.first is self.known else self.known

    @property
    def gap_s(self) -> float:
        return self.second.start - self.first.end

    @property
    def rewound_s(self) -> float:
        """How far before the place at which the first left the reference the second takes it up."""
        return (self.first.reference_end - self.second.reference_start) / self.first.speed

    @property
    def late_s(self) -> float:
        """How much later the second puts the reference's beginning than the first does."""
        return self.gap_s + self.rewound_s

    @property
    def duration_s(self) -> float:
        return min(self.known.reference.duration_s, self.heard.reference.duration_s)

    @property
    def tolerance_s(self) -> float:
        """It is less for a short jingle, which can air twice within the error of a clock."""
        return min(CLOCK_ERROR_S, self.duration_s / 2)

    @property
    def aligned(self) -> bool:
        return abs(self.late_s) <= self.tolerance_s

    @property
    def may_be_versions(self) -> bool:
        """Whether their references are of one kind and one length."""
        known, heard = self.known.reference, self.heard.reference
        return known.kind == heard.kind and abs(known.duration_s - heard.duration_s) <= EDGE_S

    @property
    def shares_air(self) -> bool:
        """Whether they overlap for half of the shorter one."""
        return overlap_s(self.known, self.heard) >= min(length_s(self.known), length_s(self.heard)) / 2

    @property
    def same_air(self) -> bool:
        """Whether they overlap for half of the longer one."""
        return overlap_s(self.known, self.heard) >= max(length_s(self.known), length_s(self.heard)) / 2

    @property
    def broken_off(self) -> bool:
        return self.resumed_at is not None or self.known.interrupted

    def both(self, kind: Kind) -> bool:
        return self.known.reference.kind == self.heard.reference.kind == kind


def is_better_version(pair: PlayPair) -> bool:
    """Whether what was heard names this air better than the known play does."""
    known, heard = pair.known, pair.heard
    longer = length_s(heard) > length_s(known) + CLOCK_ERROR_S
    if not pair.weighed:  # A near version wins unopposed, so only the air itself can speak against the known one.
        return heard.complete and (longer if known.complete else not known.interrupted)
    if known.complete != heard.complete:
        return heard.complete
    if heard.found_later or known.found_later:  # A look-back weighed both versions against the air that it had.
        return heard.found_later and (spans(heard, known) or not pair.may_be_versions)
    if lacks_its_end(known) != lacks_its_end(heard):  # Many versions differ only in their last seconds.
        return lacks_its_end(known)
    return longer


def joined(known: Play, heard: Play) -> Play:
    """One play of two pieces. It keeps the identity of `known`."""
    known, heard = as_part_of(known, heard) or known, as_part_of(heard, known) or heard
    first = min(known, heard, key=lambda play: play.start)
    last = max(known, heard, key=lambda play: play.end)
    longer = max(known, heard, key=length_s)
    named = known if same_recording(known, heard) or not is_better_version(PlayPair(known, heard)) else heard
    shared_s = min(known.reference_end, heard.reference_end) - max(known.reference_start, heard.reference_start)
    duration_s = named.reference.duration_s
    covered_s = [play.coverage * play.reference.duration_s for play in (known, heard)]
    coverage = round(min(1.0, max(sum(covered_s) - max(0.0, shared_s), *covered_s) / duration_s), 4)
    return replace(
        known,
        reference=named.reference,
        copies=all_copies(known, heard) if same_recording(known, heard) else named.copies,
        start=first.start,
        end=last.end,
        reference_start=first.reference_start,
        reference_end=last.reference_end,
        coverage=coverage,
        complete=known.complete or heard.complete or is_complete((1 - coverage) * duration_s, duration_s),
        at_connect=first.at_connect,
        overlapped=known.overlapped or heard.overlapped,
        within=longer.within,
        speed=longer.speed,
        pitch=longer.pitch,
        confidence=max(known.confidence, heard.confidence),
    )
