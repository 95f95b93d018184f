"""One tick of searching one stream: a budget of postings that stops growing with the catalogue at 500 hours."""

import math

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import TICK_SAMPLES
from monitor.recognition.search.candidates import Candidate, score_leaders
from monitor.recognition.search.history import MethodHistory
from monitor.recognition.search.matcher import Matcher
from monitor.recognition.search.scoring import PackedWeights
from monitor.recognition.search.sparse_search import SparseSearch
from monitor.recognition.search.votes import Votes

# On held-out audio with 4 and with 400 hours of references, more postings found no more plays.
_POSTINGS_A_ROOT_HOUR, _MOST_POSTINGS = 900, 20_000
_LEAST_POSTINGS = 500  # Beside that budget, for a small catalogue.
_LEADERS = 44
SCORED_TICKS = 8
_LEAST_SCORE, _LEAST_WARPED_SCORE = 4.2, 9.0  # In nats. Music under much louder speech scores little more.
_LEAST_SPARSE_SCORE, _LEAST_WARPED_SPARSE_SCORE = 20.0, 15.0  # Such a candidate's waveform is read from the disk.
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
        return self._search(packed, probes, end, tick, ticks * effort, effort, 1.0)

    def warped(self, tick: int, pitch: float, ticks: int) -> list[Candidate]:
        """Look up the last `ticks` as if their pitch had been multiplied by this."""
        end = tick * self._tick_frames - self.method.lag_frames
        packed, probes = self._method_history.warped(end - ticks * self._tick_frames, end, pitch)
        return self._search(packed, probes, end, tick, ticks / 3, 1.0, pitch)

    def _search(
        self,
        packed: PackedWeights,
        probes: NDArray[np.int32],
        end: int,
        tick: int,
        budget_ticks: float,
        effort: float,
        pitch: float,
    ) -> list[Candidate]:
        stride, hop = self.method.stride, self.method.hop_samples
        first, probed = end - len(packed), packed[len(packed) - len(probes) :]
        budget, salt = int(self._postings_a_tick * budget_ticks) + _LEAST_POSTINGS, (round(pitch * 100) - 100) % 1024
        for place, (_, postings, share) in enumerate(self._segments):
            own = int(budget * share)
            self._votes.cast(
                postings, probes, probed, end - len(probes), tick, budget=own, effort=effort, salt=salt, segment=place
            )
        leaders, found = self._votes.leaders(_LEADERS), []
        least = _LEAST_SCORE if pitch == 1.0 else _LEAST_WARPED_SCORE
        for place in set(leaders[:, 2].tolist()):
            segment, postings, _ = self._segments[place]
            own_leaders = leaders if len(self._segments) == 1 else leaders[leaders[:, 2] == place]
            references = postings.codes, postings.reference_starts, segment.numbers, segment.alive
            found += score_leaders(own_leaders, packed, first, stride, *references, least)
        if self._sparse:
            least = _LEAST_SPARSE_SCORE if pitch == 1.0 else _LEAST_WARPED_SPARSE_SCORE
            found += self._sparse.search(packed, probes, first, tick, least=least, effort=effort, salt=salt)
        return [
            Candidate(score, number, offset * hop, a * hop, b * hop, pitch) for score, number, offset, a, b in found
        ]
