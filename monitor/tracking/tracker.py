"""Turning candidates into tracks within a fixed budget, and keeping the tracks moving."""

from collections.abc import Collection
from typing import NamedTuple

from monitor.fingerprint.waveform import HOP_SAMPLES
from monitor.matching.candidates import Candidate
from monitor.matching.hearing import Hearing
from monitor.matching.matcher import Matcher
from monitor.samples import TICK_SAMPLES
from monitor.sighting import Sighting
from monitor.tracking.locked import LockedTrack
from monitor.tracking.presence import Presence
from monitor.tracking.sloped import LEAST_GAIN, SlopedTrack
from monitor.tracking.track import Track
from monitor.tracking.umpire import Umpire

# The checks that a tick earns, and how many can be saved up. These bound the cost, and the chance of a coincidence,
# whatever the size of the catalogue.
_LOCKS_A_TICK, _MOST_LOCKS = 0.55, 6.0
_SLOPES_A_TICK, _MOST_SLOPES = 0.1, 4.0
_FAINT_SCORE, _LOCKS_KEPT = 9.0, 3  # A faint candidate leaves some checks for a strong one.
_LEAST_SLOPED_SCORE = 14.0

_RETRY_TICKS, _GROWN = 4, 1.7
_ALTERNATIVE_TICKS = 16
_FOLLOW_TICKS, _STEADY_FOLLOW_TICKS = 3, 9
_FORGET_TICKS = 64
_MOST_PROSPECTS = 8
_NEAR_HOPS = 4
_SAME_LOCK_BITS = 16


class _Attempt(NamedTuple):
    """A candidate that was checked. It is not checked again before its tick, unless its score has grown."""

    until_tick: int
    score: float


class Tracker:
    def __init__(self, hearing: Hearing, threshold: float, verify: bool, only: Collection[str] | None) -> None:
        self._hearing, self._verify = hearing, verify
        self._umpire = Umpire(threshold, only)
        self._prospects: list[Track] = []
        """Tracks that are not yet believed."""
        self._tried: dict[tuple[int, int | None], _Attempt] = {}
        """By reference and offset."""
        self._locks, self._slopes = _MOST_LOCKS, _MOST_SLOPES

    @property
    def busy(self) -> bool:
        """Whether a known reference explains the air."""
        return any(airing.sounding and airing.presence is Presence.WHOLE for airing in self._umpire.open)

    def tick(self, matcher: Matcher, candidates: list[Candidate], now_s: float) -> list[Sighting]:
        tick = self._hearing.now // TICK_SAMPLES
        steady = not self._prospects and all(airing.steady for airing in self._umpire.open)
        due = tick % (_STEADY_FOLLOW_TICKS if steady else _FOLLOW_TICKS) == 0
        due = due or any(airing.presence is Presence.UNDECIDED and airing.sounding for airing in self._umpire.open)
        self._follow(due)
        self._locks = min(self._locks + _LOCKS_A_TICK, _MOST_LOCKS)
        self._slopes = min(self._slopes + _SLOPES_A_TICK, _MOST_SLOPES)
        for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
            self._consider(matcher, candidate, tick)
        if self._prospects and self._promote() and not due:
            due = True
            self._follow(everything=True)  # Rivals are compared on the same air.
        if tick % _FORGET_TICKS == 0:
            self._tried = {key: attempt for key, attempt in self._tried.items() if attempt.until_tick > tick}
            self._umpire.forget(self._hearing.waveform_end)
        return self._umpire.rule(now_s) if due and self._umpire.open else []

    def finish(self, now_s: float) -> list[Sighting]:
        self._follow(everything=True)
        self._promote()
        return self._umpire.rule(now_s, last=True)

    def _follow(self, everything: bool) -> None:
        """Follow everything, or only the prospects that are cheap to follow."""
        for track in self._tracks() if everything else self._prospects:
            if everything or isinstance(track, LockedTrack):
                track.follow(self._hearing)

    def _tracks(self) -> list[Track]:
        return self._prospects + [track for airing in self._umpire.open for track in airing.live]

    def _promote(self) -> bool:
        believed = [track for track in self._prospects if self._umpire.believes(track)]
        waiting = [track for track in self._prospects if track not in believed and not track.hopeless]
        self._prospects = sorted(waiting, key=lambda track: -track.evidence)[:_MOST_PROSPECTS]
        for track in believed:
            self._umpire.admit(track.reviewed(self._hearing))
        return bool(believed)

    def _consider(self, matcher: Matcher, candidate: Candidate, tick: int) -> None:
        number, hop = candidate.number, candidate.end_sample / HOP_SAMPLES
        offset = candidate.offset_samples / HOP_SAMPLES
        kin = [track for track in self._tracks() if track.known.number == number]
        near = [track for track in kin if abs(track.reference_at(hop) - hop - offset) < _NEAR_HOPS]
        if any(self._accounts_for(track, hop, offset) for track in near):
            return
        # While a reference is heard whole, another of its alignments is seldom better.
        heard = any(track.holds_at(hop) and track.presence is Presence.WHOLE for track in kin)
        key = (number, None if heard else round(offset / _NEAR_HOPS))
        if (last := self._tried.get(key)) and last.until_tick > tick and candidate.score < _GROWN * last.score:
            return
        attempt = _Attempt(tick + (_ALTERNATIVE_TICKS if heard else _RETRY_TICKS), candidate.score)

        sloped = not heard
        if self._verify and candidate.pitch == 1.0:
            if self._locks < 1 + _LOCKS_KEPT * (candidate.score < _FAINT_SCORE):
                return
            self._locks, self._tried[key] = self._locks - 1, attempt
            if locked := LockedTrack.acquire(self._hearing, matcher.known(number), candidate):
                lines = (track.offset_bits for track in kin if isinstance(track, LockedTrack))
                if all(abs(locked.offset_bits - line) > _SAME_LOCK_BITS for line in lines):
                    self._prospects.append(locked)
                # A lock that slips, or that follows one just lost, means a changed speed or tempo.
                sloped = locked.slipping or (sloped and any(not track.holds_at(hop) for track in near))
        sloped = sloped and not any(track.holds_at(hop) and not track.admissible for track in near)
        if sloped and (not self._verify or self._affords_slope(candidate)):
            self._slopes, self._tried[key] = self._slopes - 1, attempt
            if track := SlopedTrack.acquire(self._hearing, matcher.known(number), candidate, self._verify):
                self._prospects.append(track)

    def _affords_slope(self, candidate: Candidate) -> bool:
        """A strong candidate may borrow. While a known reference explains the air, others only resemble it."""
        if candidate.score < LEAST_GAIN * (candidate.end_sample - candidate.first_sample) / HOP_SAMPLES:
            return False
        if candidate.score >= 2 * _LEAST_SLOPED_SCORE:
            return self._slopes >= 1 - _MOST_SLOPES
        return (
            candidate.score >= _LEAST_SLOPED_SCORE and self._slopes >= 1 and not (candidate.pitch == 1.0 and self.busy)
        )

    def _accounts_for(self, track: Track, hop: float, offset: float) -> bool:
        """Whether a candidate would only lead to this track again. A lock not yet believed may be a little off."""
        unsure = not track.admissible or (isinstance(track, LockedTrack) and track in self._prospects)
        if unsure or not track.holds_at(hop):
            return False
        return abs(track.reference_at(hop) - hop - offset) < track.reach_hops
