"""Whether two things heard on one stream are one airing, and what they amount to together."""

from dataclasses import replace

from monitor.recognition.sighting import is_complete
from store.journal.records import Play

HOLD_S = 30.0
"""How long an interrupted play waits for its continuation."""

CLOCK_ERROR_S = 3.0
"""How far two connections' times for one sound may differ: each is within 2 s, and seldom at opposite ends."""

EDGE_S = 1.0
"""A play that comes this close to an end of its reference lacks nothing there."""

_REPLAY_S = 16.0
"""The most that a server sends again on reconnection: Icecast's 64 kB burst at 32 kb/s."""


def overlap_s(one: Play, other: Play) -> float:
    return min(one.end, other.end) - max(one.start, other.start)


def spans(outer: Play, inner: Play) -> bool:
    return outer.start <= inner.start + CLOCK_ERROR_S and outer.end >= inner.end - CLOCK_ERROR_S


def lacks_its_end(play: Play) -> bool:
    return not play.complete and play.reference.duration_s - play.reference_end > EDGE_S


def same_recording(one: Play, other: Play) -> bool:
    return not {one.reference.id, *one.copies}.isdisjoint({other.reference.id, *other.copies})


def all_copies(known: Play, heard: Play) -> tuple[str, ...]:
    """The other references that hold the recording, which a look-back can add to."""
    return tuple(
        id for id in dict.fromkeys((*known.copies, heard.reference.id, *heard.copies)) if id != known.reference.id
    )


def as_part_of(part: Play, whole: Play) -> Play | None:
    """`part` in the terms of `whole`, if it is a shorter spot in the place of that one's head or tail.

    On one side of a gap, a recogniser may hear no more of a spot than a cut-down of it holds.
    """
    length_s = part.reference.duration_s
    spare_s = whole.reference.duration_s - length_s
    advertisers = {play.reference.metadata.get("advertiser", "").casefold() for play in (part, whole)} - {""}
    if not part.reference.kind == whole.reference.kind == "spot" or spare_s <= EDGE_S or len(advertisers) > 1:
        return None
    begins = part.start - part.reference_start / part.speed
    if whole.start > begins - EDGE_S and whole.end < begins + length_s / part.speed + EDGE_S:
        return None  # Nothing was heard that the shorter one lacks.
    place_s = whole.reference_start + (begins - whole.start) * whole.speed
    shift_s = 0 if place_s < spare_s / 2 else spare_s
    if same_recording(part, whole) or abs(place_s - shift_s) > min(CLOCK_ERROR_S, length_s / 2):
        return None
    return replace(
        part,
        reference=whole.reference,
        copies=whole.copies,
        reference_start=round(part.reference_start + shift_s, 3),
        reference_end=round(part.reference_end + shift_s, 3),
        coverage=part.coverage * length_s / whole.reference.duration_s,
        complete=False,
    )


def same_airing(known: Play, heard: Play, run_start: float | None) -> bool:
    """Whether a sighting belongs to a play that came from another recogniser.

    `run_start` is when the sighting's recogniser began, if `known` was broken off before that.
    """
    first, second = sorted((known, heard), key=lambda play: play.start)
    duration_s = min(known.reference.duration_s, heard.reference.duration_s)
    rewound_s = (first.reference_end - second.reference_start) / first.speed
    gap_s = second.start - first.end
    late_s = gap_s + rewound_s  # How much later the second puts the reference's beginning than the first does.
    aligned = abs(late_s) <= min(CLOCK_ERROR_S, duration_s / 2)
    shares_air = overlap_s(known, heard) >= min(known.end - known.start, heard.end - heard.start) / 2
    broken_off = run_start is not None or known.interrupted

    if not same_recording(known, heard):
        rivals = known.reference.kind == heard.reference.kind == "spot"
        replaces = heard.found_later and overlap_s(known, heard) >= (known.end - known.start) / 2
        alike = abs(known.reference.duration_s - heard.reference.duration_s) <= 1
        undecided = broken_off and lacks_its_end(known) and not shares_air  # Its length may have been a guess.
        cut_down = as_part_of(known, heard) or ((broken_off or shares_air) and as_part_of(heard, known))
        return rivals and (replaces or bool(cut_down) or (aligned and (alike or undecided)))
    if aligned or (known.manual and shares_air):
        return True
    if late_s >= duration_s - min(CLOCK_ERROR_S, duration_s / 2):
        return False  # There was room for the first to finish before the second began.
    if heard.reference.kind == "music":  # A chorus or an edit can put a piece anywhere in the song.
        still_due = second.reference_start > EDGE_S and gap_s < duration_s - first.reference_end
        return shares_air or (broken_off and (still_due or gap_s <= HOLD_S + CLOCK_ERROR_S))
    if run_start is None or first is heard:
        return False
    replayed_s = heard.start - run_start + rewound_s
    return late_s > 0 and gap_s <= HOLD_S and -CLOCK_ERROR_S <= replayed_s <= _REPLAY_S


def is_better_version(known: Play, heard: Play) -> bool:
    """Whether `heard` names the spot on this air better than `known` does."""
    if known.complete != heard.complete:
        return heard.complete
    if heard.found_later or known.found_later:  # A look-back weighed both versions against the air.
        return heard.found_later
    if lacks_its_end(known) != lacks_its_end(heard):  # Many versions differ only in their last seconds.
        return lacks_its_end(known)
    return heard.end - heard.start > known.end - known.start + CLOCK_ERROR_S


def joined(known: Play, heard: Play) -> Play:
    """One play of two pieces. It keeps the identity of `known`."""
    known, heard = as_part_of(known, heard) or known, as_part_of(heard, known) or heard
    first = min(known, heard, key=lambda play: play.start)
    last = max(known, heard, key=lambda play: play.end)
    longer = max(known, heard, key=lambda play: play.end - play.start)
    named = known if same_recording(known, heard) or not is_better_version(known, heard) else heard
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
        within=longer.within,
        speed=longer.speed,
        pitch=longer.pitch,
        confidence=max(known.confidence, heard.confidence),
    )
