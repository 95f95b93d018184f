"""Following a reference by its words, along a line whose slope is the speed, and at any pitch."""

from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import TICK_SAMPLES
from monitor.recognition.fingerprint.waveform import HOP_BITS, HOP_SAMPLES, StreamWaveform
from monitor.recognition.search.candidates import Candidate
from monitor.recognition.search.history import SOUND_MEMORY_SAMPLES, MethodHistory, StreamHistory
from monitor.recognition.search.matcher import LoadedReference
from monitor.recognition.search.scoring import best_span, best_spans
from monitor.recognition.tracking.cusum import EdgeCusum
from monitor.recognition.tracking.fusion import fused_gains
from monitor.recognition.tracking.track import HOPS_A_SECOND, PITCH_TOLERANCE, Track
from monitor.recognition.verification.cells import cells
from monitor.recognition.verification.presence import Presence
from monitor.recognition.verification.trace import LOOSE, Trace, trace

_FIT_HOPS = 86  # 4 s
_SETTLED_SAMPLES = 9 * TICK_SAMPLES  # Once the line is known, it is fitted again only after this long.
_WIDEST_SPEED = 0.055
# Grids of lines, as their shifts in hops and their speeds.
_SHIFTS_HOPS = np.linspace(-1.5, 1.5, 7)
_ANY_SPEED = np.reshape(np.meshgrid(_SHIFTS_HOPS, np.linspace(1 - _WIDEST_SPEED, 1 + _WIDEST_SPEED, 9)), (2, -1))
_NEAR_SPEEDS = np.reshape(np.meshgrid(_SHIFTS_HOPS, np.linspace(-0.015, 0.015, 3)), (2, -1))
_PITCH_CLIMBS = (0.004, 0.002)
_LEAST_HOPS = 80  # 3.7 s. With speed and pitch both free, a bar of another tune can fit for less.
_LEAST_PITCH, _LEAST_SPEED = 0.005, 0.0008
_SPEED_ERROR = 0.04  # Of a line fitted to one second.
_IN_TUNE = 0.38  # A correlation that a better pitch would hardly raise.
_WORTH_TUNING = 10.0  # In nats. On held-out audio 99% of true copies had more at first, and 12% of the others.
_PROMISING = 12.0
LEAST_GAIN = 0.45  # A hop. The waveform could not confirm anything fainter under a warp.
_QUIET_HOPS = 12
_REACH_HOPS = 4
_REGAINED = 20.0
_TOLL_SHARE = 0.35  # A play extends only where the words reach this share of their usual gain.
_TOLL_KEPT = 0.9  # It sinks slowly, or the next item would set its own standard.
_CHECK_RADIUS_BITS = 192
_CHECK_HOPS = SOUND_MEMORY_SAMPLES // HOP_SAMPLES - 8
_LEAST_WAVEFORM_RATE = 4.0  # In nats a second. Words alone follow any music with the same chords.
_IDENTIFIED = 25.0
_CHECKED_ENOUGH = 70.0


class WordTrack(Track):
    _least_gain = LEAST_GAIN

    def __init__(self, loaded: LoadedReference, method_histories: list[MethodHistory], candidate: Candidate) -> None:
        super().__init__(loaded, method_histories, warped=True)
        self.pitch = candidate.pitch
        self._pivot = (candidate.first_sample + candidate.end_sample) / 2 / HOP_SAMPLES
        self._reference_pivot = self._pivot + candidate.offset_samples / HOP_SAMPLES
        self._origin = self._pivot, self._reference_pivot
        self._moments = np.zeros(5)
        self._ahead = EdgeCusum(_REGAINED)
        self._words = self._waveform = self._toll = self._correlation = 0.0
        self._checked = self._climbs = self._correlated_hops = 0

    @classmethod
    def acquire(cls, history: StreamHistory, loaded: LoadedReference, candidate: Candidate) -> Self | None:
        """Fit a line through the candidate, and if the words hold along it, look back to where they began."""
        track = cls(loaded, history.method_histories, candidate)
        hops = history.words_range
        recent = hops[-_FIT_HOPS if candidate.pitch == 1.0 else -_FIT_HOPS // 2 :]
        score, first, end = best_span(track._fit(recent, *_ANY_SPEED))
        if score < _PROMISING or score < cls._least_gain * (end - first):
            return None
        track._tune_pitch(recent[first:end][-_FIT_HOPS // 2 :])
        track._moments[:] = 0
        if first > _QUIET_HOPS:  # It began within the stretch already seen.
            hops = recent
        track._look_back(track._fit(hops, *_ANY_SPEED), hops)
        track._check(history)
        return track

    @property
    def evidence(self) -> float:
        words = self._word_evidence
        # Short blocks of pure tones correlate by chance, so the words must agree for long enough too.
        return min(self._waveform + min(0.1 * words, 8.0), words / len(self._method_histories) ** 0.5)

    @property
    def _word_evidence(self) -> float:
        return self._words + self._ahead.evidence

    @property
    def identified(self) -> bool:
        return self._waveform >= _IDENTIFIED

    @property
    def presence(self) -> Presence:
        return super().presence if self.admissible else Presence.FOREIGN

    @property
    def confidence(self) -> float:
        return super().confidence if self.admissible else 0.0

    @property
    def admissible(self) -> bool:
        """An unchanged copy holds a lock. What only passes the loose check has the same notes, and is no copy."""
        hops = max(self.end - self.first, 1)
        speed_error = _SPEED_ERROR / (hops / HOPS_A_SECOND) ** 1.5
        changed = abs(self.pitch - 1) > _LEAST_PITCH or abs(self.speed - 1) > _LEAST_SPEED + speed_error
        return changed and hops >= min(_LEAST_HOPS, 0.8 * self._audible_hops)

    @property
    def hopeless(self) -> bool:
        seconds = self._correlated_hops / HOPS_A_SECOND
        return super().hopeless or self._waveform < _LEAST_WAVEFORM_RATE * (min(seconds, 6) - 1)

    @property
    def reach_hops(self) -> float:
        return _REACH_HOPS if self.admissible else 0

    def reference_at(self, hop: float) -> float:
        return self._reference_pivot + self.speed * (hop - self._pivot)

    def follow(self, history: StreamHistory) -> None:
        hops = history.words_range[-_FIT_HOPS:]
        settled = self.end - self.first > _FIT_HOPS
        # Settled tracks move on the same ticks, so that rivals are compared on the same air.
        resting = settled and not history.ended and history.now % _SETTLED_SAMPLES
        if resting or hops.stop <= self.followed:
            return
        first, self.followed = self.followed, hops.stop
        if history.method_histories is self._method_histories:
            shifts, speeds = _NEAR_SPEEDS if settled else _ANY_SPEED
            gains = self._fit(hops, shifts, self.speed + speeds if settled else speeds)
            self._advance(gains[first - hops.start :], first)
            self._check(history)

    def _fit(self, hops: range, shifts: NDArray[np.float64], speeds: NDArray[np.float64]) -> NDArray[np.float32]:
        """Try lines near the present one, move towards the best, and return its gains."""
        pivot = max(self._pivot, hops.start + len(hops) / 3)
        origins = self.reference_at(pivot) + shifts - speeds * (pivot - hops.start)
        scores = self._scores(hops, origins, speeds, self.pitch)
        totals = reduce(np.add, map(best_spans, scores))
        best = totals.argmax()
        gains = fused_gains([lines[best] for lines in scores])
        score, first, end = best_span(gains)
        if score >= _PROMISING:
            shares = np.exp((totals / totals[best] - 1) / 0.03)
            shares /= shares.sum()
            origin, speed = shares @ origins, shares @ speeds
            middle = (first + end) / 2
            self._toll = max(_TOLL_SHARE * score / (end - first), _TOLL_KEPT * self._toll)
            self._steer(hops.start + middle, float(origin + speed * middle), float(speed), end - first, score)
        return gains

    def _steer(self, hop: float, reference_hop: float, speed: float, length_hops: int, weight: float) -> None:
        """The line passes through the newest fit, with the slope of a regression through all of them."""
        self._pivot, self._reference_pivot = hop, reference_hop
        x, y, spread = hop - self._origin[0], reference_hop - self._origin[1], length_hops**2 / 12
        self._moments += weight * np.array([1, x, y, x * x + spread, x * y + spread * speed])
        total, sum_x, sum_y, sum_xx, sum_xy = self._moments.tolist()
        slope = (sum_xy - sum_x * sum_y / total) / (sum_xx - sum_x * sum_x / total)
        self.speed = min(max(slope, 1 - 1.2 * _WIDEST_SPEED), 1 + 1.2 * _WIDEST_SPEED)

    def _tune_pitch(self, hops: range) -> None:
        if not any(method_history.method.pitches for method_history in self._method_histories):
            return
        line = np.array([self.reference_at(hops.start)]), np.array([self.speed])
        below, at, above = (
            max(best_span(lines[0])[0] for lines in self._scores(hops, *line, self.pitch + step))
            for step in (-PITCH_TOLERANCE, 0.0, PITCH_TOLERANCE)
        )
        bend = 2 * at - below - above
        steps = (above - below) / (2 * bend) if bend > 0 else np.sign(above - below)
        self.pitch += PITCH_TOLERANCE * min(max(float(steps), -1.5), 1.5)
        if abs(self.pitch - 1) < PITCH_TOLERANCE / 2:
            self.pitch = 1.0

    def _look_back(self, gains: NDArray[np.float32], hops: range) -> None:
        anchor, back = min(max(round(self._pivot) - hops.start, 0), len(hops)), EdgeCusum(_REGAINED)
        self.first = self.end = self._checked = hops.start + anchor
        self.reference_first = self.reference_end = self.reference_at(self.end)
        for skipped, steps in back.take((gains[:anchor][::-1] - self._toll).tolist(), 1):
            self._extend_back(hops.start + anchor - steps[-1], skipped)
        self._words, self._checked, self.followed = back.evidence, self.first, hops.stop
        self._advance(gains[anchor:], self.end)

    def _advance(self, gains: NDArray[np.float32], first: int) -> None:
        for skipped, steps in self._ahead.take((gains - self._toll).tolist(), first):
            self._extend(steps[-1] + 1, skipped)
        self._explain()

    def _explain(self) -> None:
        self.explained = (self.end - self.first) * self._correlation / max(self._correlated_hops, 1)

    def _check(self, history: StreamHistory) -> None:
        """Trace the waveform of what the words have newly claimed. The first few traces also refine the pitch."""
        first = max(self._checked, history.waveform_end - _CHECK_HOPS)
        wanted = not self._inspection.settled or self._waveform < _CHECKED_ENOUGH
        if not wanted or self.end - first < HOPS_A_SECOND / 2:
            return
        self._checked = history.waveform_end
        heard, found, pitch = self._trace(history, first, self.pitch)
        hopeful = self._word_evidence >= 2 * _PROMISING and best_span(found.gains)[0] >= _WORTH_TUNING
        if hopeful and self._climbs < len(_PITCH_CLIMBS) and found.correlations[: self.end - first].mean() < _IN_TUNE:
            tried = [self._trace(history, first, self.pitch + sign * _PITCH_CLIMBS[self._climbs]) for sign in (1, -1)]
            self._climbs += 1
            heard, found, pitch = max((heard, found, pitch), *tried, key=lambda each: each[1].correlations.mean())
        if (gained := best_span(found.gains)[0] - LOOSE.jump_cost) > 0:
            self._waveform += gained
            self.pitch = pitch
        claimed = found.correlations[: round((self.end - first) * pitch)]
        if not self._inspection.settled:
            word_gain = self._word_evidence / (1 - _TOLL_SHARE) / (self.end - self.first)
            self._inspection.add(cells(heard, self.loaded.waveform, found, 0, len(claimed)), word_gain, 0.0)
        self._correlation += float(claimed.sum())
        self._correlated_hops += len(claimed)
        self._explain()

    def _trace(self, history: StreamHistory, first: int, pitch: float) -> tuple[StreamWaveform, Trace, float]:
        heard, signs = history.restored(first, self._checked, pitch), self.loaded.waveform.signs
        offset, drift = self.reference_at(first) * HOP_BITS, self.speed / pitch - 1
        return heard, trace(heard.planes, signs, offset, _CHECK_RADIUS_BITS, LOOSE, drift), pitch
