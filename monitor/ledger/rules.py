"""The ordered rules that say whether two things heard on one stream are one airing, and why."""

from collections.abc import Callable
from dataclasses import dataclass

from monitor.ledger.joining import (
    CLOCK_ERROR_S,
    EDGE_S,
    HOLD_S,
    PlayPair,
    as_part_of,
    lacks_its_end,
    length_s,
    named_apart,
    overlap_s,
    same_recording,
    spans,
)

_REPLAY_S = 16.0
"""The most that a server sends again on reconnection: Icecast's 64 kB burst at 32 kb/s."""


@dataclass(frozen=True, slots=True)
class Ruling:
    same: bool
    reason: str

    def __bool__(self) -> bool:
        return self.same


Rule = Callable[[PlayPair], Ruling | None]
"""It gives a verdict, or None to leave the pair to the next rule."""


def _when(holds: bool, same: bool, reason: str) -> Ruling | None:
    return Ruling(same, reason) if holds else None


def _told_again(pair: PlayPair) -> Ruling | None:
    return _when(pair.shares_air, True, "it lies on the same air")


def _goes_on_after_a_cut_in(pair: PlayPair) -> Ruling | None:
    """An announcement either covers some of the recording, or holds a song up for as long as it lasts."""
    held_up = pair.both("music") and pair.rewound_s <= pair.tolerance_s and 0 < pair.late_s <= HOLD_S + CLOCK_ERROR_S
    midway = pair.second.reference_start > EDGE_S and pair.known.within == pair.heard.within
    return _when(midway and (pair.aligned or held_up), True, "it goes on after a cut-in")


def _begins_together(pair: PlayPair) -> Ruling | None:
    return _when(pair.aligned, True, "both put the reference's beginning at the same instant")


def _entered_by_ear(pair: PlayPair) -> Ruling | None:
    return _when(pair.known.manual and pair.shares_air, True, "it was entered by ear, with rough times")


def _had_room_to_finish(pair: PlayPair) -> Ruling | None:
    return _when(
        pair.late_s >= pair.duration_s - pair.tolerance_s, False, "the first could end before the second began"
    )


def _song_on_the_same_air(pair: PlayPair) -> Ruling | None:
    """A chorus or an edit can put a piece anywhere in its song."""
    return _when(pair.both("music") and pair.shares_air, True, "it is the same song on the same air")


def _song_across_an_outage(pair: PlayPair) -> Ruling | None:
    still_due = pair.second.reference_start > EDGE_S and pair.gap_s < pair.duration_s - pair.first.reference_end
    goes_on = still_due or pair.gap_s <= HOLD_S + CLOCK_ERROR_S
    return _when(pair.both("music") and pair.broken_off and goes_on, True, "the song goes on after an outage")


def _replayed_on_reconnection(pair: PlayPair) -> Ruling | None:
    if pair.resumed_at is None or pair.first is pair.heard or pair.late_s <= 0 or pair.gap_s > HOLD_S:
        return None
    replayed_s = pair.heard.start - pair.resumed_at + pair.rewound_s
    return _when(-CLOCK_ERROR_S <= replayed_s <= _REPLAY_S, True, "the server sent its last seconds again")


def _songs_apart(pair: PlayPair) -> Ruling | None:
    """Unrelated songs can agree in length and beginning by chance, and joining them would lose one.

    A song comes back as another version only straight after an outage, or if it was replaced while it aired.
    """
    may_go_on = pair.outage_between or not (pair.weighed or pair.heard.found_later)
    apart = pair.gap_s > CLOCK_ERROR_S and (named_apart(pair.known, pair.heard) or not may_go_on)
    return _when(pair.both("music") and apart, False, "they are two songs, with other air between them")


def _spot_found_over_another(pair: PlayPair) -> Ruling | None:
    covers = overlap_s(pair.known, pair.heard) >= length_s(pair.known) / 2
    return _when(pair.both("spot") and pair.heard.found_later and covers, True, "it was found on that spot's air")


def _cut_down(pair: PlayPair) -> Ruling | None:
    part = as_part_of(pair.known, pair.heard)
    part = part or (as_part_of(pair.heard, pair.known) if pair.broken_off or pair.shares_air else None)
    return _when(part is not None, True, "the shorter spot is in the place of the longer one's head or tail")


def _versions(pair: PlayPair) -> Ruling | None:
    """A spot that was broken off may have been named by a guess at its length."""
    guessed = pair.both("spot") and pair.broken_off and lacks_its_end(pair.known) and not pair.shares_air
    return _when(pair.aligned and (pair.may_be_versions or guessed), True, "both versions begin at the same instant")


def _version_after_a_cut_in(pair: PlayPair) -> Ruling | None:
    """A song may be replaced in the catalogue while it airs, so that its parts are heard as different versions.

    Once the play spans both parts, the second may still be told again.
    """
    versions = pair.both("music") and not pair.weighed and pair.may_be_versions and pair.aligned
    cut_in = pair.known.status == "final" and (pair.gap_s > CLOCK_ERROR_S or spans(pair.known, pair.heard))
    return _when(versions and cut_in, True, "another version goes on after a cut-in")


def _successor_of_a_song(pair: PlayPair) -> Ruling | None:
    """A song that was removed may be back under another id, which nothing shows to be its copy."""
    same_air = pair.same_air or (pair.may_be_versions and pair.shares_air)
    return _when(pair.both("music") and not pair.weighed and same_air, True, "it lies on a removed song's air")


_ONE_RECOGNISER: tuple[Rule, ...] = (_told_again, _goes_on_after_a_cut_in)
_REPLACED_IN_MID_AIR: tuple[Rule, ...] = (_songs_apart, _version_after_a_cut_in)
_ONE_RECORDING: tuple[Rule, ...] = (
    _begins_together,
    _entered_by_ear,
    _had_room_to_finish,
    _goes_on_after_a_cut_in,
    _song_on_the_same_air,
    _song_across_an_outage,
    _replayed_on_reconnection,
)
_TWO_RECORDINGS: tuple[Rule, ...] = (_songs_apart, _spot_found_over_another, _cut_down, _versions, _successor_of_a_song)


def same_airing(pair: PlayPair) -> Ruling:
    """The verdict of the first rule that has one. `docs/plays.md` lists the rules in the same order."""
    if pair.one_recogniser:
        rules = _ONE_RECOGNISER if same_recording(pair.known, pair.heard) else _REPLACED_IN_MID_AIR
    else:
        rules = _ONE_RECORDING if same_recording(pair.known, pair.heard) else _TWO_RECORDINGS
    verdicts = (rule(pair) for rule in rules)
    return next((verdict for verdict in verdicts if verdict is not None), Ruling(False, "no rule joins them"))
