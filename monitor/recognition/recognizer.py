"""Samples in, sightings out. It has no clock and does no I/O, so its result depends on the samples alone."""

from collections.abc import Callable, Iterable

from monitor.base.samples import RATE_HZ, TICK_SAMPLES, Samples
from monitor.recognition.decision.decider import Decider
from monitor.recognition.fingerprint.block import Block, Blocks
from monitor.recognition.search.history import PROBED_TICKS, StreamHistory
from monitor.recognition.search.matcher import Matcher
from monitor.recognition.search.method_search import MethodSearch
from monitor.recognition.sighting import DEFAULT_THRESHOLD, Sighting
from monitor.recognition.tracker import Tracker
from monitor.recognition.tracking.scheduler import CandidateScheduler

__all__ = ["DEFAULT_THRESHOLD", "Matcher", "Recognizer"]

# Search is costlier than following, so while a known reference explains the air, it is rarer and shallower.
_BUSY_TICKS, _BUSY_EFFORT = PROBED_TICKS, 0.125
_WARP_TICKS, _BUSY_WARP_TICKS = 2, 8


class Recognizer:
    """One unbroken stretch of one stream. `scheduler` turns candidates into tracks."""

    def __init__(
        self,
        matcher: Matcher,
        threshold: float = DEFAULT_THRESHOLD,
        scheduler: type[CandidateScheduler] = CandidateScheduler,
    ) -> None:
        self._matcher = matcher
        self._blocks = Blocks()
        self._history = StreamHistory(matcher.methods)
        self._tracker = Tracker(self._history, scheduler(self._history), Decider(threshold))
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
        due = not busy or ticks >= _BUSY_TICKS
        self._searched = tick if due else self._searched
        for search in self._searches:
            if due:
                candidates += search.plain(tick, ticks, _BUSY_EFFORT if busy else 1 / ticks)
            if tick % (_BUSY_WARP_TICKS if busy else _WARP_TICKS) == 1:
                candidates += search.warped(tick)
        return self._tracker.tick(self._matcher, candidates, tick, min(self._history.now, self._consumed) / RATE_HZ)
