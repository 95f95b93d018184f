"""One tick of searching one stream: a budget of postings that stops growing with the catalogue at 500 hours."""

import math
from typing import NamedTuple

import numpy as np

from monitor.base.samples import TICK_SAMPLES
from monitor.recognition.search.candidates import Candidate, Scored, score_leaders
from monitor.recognition.search.history import MethodHistory
from monitor.recognition.search.matcher import Matcher
from monitor.recognition.search.sparse_search import SparseSearch
from monitor.recognition.search.votes import Lookup, Votes

# On held-out audio with 4 and with 400 hours of references, more postings found no more plays.
_POSTINGS_A_ROOT_HOUR, _MOST_POSTINGS = 900, 20_000
_MOST_WARPED_POSTINGS = 9_000  # Music whose pitch is changed is seldom faint too.
_LEAST_POSTINGS = 500  # Beside that budget, for a small catalogue.
_LEADERS = 44
SCORED_TICKS = 8
_LEAST_SCORE, _LEAST_WARPED_SCORE = 4.2, 9.0  # In nats. Music under much louder speech scores little more.
_LEAST_SPARSE_SCORE = 15.0  # Such a candidate's waveform is read from the disk.
# A key of two words tolerates less error in the pitch than one word, and has few postings to hit. So at the pitches
# that stations give songs, the sparse index is searched over more of the air, and also halfway between two pitches.
_HALF_STEP, _NEAR_PITCH, _NEAR_TICKS = 1.0078, 1.05, 9
_WARPED_SPARSE_EFFORT = 0.5  # All the keys find no more whole songs, and half as many lose some.
_FLOOR = 0.3
# Where the budget has stopped growing, the plain search moves towards a lower floor and more leaders. With 1,000 hours
# those find 3 more of the 200 faintest training plays.
_SHORT_OF_BUDGET_HOURS, _LOWERED_FLOOR, _MOST_LEADERS = (500, 1000), 0.44, 64


class _Depth(NamedTuple):
    """How closely a lookup searches the deep index."""

    floor: float
    """A posting votes with its score above this."""
    leaders: int
    least_score: float


class MethodSearch:
    """One method's votes on one stream."""

    def __init__(self, method_history: MethodHistory, matcher: Matcher) -> None:
        self._method_history = method_history
        self.method = method = method_history.method
        sizes = [len(segment.postings[method.name].frames) for segment in matcher.segments]
        # Small segments hold what was added or has aired of late, so they get more than their share of the budget.
        self._segments = [
            (segment, segment.postings[method.name], math.sqrt(size) / sum(map(math.sqrt, sizes)))
            for segment, size in zip(matcher.segments, sizes, strict=True)
            if size
        ]
        self._sparse = None
        if sparse_segments := matcher.snapshot.sparse_segments:
            self._sparse = SparseSearch(
                sparse_segments, lambda n: matcher.snapshot.codes(n)[method.name], method.stride
            )
        self._tick_frames = TICK_SAMPLES // method.hop_samples
        floor = _FLOOR + 0.08 * math.log1p(matcher.hours / 4)  # So that about as many postings vote at any size.
        self._votes = Votes(2048 if method.layout.carries_codes else 16384, method.stride)
        plain_floor = float(np.interp(matcher.hours, _SHORT_OF_BUDGET_HOURS, (floor, _LOWERED_FLOOR)))
        leaders = int(np.interp(matcher.hours, _SHORT_OF_BUDGET_HOURS, (_LEADERS, _MOST_LEADERS)))
        self._plain = _Depth(plain_floor, leaders, _LEAST_SCORE)
        self._warped = _Depth(floor, _LEADERS, _LEAST_WARPED_SCORE)
        self._postings_a_tick = min(_POSTINGS_A_ROOT_HOUR * math.sqrt(matcher.hours), _MOST_POSTINGS)

    def plain(self, tick: int, ticks: int, effort: float) -> list[Candidate]:
        """Look up the frames that the last `ticks` brought. `effort` is the share of their budget to spend."""
        end = tick * self._tick_frames - self.method.lag_frames
        packed = self._method_history.packed(end - SCORED_TICKS * self._tick_frames, end)
        probes = self._method_history.probes(end - ticks * self._tick_frames, end)
        lookup = Lookup(packed, probes, end - len(packed), tick, effort)
        found = self._in_deep_index(lookup, self._postings_a_tick * ticks * effort, self._plain)
        if self._sparse:
            found += self._sparse.search(lookup, _LEAST_SPARSE_SCORE)
        return self._candidates(found, 1.0)

    def warped(self, tick: int, pitch: float, ticks: int, *, busy: bool) -> list[Candidate]:
        """Look up the last `ticks` as if their pitch had been multiplied by this.

        `busy` is whether a known reference explains the air.
        """
        change = max(pitch, 1 / pitch)
        near = self._sparse is not None and not busy and _HALF_STEP < change < _NEAR_PITCH
        lookup = self._warped_lookup(tick, pitch, max(ticks, _NEAR_TICKS) if near else ticks)
        budget = min(self._postings_a_tick, _MOST_WARPED_POSTINGS) * ticks / 3
        in_deep_index = self._in_deep_index(lookup.last(ticks * self._tick_frames), budget, self._warped)
        candidates = self._candidates(in_deep_index, pitch)
        if self._sparse:
            lookups = {pitch: lookup}
            if near:
                between = (change / _HALF_STEP) ** (1 if pitch > 1 else -1)
                lookups[between] = self._warped_lookup(tick, between, _NEAR_TICKS)
            for each, own in lookups.items():
                found = self._sparse.search(own._replace(effort=_WARPED_SPARSE_EFFORT), _LEAST_SPARSE_SCORE)
                candidates += self._candidates(found, each)
        return candidates

    def _warped_lookup(self, tick: int, pitch: float, ticks: int) -> Lookup:
        end = tick * self._tick_frames - self.method.lag_frames
        packed, probes = self._method_history.warped(end - ticks * self._tick_frames, end, pitch)
        return Lookup(packed, probes, end - len(packed), tick, 1.0, round((pitch - 1) * 200) % 1024)

    def _in_deep_index(self, lookup: Lookup, budget: float, depth: _Depth) -> list[Scored]:
        """All segments share one budget and one set of leaders."""
        for place, (_, postings, share) in enumerate(self._segments):
            self._votes.cast(postings, lookup, int((budget + _LEAST_POSTINGS) * share), depth.floor, place)
        leaders, least, found = self._votes.leaders(depth.leaders), depth.least_score, []
        for place, (segment, postings, _) in enumerate(self._segments):
            if len(own := leaders if len(self._segments) == 1 else leaders[leaders[:, 2] == place]):
                references = postings.codes, postings.reference_starts, segment.numbers, segment.alive
                found += score_leaders(own, lookup.packed, lookup.first_frame, self.method.stride, *references, least)
        return found

    def _candidates(self, found: list[Scored], pitch: float) -> list[Candidate]:
        hop = self.method.hop_samples
        return [
            Candidate(score, number, offset * hop, a * hop, b * hop, pitch) for score, number, offset, a, b in found
        ]
