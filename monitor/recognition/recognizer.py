"""Samples in, sightings out. It has no clock and does no I/O, so its result depends on the samples alone."""

from collections.abc import Callable, Iterable

from monitor.base.samples import RATE_HZ, TICK_SAMPLES, Samples
from monitor.recognition.budgets import BUDGETS
from monitor.recognition.decision.decider import Decider
from monitor.recognition.decision.judge import Judge
from monitor.recognition.fingerprint.block import Block, Blocks
from monitor.recognition.search.history import PROBED_TICKS, StreamHistory
from monitor.recognition.search.matcher import Matcher
from monitor.recognition.search.method_search import MethodSearch
from monitor.recognition.search.pitches import PitchSchedule
from monitor.recognition.sighting import DEFAULT_THRESHOLD, Sighting
from monitor.recognition.tracker import Tracker
from monitor.recognition.tracking.scheduler import CandidateScheduler

__all__ = ["DEFAULT_THRESHOLD", "Matcher", "Recognizer"]


class Recognizer:
    """One unbroken stretch of one stream.

    `scheduler` turns candidates into tracks. `judge` takes the place of the catalogue's decision model.
    """

    def __init__(
        self,
        matcher: Matcher,
        threshold: float = DEFAULT_THRESHOLD,
        scheduler: type[CandidateScheduler] = CandidateScheduler,
        judge: Judge | None = None,
    ) -> None:
        self._matcher = matcher
        self._blocks = Blocks()
        self._history = StreamHistory(matcher.methods)
        self._judge, self._decider = judge, Decider(threshold, Judge())
        self._tracker = Tracker(self._history, scheduler(self._history), self._decider)
        self._pitches = PitchSchedule()
        self._consumed = self._searched = 0
        self.taps: list[Callable[[Block], None]] = []
        """Each is shown every block once its spectrum and its words are computed, so that it need not repeat that."""
        self.use(matcher)

    @property
    def consumed_s(self) -> float:
        return self._consumed / RATE_HZ

    def use(self, matcher: Matcher) -> None:
        """Search a changed catalogue from now on. Open airings go on."""
        if matcher.models != self._matcher.models:
            self._history.listen_with(matcher.methods)
        self._matcher = matcher
        self._decider.judge = self._judge or Judge(matcher.decision_model)
        self._searches = [MethodSearch(method_history, matcher) for method_history in self._history.method_histories]

    def feed(self, samples: Samples) -> list[Sighting]:
        """Chunks can have any size. Those of a few seconds or more cost least."""
        self._consumed += len(samples)
        return self._hear(self._blocks.feed(samples))

    def finish(self) -> list[Sighting]:
        """The audio stops here: end every open airing."""
        sightings = self._hear(self._blocks.flush(self._history.lag_samples + TICK_SAMPLES // 8))
        self._history.ended = True
        return sightings + self._tracker.finish(self.consumed_s)

    def _hear(self, blocks: Iterable[Block]) -> list[Sighting]:
        sightings = []
        for block in blocks:
            self._history.feed(block)
            for tap in self.taps:
                tap(block)
            for _ in range(len(block) // TICK_SAMPLES):
                self._history.now += TICK_SAMPLES
                sightings += self._tick(self._history.now // TICK_SAMPLES)
        return sightings

    def _tick(self, tick: int) -> list[Sighting]:
        busy, candidates = self._tracker.busy, []
        ticks = tick - self._searched
        # Search is costlier than following, so while a known reference explains the air, it is rarer and shallower.
        due = not busy or ticks >= PROBED_TICKS
        self._searched = tick if due else self._searched
        if track := self._tracker.repitched:
            self._pitches.remember(track.pitch, tick, track.reference.kind == "spot")
        turns = self._pitches.due(tick, busy, self._matcher.has_short_references)
        for search in self._searches:
            if due:
                candidates += search.plain(tick, ticks, BUDGETS.busy_effort if busy else 1 / ticks)
            for turn in turns if search.method.hears_pitch else ():
                candidates += search.warped(tick, *turn, busy=busy)
        return self._tracker.tick(self._matcher, candidates, tick, min(self._history.now, self._consumed) / RATE_HZ)
