"""Choosing the candidates that get a closer look, within a fixed budget."""

from bisect import bisect
from typing import NamedTuple

from monitor.recognition.budgets import BUDGETS
from monitor.recognition.fingerprint.waveform import HOP_SAMPLES
from monitor.recognition.search.candidates import Candidate
from monitor.recognition.search.history import StreamHistory
from monitor.recognition.search.matcher import LoadedReference, Matcher
from monitor.recognition.search.method_search import SCORED_TICKS
from monitor.recognition.search.pitches import WINDOW_TICKS
from monitor.recognition.tracking.track import TRUSTED, Track
from monitor.recognition.tracking.waveform_track import WaveformTrack
from monitor.recognition.tracking.word_track import LEAST_GAIN, WordTrack, scaled

_SCORES, _LOCKS_NEEDED = (9.0, 18.0), (4, 2, -1)  # A faint candidate leaves some checks, and a strong one may borrow.
_LEAST_SLOPED_SCORE = 17.0

_RETRY_TICKS, _GROWN = 4, 1.7
_ALTERNATIVE_TICKS = 16
_MOST_REMEMBERED = 64
_HEARD = 0.5
_AS_GOOD = 1.03
_BETTER, _BETTER_NATS = 1.05, 2.0  # By so much must one more version outscore those that are tracked.
_NEAR_HOPS = 4
_SAME_LOCK_BITS = 16


class _Attempt(NamedTuple):
    """A candidate that was checked. It is not checked again before its tick, unless its score has grown."""

    until_tick: int
    score: float


def _merit(matcher: Matcher, candidate: Candidate) -> float:
    """Its score, or more for a reference that is too short to reach the usual ones."""
    if candidate.score < _SCORES[0] or not matcher.has_short_references:
        return candidate.score
    return candidate.score * _LEAST_SLOPED_SCORE / scaled(_LEAST_SLOPED_SCORE, matcher.loaded(candidate.number))


def _scored_ticks(candidate: Candidate) -> int:
    return SCORED_TICKS if candidate.pitch == 1.0 else WINDOW_TICKS


def _holding(tracks: list[Track], candidate: Candidate) -> list[Track]:
    """One track of each reference that is heard where the candidate ends."""
    hop = candidate.end_sample / HOP_SAMPLES
    return [*{track.loaded.number: track for track in tracks if track.holds_at(hop)}.values()]


class CandidateScheduler:
    """Spends a token bucket of checks on the best candidates: by their waveform, and by their words if that slips."""

    _word_track = WordTrack

    def __init__(self, history: StreamHistory) -> None:
        self._history = history
        self._tried: dict[tuple[int, int | None], _Attempt] = {}
        """By reference and offset."""
        self._locks, self._slopes = BUDGETS.most_locks, BUDGETS.most_slopes
        self._tick = 0

    def prospects(
        self, matcher: Matcher, candidates: list[Candidate], tick: int, tracks: list[Track], busy: bool
    ) -> list[Track]:
        """The tracks that these candidates lead to, besides those that are followed already."""
        self._locks = min(self._locks + BUDGETS.locks_a_tick * (tick - self._tick), BUDGETS.most_locks)
        self._slopes = min(self._slopes + BUDGETS.slopes_a_tick * (tick - self._tick), BUDGETS.most_slopes)
        self._tick = tick
        if len(self._tried) > _MOST_REMEMBERED:
            self._tried = {key: attempt for key, attempt in self._tried.items() if attempt.until_tick > tick}
        found: list[Track] = []
        bars: dict[int, float] = {}
        for candidate in sorted(candidates, reverse=True):
            ticks = _scored_ticks(candidate)
            crowded = ticks not in bars and len(tracks) + len(found) >= BUDGETS.versions
            if crowded and len(holding := _holding(tracks + found, candidate)) >= BUDGETS.versions:
                bars[ticks] = (
                    _BETTER * max(track.recent_score(self._history, ticks) for track in holding) + _BETTER_NATS
                )
            if candidate.score < bars.get(ticks, 0):
                continue
            lockable = self._is_lockable(candidate)
            if not lockable or self._locks >= _LOCKS_NEEDED[bisect(_SCORES, _merit(matcher, candidate))]:
                same_reference = [track for track in tracks + found if track.loaded.number == candidate.number]
                found += self._consider(matcher, candidate, same_reference, lockable, busy)
        return found

    def restart(self, loaded: LoadedReference, hop: float, tracks: list[Track]) -> list[Track]:
        """The track of a spot that begins at this hop, if it does. A looped spot fits as well at many other offsets."""
        offset = loaded.audible_edges[0] - hop
        same_reference = (track for track in tracks if track.loaded.number == loaded.number)
        if any(abs(track.reference_at(hop) - hop - offset) < _NEAR_HOPS for track in same_reference):
            return []
        candidate = Candidate(0.0, loaded.number, round(offset * HOP_SAMPLES), 0, 0, 1.0)
        track = WaveformTrack.acquire(self._history, loaded, candidate) if self._is_lockable(candidate) else None
        return [track] if track else []

    def _consider(
        self, matcher: Matcher, candidate: Candidate, same_reference: list[Track], lockable: bool, busy: bool
    ) -> list[Track]:
        hop, offset = candidate.end_sample / HOP_SAMPLES, candidate.offset_samples / HOP_SAMPLES
        heard = lost = barred = weak = False
        for track in same_reference:
            distance, holds = abs(track.reference_at(hop) - hop - offset), track.holds_at(hop)
            if holds and distance < track.reach_hops:
                return []
            # While a reference is heard whole, another of its alignments is seldom better.
            heard = heard or (holds and track.confidence >= _HEARD)
            if distance < _NEAR_HOPS:
                weak = weak or not track.believable
                lost, barred = lost or not holds, barred or (holds and track.warped)
        key = (candidate.number, None if heard else round(offset / _NEAR_HOPS))
        if (last := self._tried.get(key)) and last.until_tick > self._tick and candidate.score < _GROWN * last.score:
            return []
        attempt = _Attempt(self._tick + (_ALTERNATIVE_TICKS if heard else _RETRY_TICKS), candidate.score)

        if heard and self._is_outscored(candidate, same_reference):
            self._tried[key] = attempt
            return []

        found: list[Track] = []
        sloped = not heard
        if lockable:
            self._locks, self._tried[key] = self._locks - 1, attempt
            if locked := WaveformTrack.acquire(self._history, matcher.loaded(candidate.number), candidate):
                lines = (track.offset_bits for track in same_reference if isinstance(track, WaveformTrack))
                if all(abs(locked.offset_bits - line) > _SAME_LOCK_BITS for line in lines):
                    found.append(locked)
                # A lock that slips, follows one just lost, or stays weak beside strong words means a changed speed.
                sloped = locked.slipping or (sloped and (lost or weak))
        if sloped and not barred and self._affords_slope(matcher, candidate, busy):
            self._slopes, self._tried[key] = self._slopes - 1, attempt
            if line := self._word_track.acquire(self._history, matcher.loaded(candidate.number), candidate):
                found.append(line)
        return found

    def _is_outscored(self, candidate: Candidate, same_reference: list[Track]) -> bool:
        """Whether a trusted track of the same music fits as well, as where the candidate is a repeat of its loop."""
        hop, ticks = candidate.end_sample / HOP_SAMPLES, _scored_ticks(candidate)
        return any(
            candidate.score < _AS_GOOD * track.recent_score(self._history, ticks)
            for track in same_reference
            if track.reference.kind == "music" and track.confidence >= TRUSTED and track.holds_at(hop)
        )

    def _is_lockable(self, candidate: Candidate) -> bool:
        return candidate.pitch == 1.0

    def _affords_slope(self, matcher: Matcher, candidate: Candidate, busy: bool) -> bool:
        """A strong candidate may borrow. While a known reference explains the air, others only resemble it."""
        if candidate.score < LEAST_GAIN * (candidate.end_sample - candidate.first_sample) / HOP_SAMPLES:
            return False
        merit = _merit(matcher, candidate)
        if merit >= 2 * _LEAST_SLOPED_SCORE:
            return self._slopes >= 1 - BUDGETS.most_slopes
        return merit >= _LEAST_SLOPED_SCORE and self._slopes >= 1 and not (candidate.pitch == 1.0 and busy)
