"""One tick of searching one stream: a budget of postings that stops growing with the catalogue at 500 hours."""

import math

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
_FLOOR = 0.3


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
        self._votes = Votes(2048 if method.layout.carries_codes else 16384, method.stride, floor)
        self._postings_a_tick = min(_POSTINGS_A_ROOT_HOUR * math.sqrt(matcher.hours), _MOST_POSTINGS)

    def plain(self, tick: int, ticks: int, effort: float) -> list[Candidate]:
        """Look up the frames that the last `ticks` brought. `effort` is the share of their budget to spend."""
        end = tick * self._tick_frames - self.method.lag_frames
        packed = self._method_history.packed(end - SCORED_TICKS * self._tick_frames, end)
        probes = self._method_history.probes(end - ticks * self._tick_frames, end)
        lookup = Lookup(packed, probes, end - len(packed), tick, effort)
        found = self._in_deep_index(lookup, self._postings_a_tick * ticks * effort, _LEAST_SCORE)
        if self._sparse:
            found += self._sparse.search(lookup, _LEAST_SPARSE_SCORE)
        return self._candidates(found, 1.0)

    def warped(self, tick: int, pitch: float, ticks: int) -> list[Candidate]:
        """Look up the last `ticks` as if their pitch had been multiplied by this."""
        lookup = self._warped_lookup(tick, pitch, ticks)
        budget = min(self._postings_a_tick, _MOST_WARPED_POSTINGS) * ticks / 3
        candidates = self._candidates(self._in_deep_index(lookup, budget, _LEAST_WARPED_SCORE), pitch)
        if self._sparse:
            lookups = {pitch: lookup}
            if _HALF_STEP < (change := max(pitch, 1 / pitch)) < _NEAR_PITCH:
                between = (change / _HALF_STEP) ** (1 if pitch > 1 else -1)
                lookups = {each: self._warped_lookup(tick, each, _NEAR_TICKS) for each in (pitch, between)}
            for each, own in lookups.items():
                candidates += self._candidates(self._sparse.search(own, _LEAST_SPARSE_SCORE), each)
        return candidates

    def _warped_lookup(self, tick: int, pitch: float, ticks: int) -> Lookup:
        end = tick * self._tick_frames - self.method.lag_frames
        packed, probes = self._method_history.warped(end - ticks * self._tick_frames, end, pitch)
        return Lookup(packed, probes, end - len(packed), tick, 1.0, round((pitch - 1) * 200) % 1024)

    def _in_deep_index(self, lookup: Lookup, budget: float, least: float) -> list[Scored]:
        """All segments share one budget and one set of leaders."""
        for place, (_, postings, share) in enumerate(self._segments):
            self._votes.cast(postings, lookup, int((budget + _LEAST_POSTINGS) * share), place)
        leaders, found = self._votes.leaders(_LEADERS), []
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
