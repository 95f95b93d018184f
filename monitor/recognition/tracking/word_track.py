"""Following a reference by its words, along a line whose slope is the speed, and at any pitch."""

from copy import copy
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import TICK_SAMPLES
from monitor.recognition.budgets import BUDGETS
from monitor.recognition.fingerprint.waveform import HOP_BITS, HOP_SAMPLES
from monitor.recognition.search.candidates import Candidate
from monitor.recognition.search.history import SOUND_MEMORY_SAMPLES, MethodHistory, StreamHistory
from monitor.recognition.search.matcher import LoadedReference
from monitor.recognition.search.scoring import best_span, best_spans
from monitor.recognition.tracking.cusum import EdgeCusum
from monitor.recognition.tracking.fusion import fused_gains
from monitor.recognition.tracking.track import HOPS_A_SECOND, PITCH_TOLERANCE, Track
from monitor.recognition.verification.cells import Comparison
from monitor.recognition.verification.trace import LOOSE, Trace, trace

_FIT_HOPS = 86  # 4 s
_SETTLED_SAMPLES = 9 * TICK_SAMPLES  # Once the line is known, it is fitted again only after this long.
_FIRST_LOOK_HOPS = 180  # Over more, the first estimate of the speed would lose the line.
_SLOWEST, _FASTEST = 0.72, 1.28
_SHIFTS_HOPS = np.linspace(-1.5, 1.5, 7)


def _grid(speeds: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Lines to try, as their shifts in hops and their speeds, both relative to the present line."""
    shifts, slopes = np.meshgrid(_SHIFTS_HOPS, speeds)
    return shifts.ravel(), slopes.ravel()


_WIDE_LINES = _grid(np.linspace(-0.24, 0.24, 13))
_LOOSE_LINES = _grid(np.linspace(-0.055, 0.055, 9))
_NEAR_LINES = _grid(np.linspace(-0.015, 0.015, 3))
_PARALLEL_LINES = _grid(np.zeros(1))
_TELLS_TEMPO_HOPS = 30
_BRIEF_HOPS = 54  # The line of a reference under 2.5 s cannot tell its speed, so that is taken from its pitch.
_SAME_CHANGE = 0.005  # Speed and pitch this close are one change, of which the line is the better measure.
_WIDE_MARGIN = 1.1  # A tempo far from the usual ones must fit this much better to be believed.
_STRAIGHT, _USUAL_BONUS = 0.008, 1.03
_PITCH_CLIMBS = (0.004, 0.002)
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
_SHORT_GAIN, _LEAST_SHORT_NATS = 0.35, 11.0  # A hop, and in all: what the whole of a short reference must score.
_MOST_OF_IT = 0.7


def scaled(nats: float, loaded: LoadedReference) -> float:
    """A score that is asked of the words, or less of a reference that is too short to reach it."""
    return min(nats, max(_SHORT_GAIN * loaded.audible_hops, min(_LEAST_SHORT_NATS, 0.7 * nats)))


class WordTrack(Track):
    _least_gain = LEAST_GAIN

    def __init__(self, loaded: LoadedReference, method_histories: list[MethodHistory], candidate: Candidate) -> None:
        super().__init__(loaded, method_histories, warped=True)
        self._brief = loaded.audible_hops < _BRIEF_HOPS
        self._set_pitch(candidate.pitch)
        self._pivot = (candidate.first_sample + candidate.end_sample) / 2 / HOP_SAMPLES
        self._reference_pivot = self._pivot + candidate.offset_samples / HOP_SAMPLES
        self._origin = self._pivot, self._reference_pivot
        self._moments = np.zeros(5)
        self._ahead = EdgeCusum(_REGAINED)
        self._words = self._waveform = self._toll = self._correlation = 0.0
        self._checked = self._climbs = self._correlated_hops = 0
        self._believed = False
        self._early_traces: list[tuple[NDArray[np.uint64], Trace, range, float]] = []
        """Those from before it was believed, which are made into cells only then."""

    @classmethod
    def acquire(cls, history: StreamHistory, loaded: LoadedReference, candidate: Candidate) -> Self | None:
        """Fit a line through the candidate, and if the words hold along it, look back to where they began."""
        track = cls(loaded, history.method_histories, candidate)
        hops = history.words_range[-_FIRST_LOOK_HOPS:]
        until = min(hops.stop, candidate.end_sample // HOP_SAMPLES + _QUIET_HOPS)
        recent = range(hops.start, until)[-_FIT_HOPS if candidate.pitch == 1.0 else -_FIT_HOPS // 2 :]
        tells_tempo = candidate.end_sample - candidate.first_sample >= _TELLS_TEMPO_HOPS * HOP_SAMPLES
        if not track._brief and (candidate.pitch != 1.0 or tells_tempo):
            track._guess_speed(recent[-_FIT_HOPS * 2 // 3 :])
        score, first, end = best_span(track._fit(recent, _LOOSE_LINES))
        if score < scaled(_PROMISING, loaded) or score < cls._least_gain * (end - first):
            return None
        track._tune_pitch(recent[first:end][-_FIT_HOPS // 2 :])
        track._moments[:] = 0
        if first > _QUIET_HOPS:  # It began within the stretch already seen.
            hops = range(recent.start, hops.stop)
        track._look_back(track._fit(hops, _LOOSE_LINES), hops)
        track._check(history)
        return track

    @property
    def evidence(self) -> float:
        words = self._word_evidence
        # Short blocks of pure tones correlate by chance, so the words must agree for long enough too.
        allowance = (
            BUDGETS.worth_judging / scaled(BUDGETS.worth_judging, self.loaded) / len(self._method_histories) ** 0.5
        )
        return min(self._waveform + min(0.1 * words, 8.0), words * allowance)

    @property
    def _word_evidence(self) -> float:
        return self._words + self._ahead.evidence

    @property
    def believable(self) -> bool:
        """Words alone follow any music with the same chords, so they suffice only for most of a reference."""
        most_of_it = self.end - self.first >= _MOST_OF_IT * self.loaded.audible_hops
        enough = self._word_evidence >= scaled(BUDGETS.words_worth_judging, self.loaded)
        return super().believable or (most_of_it and enough)

    @property
    def identified(self) -> bool:
        return self._waveform >= _IDENTIFIED

    @property
    def changed(self) -> bool:
        return abs(self.pitch - 1) > _LEAST_PITCH or abs(self.speed - 1) > _LEAST_SPEED + self._speed_error

    @property
    def hopeless(self) -> bool:
        seconds = self._correlated_hops / HOPS_A_SECOND
        return super().hopeless or self._waveform < _LEAST_WAVEFORM_RATE * (min(seconds, 6) - 1)

    @property
    def reach_hops(self) -> float:
        """Until its change is beyond doubt, the waveform may yet hold a lock."""
        return _REACH_HOPS if self.changed and self.end - self.first > _FIT_HOPS else 0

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
            self._straighten(hops)
            gains = self._fit(hops, _NEAR_LINES if settled else _LOOSE_LINES)
            self._advance(gains[first - hops.start :], first)
            self._settle_pitch()
            if self._wants_cells(first):
                hops, origin = range(first, self.followed), self.reference_at(first)
                self.comparison.compare_spectra(history, hops, origin, self.speed, self.pitch)
            self._check(history)

    def reviewed(self, history: StreamHistory) -> Self:
        """Walk back along the line, fitting it again at each step, for as long as the words hold."""
        remembered = history.words_range.start if history.method_histories is self._method_histories else self.first
        walker, back, steps = copy(self), EdgeCusum(_REGAINED), []
        walker._moments = self._moments.copy()
        end, known_from = self.followed, self.first
        while end > max(remembered, self.first - BUDGETS.beyond_hops) and walker.reference_at(end) > 0:
            hops = range(max(remembered, end - _FIT_HOPS), end)
            gains = walker._fit(hops, _NEAR_LINES, backwards=True)
            hops = hops[-_FIT_HOPS // 2 :]
            earlier = range(hops.start, min(hops.stop, known_from))
            tolled = gains[-len(hops) :][: len(earlier)][::-1] - self._toll
            for skipped, taken in back.take(tolled.tolist(), -earlier.stop + 1):
                self._note_gap(self.first - skipped, self.first)
                self.first, self.reference_first = -taken[-1], walker.reference_at(-taken[-1])
            steps.append((hops, walker.reference_at(hops.start), walker.speed))
            end = hops.start
        self._words += back.evidence
        self.comparison, self.comparing = Comparison(self.loaded, max(end, self.first - BUDGETS.beyond_hops)), True
        for hops, origin, speed in steps:
            self.comparison.compare_spectra(history, hops, origin, speed, self.pitch)
        for planes, found, hops, pitch in self._early_traces:
            self.comparison.compare_waveforms(planes, found, hops, pitch)
        self._early_traces, self._believed = [], True
        self._explain()
        return self

    def _set_pitch(self, pitch: float) -> None:
        self.pitch = pitch
        self.speed = pitch if self._brief else self.speed

    def _settle_pitch(self) -> None:
        """The pitch has mostly changed with the speed, or not at all. Its own estimate is the rougher one."""
        hops, apart = self.end - self.first, abs(self.speed - self.pitch)
        if self.pitch != 1.0 and apart < _SAME_CHANGE and hops > 2 * _FIT_HOPS:
            self.pitch = self.speed
        elif abs(self.pitch - 1) < PITCH_TOLERANCE and apart > _SAME_CHANGE + self._speed_error:
            self.pitch = 1.0

    @property
    def _speed_error(self) -> float:
        error: float = _SPEED_ERROR / (max(self.end - self.first, 1) / HOPS_A_SECOND) ** 1.5
        return error

    def _guess_speed(self, hops: range) -> None:
        """A changed pitch comes with the same change of speed, or with none. At the true pitch any tempo may."""
        shifts, speeds = _WIDE_LINES if self.pitch == 1.0 else _grid(np.array([0, self.pitch - 1]))
        totals = self._totals(hops, shifts, 1 + speeds)
        if self.pitch != 1.0 or totals.max() > _WIDE_MARGIN * totals[np.abs(speeds) < 0.05].max():
            self.speed = 1 + float(speeds[totals.argmax()])

    def _straighten(self, hops: range) -> None:
        """A slope that was fitted to a moment can be far off. Start it afresh, if one of the usual two fits as well."""
        usual = np.array([self.pitch, 1.0])
        if self._brief or abs(self.pitch - 1) < PITCH_TOLERANCE or np.abs(usual - self.speed).min() < _STRAIGHT:
            return
        shifts, speeds = _grid(np.array([self.speed, *usual]))
        totals = self._totals(hops, 2 * shifts, speeds)
        best = (totals * np.where(speeds == self.speed, 1, _USUAL_BONUS)).argmax()
        if speeds[best] != self.speed and totals[best] >= _PROMISING:
            self.speed, self._moments[:] = float(speeds[best]), 0
            self._reference_pivot += 2 * shifts[best]

    def _totals(self, hops: range, shifts: NDArray[np.float64], speeds: NDArray[np.float64]) -> NDArray[np.float64]:
        """The score of each line that has one of these speeds, and passes the pivot at its shift."""
        origins = self._reference_pivot + shifts - speeds * (self._pivot - hops.start)
        return reduce(np.add, map(best_spans, self._scores(hops, origins, speeds, self.pitch)))

    def _fit(
        self, hops: range, lines: tuple[NDArray[np.float64], NDArray[np.float64]], backwards: bool = False
    ) -> NDArray[np.float32]:
        """Try lines near the present one, move towards the best, and return its gains."""
        lines = _PARALLEL_LINES if self._brief else lines
        pivot = hops.stop - len(hops) / 3 if backwards else max(self._pivot, hops.start + len(hops) / 3)
        speeds = self.speed + lines[1]
        origins = self.reference_at(pivot) + lines[0] - speeds * (pivot - hops.start)
        scores = self._scores(hops, origins, speeds, self.pitch)
        totals = reduce(np.add, map(best_spans, scores))
        best = totals.argmax()
        gains = fused_gains([lines[best] for lines in scores])
        score, first, end = best_span(gains)
        if score >= scaled(_PROMISING, self.loaded):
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
        self.speed = self.pitch if self._brief else min(max(slope, _SLOWEST), _FASTEST)

    def _tune_pitch(self, hops: range) -> None:
        if not any(method_history.method.hears_pitch for method_history in self._method_histories):
            return
        line = np.array([self.reference_at(hops.start)]), np.array([self.speed])
        below, at, above = (
            max(best_span(lines[0])[0] for lines in self._scores(hops, *line, self.pitch + step))
            for step in (-PITCH_TOLERANCE, 0.0, PITCH_TOLERANCE)
        )
        bend = 2 * at - below - above
        steps = (above - below) / (2 * bend) if bend > 0 else np.sign(above - below)
        pitch = self.pitch + PITCH_TOLERANCE * min(max(float(steps), -1.5), 1.5)
        self._set_pitch(1.0 if abs(pitch - 1) < PITCH_TOLERANCE / 2 else pitch)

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
        fresh = self.end - first >= min(HOPS_A_SECOND, self.loaded.audible_hops) / 2
        beyond = self._wants_cells(first) and first - self.end < BUDGETS.beyond_hops / 2
        if not (beyond or (fresh and (self.comparing or not self._believed))) or history.waveform_end <= first + 2:
            return
        self._checked = history.waveform_end
        planes, found, pitch = self._trace(history, first, self.pitch)
        hopeful = (
            fresh
            and self._word_evidence >= scaled(2 * _PROMISING, self.loaded)
            and best_span(found.gains)[0] >= _WORTH_TUNING
        )
        if hopeful and self._climbs < len(_PITCH_CLIMBS) and found.correlations[: self.end - first].mean() < _IN_TUNE:
            tried = [self._trace(history, first, self.pitch + sign * _PITCH_CLIMBS[self._climbs]) for sign in (1, -1)]
            self._climbs += 1
            planes, found, pitch = max((planes, found, pitch), *tried, key=lambda each: each[1].correlations.mean())
        if self._believed:
            self.comparison.compare_waveforms(planes, found, range(first, self._checked), pitch)
        else:
            self._early_traces.append((planes.copy(), found, range(first, self._checked), pitch))
        if not fresh:
            return
        if (gained := best_span(found.gains)[0] - LOOSE.jump_cost) > 0:
            self._waveform += gained
            self._set_pitch(pitch)
        claimed = found.correlations[: round((self.end - first) * pitch)]
        self._correlation += float(claimed.sum())
        self._correlated_hops += len(claimed)
        self._explain()

    def _trace(self, history: StreamHistory, first: int, pitch: float) -> tuple[NDArray[np.uint64], Trace, float]:
        planes, signs = history.restored(first, self._checked, pitch), self.loaded.waveform.signs
        offset, drift = self.reference_at(first) * HOP_BITS, self.speed / pitch - 1
        return planes, trace(planes, signs, offset, _CHECK_RADIUS_BITS, LOOSE, drift), pitch
