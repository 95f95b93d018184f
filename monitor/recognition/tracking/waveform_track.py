"""Following a reference by its waveform, while the stream plays it at its own speed."""

from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import TICK_SAMPLES
from monitor.recognition.budgets import BUDGETS
from monitor.recognition.fingerprint.waveform import HOP_BITS, SAMPLES_A_BIT
from monitor.recognition.search.candidates import Candidate
from monitor.recognition.search.history import MEMORY_SAMPLES, WAVEFORM_MEMORY_SAMPLES, MethodHistory, StreamHistory
from monitor.recognition.search.matcher import LoadedReference
from monitor.recognition.search.scoring import best_span
from monitor.recognition.tracking.cusum import EdgeCusum
from monitor.recognition.tracking.track import HOLD_HOPS, Track
from monitor.recognition.verification.cells import Comparison
from monitor.recognition.verification.trace import RIGID, Trace, trace, trailing

_BLOCK_HOPS = RIGID.block_hops
_SEARCH_BLOCKS = 10
_SEARCH_RADIUS_BITS = 480  # 116 ms: held notes and reverberation move the words' best offset by a frame or two.
_FOLLOW_RADIUS_BITS = 32
_SLIP_BITS = 3
_FIRST_LOOK_BLOCKS = 24
_MEMORY_BLOCKS = {"music": MEMORY_SAMPLES // TICK_SAMPLES - 1, "spot": WAVEFORM_MEMORY_SAMPLES // TICK_SAMPLES - 1}
_PROMISING = 9.0  # Chance reaches this once in a hundred searches.
_FAINT = 0.22
_TRAIL_HOPS = 96
_DRY = 0.5  # A copy that correlates better than this has no reverberation worth measuring.
_REGAINED = 14.0
_STRONG_GAIN = 6.0
_WHOLE_BONUS = 10.0  # For all of the reference: a jingle has few blocks, but cannot be a mere sample of itself.
_WORDS_SHARE, _MOST_FROM_WORDS = 0.2, 6.0  # Words measure likeness, so they can only tip the scale.


class WaveformTrack(Track):
    def __init__(
        self, loaded: LoadedReference, method_histories: list[MethodHistory], offset_bits: int, word_score: float
    ) -> None:
        super().__init__(loaded, method_histories, warped=False)
        self.offset_bits = offset_bits
        """The reference's bit less the stream's."""
        self.slipping = False
        """Whether the waveform would not stay at one offset, as under a changed speed or tempo."""
        self._word_score = word_score
        self._believed = False
        self._evidence = min(_WORDS_SHARE * word_score, _MOST_FROM_WORDS)
        self._ahead = EdgeCusum(_REGAINED, _STRONG_GAIN)
        self._level = 0.0
        self._trail_hops = 0

    @classmethod
    def acquire(cls, history: StreamHistory, loaded: LoadedReference, candidate: Candidate) -> Self | None:
        """Look for the waveform near the candidate, and if it may be there, back to where it began."""
        first = history.waveform_end - _SEARCH_BLOCKS * _BLOCK_HOPS
        planes, signs = history.planes(first, history.waveform_end), loaded.waveform.signs
        found = trace(planes, signs, candidate.offset_samples / SAMPLES_A_BIT + first * HOP_BITS, _SEARCH_RADIUS_BITS)
        if best_span(found.gains)[0] < _PROMISING:
            return None
        best = int(found.gains.argmax())
        offset_bits = int(found.offsets[best]) - first * HOP_BITS
        track = cls(loaded, history.method_histories, offset_bits, candidate.score)
        good = found.offsets[found.gains > 0].tolist()
        slips = sum(abs(after - before) > _SLIP_BITS for before, after in pairwise(good))
        track.slipping = slips >= 2 or max(good) - min(good) > _FOLLOW_RADIUS_BITS
        track._look_back(history, _SEARCH_BLOCKS - best, _FIRST_LOOK_BLOCKS)
        return track

    def reviewed(self, history: StreamHistory) -> Self:
        """Look all the way back, and judge the start against how well it is heard now."""
        track = type(self)(self.loaded, self._method_histories, self.offset_bits, self._word_score)
        track._believed = track.comparing = True
        blocks_since_anchor = (history.waveform_end - self.end) // _BLOCK_HOPS + 1
        track._look_back(history, blocks_since_anchor, _MEMORY_BLOCKS[self.reference.kind])
        return track

    @property
    def evidence(self) -> float:
        return (
            self._evidence
            + self._ahead.evidence
            + _WHOLE_BONUS * min(1, (self.end - self.first) / self.loaded.audible_hops)
        )

    @property
    def identified(self) -> bool:
        return True

    @property
    def reach_hops(self) -> float:
        """Held notes can hold a lock that is a little further off, and one that is faint or new may be off itself."""
        return _SEARCH_RADIUS_BITS / HOP_BITS if self._believed and self.clarity > _FAINT else 0

    def reference_at(self, hop: float) -> float:
        return hop + self.offset_bits / HOP_BITS

    def follow(self, history: StreamHistory) -> None:
        first, self.followed = self.followed, history.waveform_end
        if first < self.followed:
            planes = history.planes(first, self.followed)
            self._advance(history, planes, self._trace(planes, first, anchored=True), first, 0)

    def _trace(self, planes: NDArray[np.uint64], first: int, anchored: bool) -> Trace:
        offset = self.offset_bits + first * HOP_BITS
        return trace(planes, self.loaded.waveform.signs, offset, _FOLLOW_RADIUS_BITS, anchored=anchored)

    def _look_back(self, history: StreamHistory, blocks_since_anchor: int, most_blocks: int) -> None:
        self.followed = history.waveform_end
        blocks = max(blocks_since_anchor, min(most_blocks, int(self.reference_at(self.followed)) // _BLOCK_HOPS + 1))
        first, anchor = self.followed - blocks * _BLOCK_HOPS, blocks - blocks_since_anchor
        planes = history.planes(first, self.followed)
        found, back = self._trace(planes, first, anchored=False), EdgeCusum(_REGAINED, _STRONG_GAIN)
        self.first = self.end = first + (anchor + 1) * _BLOCK_HOPS
        self.reference_first = self.reference_end = self.reference_at(self.end)
        for skipped, steps in back.take(found.gains[anchor::-1].tolist(), patience=HOLD_HOPS / _BLOCK_HOPS):
            hops = self._take_in(found, [anchor - step for step in steps], first, -1)
            self._extend_back(first + (anchor - steps[-1] + 1) * _BLOCK_HOPS - hops, skipped * _BLOCK_HOPS)
        self._evidence += back.evidence
        self.comparison = Comparison(self.loaded, max(first, self.first - BUDGETS.beyond_hops))
        correlations = _block(found, anchor)
        self._level = max(sum(correlations) / _BLOCK_HOPS, 0.0)
        self._extend(first + anchor * _BLOCK_HOPS + self._heard_hops(correlations), 0)
        self.offset_bits = int(found.offsets[anchor]) - first * HOP_BITS
        self._advance(history, planes, found, first, anchor + 1)

    def _advance(
        self, history: StreamHistory, planes: NDArray[np.uint64], found: Trace, first: int, first_block: int
    ) -> None:
        for skipped, blocks in self._ahead.take(found.gains.tolist()[first_block:], first_block):
            hops = self._take_in(found, blocks, first, 1)
            self._extend(first + blocks[-1] * _BLOCK_HOPS + hops, skipped * _BLOCK_HOPS)
        if self._wants_cells(first):
            traced = range(first, self.followed)
            self.comparison.compare_waveforms(planes, found, traced)
            # The offset may have crept or jumped meanwhile, but seldom by more than a fraction of a hop.
            self.comparison.compare_spectra(history, traced, self.reference_at(first), 1.0, 1.0)
            self._measure_trail(history)

    def _measure_trail(self, history: StreamHistory) -> None:
        """It is costly, so it is measured only for a faint copy, and again whenever twice as much can be looked at."""
        first = max(self.first, self.end - _TRAIL_HOPS)
        if self.clarity < _DRY and self.end - first > 2 * self._trail_hops and self.absent_hops < _TRAIL_HOPS:
            planes = history.planes(first, self.end)
            self.trail = trailing(planes, self.loaded.waveform.signs, self.offset_bits + first * HOP_BITS)
            self._trail_hops = self.end - first

    def _take_in(self, found: Trace, blocks: list[int], first: int, direction: int) -> int:
        """Returns how many hops of the last block were heard."""
        for block in blocks:
            correlations = _block(found, block)
            explained = sum(correlations)
            self.explained += explained
            self._level = max(explained / _BLOCK_HOPS, 0.8 * self._level)
        self.offset_bits = int(found.offsets[blocks[-1]]) - first * HOP_BITS
        return self._heard_hops(correlations[::direction])

    def _heard_hops(self, correlations: list[float]) -> int:
        """For how long the correlation stays above half of its recent level."""
        half = self._level / 2
        sums = list(accumulate([correlation - half for correlation in correlations], initial=0.0))
        return sums.index(max(sums))


def _block(found: Trace, block: int) -> list[float]:
    correlations: list[float] = found.correlations[block * _BLOCK_HOPS : (block + 1) * _BLOCK_HOPS].tolist()
    return correlations
