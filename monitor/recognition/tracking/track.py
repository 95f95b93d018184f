"""One alignment of one reference with the stream, followed for as long as it holds."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ, TICK_SAMPLES
from monitor.recognition.budgets import BUDGETS
from monitor.recognition.fingerprint.waveform import HOP_SAMPLES
from monitor.recognition.search.history import MethodHistory, StreamHistory
from monitor.recognition.search.matcher import LoadedReference
from monitor.recognition.search.scoring import add_lines_scores, best_span
from monitor.recognition.verification.cells import Comparison

HOPS_A_SECOND = RATE_HZ / HOP_SAMPLES
HOLD_HOPS = 12 * HOPS_A_SECOND
"""How long a reference can go unheard and still come back as the same play. Speech can bury music for this long."""
_SHORTEST_GAP_HOPS = HOPS_A_SECOND
PITCH_TOLERANCE = 0.008
"""What any method's words survive."""
TRUSTED = 0.9
"""With this confidence a track of music makes other alignments of the same air needless."""
_PATIENCE_HOPS = 2 * HOPS_A_SECOND
_LOST_HOPS = 0.6 * HOPS_A_SECOND


class Track(ABC):
    """Positions are in hops of the waveform, of the stream unless their name says reference."""

    def __init__(self, loaded: LoadedReference, method_histories: list[MethodHistory], warped: bool) -> None:
        self.loaded, self.reference, self.warped = loaded, loaded.reference, warped
        self.first = self.end = self.followed = 0
        """The stretch in which it was heard, and how far it was looked for."""
        self.reference_first = self.reference_end = 0.0
        self.gaps: list[tuple[float, float]] = []
        """Stretches of the reference, of a second or more, that were not heard."""
        self.speed = self.pitch = 1.0
        self.explained = 0.0
        """How much of the stream's sound it accounts for: about 1 for each hop of a clean copy."""
        self._method_histories = method_histories
        self.comparison = Comparison(loaded, 0)
        self.comparing = False
        """Whether cells are added to its comparison: from when it is believed until its verdict is settled."""
        self.confidence = 0.0
        """The latest verdict on it, or for a spot on its whole airing."""
        self.trail = 0.0
        """How much reverberation follows the reference's waveform, where that was measured."""

    @property
    def believable(self) -> bool:
        """Whether it is unlikely enough to be a coincidence that it is worth judging."""
        return self.evidence >= BUDGETS.worth_judging

    @property
    def clarity(self) -> float:
        """Its mean correlation."""
        return self.explained / max(self.end - self.first, 1)

    @property
    @abstractmethod
    def evidence(self) -> float:
        """In nats."""

    @property
    @abstractmethod
    def identified(self) -> bool:
        """Whether the waveform vouches for it, and not the words alone."""

    @property
    @abstractmethod
    def reach_hops(self) -> float:
        """A candidate closer than this to its line would only lead to the same track again."""

    @abstractmethod
    def reference_at(self, hop: float) -> float: ...

    @abstractmethod
    def follow(self, history: StreamHistory) -> None:
        """Look at what the stream has brought since the last call."""

    @abstractmethod
    def reviewed(self, history: StreamHistory) -> Self:
        """The track to go on with once it is believed: traced back to its start, and compared with the air."""

    @property
    def changed(self) -> bool:
        """Whether its speed or pitch surely differs from the reference's."""
        return False

    @property
    def hopeless(self) -> bool:
        """Whether a track that is not yet believed should be given up."""
        return self.absent_hops >= _PATIENCE_HOPS

    @property
    def absent_hops(self) -> int:
        return self.followed - self.end

    def holds_at(self, hop: float) -> bool:
        """Whether it was heard at this hop, or up to where it was last looked for."""
        return min(hop, self.followed) - self.end < _LOST_HOPS

    def recent_score(self, history: StreamHistory, ticks: int) -> float:
        """What it would score as a candidate of the last ticks."""
        hops = history.words_range[-ticks * TICK_SAMPLES // HOP_SAMPLES :]
        if history.method_histories is not self._method_histories:
            return 0.0
        scores = self._scores(hops, np.array([self.reference_at(hops.start)]), np.array([self.speed]), self.pitch)
        return max((best_span(lines[0])[0] for lines in scores), default=0.0)

    def _scores(
        self, hops: range, origins: NDArray[np.float64], speeds: NDArray[np.float64], pitch: float
    ) -> list[NDArray[np.float32]]:
        """For each method that can hear this pitch, the gains of each line in each hop."""
        scores = []
        for method_history in self._method_histories:
            if method_history.method.hears_pitch or abs(pitch - 1) < PITCH_TOLERANCE:
                frames = HOP_SAMPLES // method_history.method.hop_samples
                packed = method_history.packed(
                    hops.start * frames, hops.stop * frames, pitch if method_history.method.hears_pitch else 1.0
                )
                scores.append(np.zeros((len(origins), len(hops)), np.float32))
                codes = self.loaded.codes[method_history.method.name]
                add_lines_scores(packed, codes, method_history.method.stride, origins * frames, speeds, scores[-1])
        return scores

    def stop_comparing(self) -> None:
        """Its verdict is final, so its cells, which are large, can go."""
        self.comparison, self.comparing = Comparison(self.loaded, 0), False

    def _wants_cells(self, first: int) -> bool:
        """Whether the hops from this one on could matter to a verdict. Those of a long absence do if it ends."""
        return self.comparing and self.reference_at(first) < len(self.loaded.audible)

    def _extend(self, end: int, skipped_hops: int) -> None:
        self._note_gap(self.end, self.end + skipped_hops)
        self.end, self.reference_end = end, self.reference_at(end)

    def _extend_back(self, first: int, skipped_hops: int) -> None:
        self._note_gap(self.first - skipped_hops, self.first)
        self.first, self.reference_first = first, self.reference_at(first)

    def _note_gap(self, first: int, end: int) -> None:
        if end - first >= _SHORTEST_GAP_HOPS:
            self.gaps.append((self.reference_at(first), self.reference_at(end)))
