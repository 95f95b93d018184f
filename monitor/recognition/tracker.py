"""Keeping the tracks moving, and bringing those that can be believed before the decider."""

from monitor.recognition.budgets import BUDGETS
from monitor.recognition.decision.assessment import LIKELY
from monitor.recognition.decision.decider import Decider
from monitor.recognition.search.candidates import Candidate
from monitor.recognition.search.history import StreamHistory
from monitor.recognition.search.matcher import Matcher
from monitor.recognition.sighting import Sighting
from monitor.recognition.tracking.scheduler import CandidateScheduler
from monitor.recognition.tracking.track import PITCH_TOLERANCE, Track

_FORGET_TICKS = 64
_LATE_HOPS = 8


class Tracker:
    def __init__(self, history: StreamHistory, scheduler: CandidateScheduler, decider: Decider) -> None:
        self._history = history
        self._scheduler, self._decider = scheduler, decider
        self._prospects: list[Track] = []
        """Tracks that are not yet believed."""
        self.busy = False
        """Whether a known reference explains the air."""
        self.repitched: Track | None = None
        """The track that explains the air, if its pitch is changed."""
        self._undecided, self._steady = False, True

    def tick(self, matcher: Matcher, candidates: list[Candidate], tick: int, now_s: float) -> list[Sighting]:
        period = BUDGETS.steady_follow_ticks if self._steady and not self._prospects else BUDGETS.follow_ticks
        due = self._undecided or tick % period == 0
        self._follow(due)
        if candidates:
            self._prospects += self._scheduler.prospects(matcher, candidates, tick, self._tracks(), self.busy)
        if self._prospects and self._promote() and not due:
            due = True
            self._follow(everything=True)  # Rivals are compared on the same air.
        if tick % _FORGET_TICKS == 0:
            self._decider.forget(self._history.waveform_end)
        if not (due and self._decider.open):
            return []
        sightings = self._decider.rule(now_s)
        for airing in self._decider.just_billed:
            if airing.reference.kind == "spot":
                self._prospects += self._scheduler.restart(airing.loaded, airing.end, self._tracks())
        heard = [airing.main for airing in self._decider.open if airing.confidence >= LIKELY and airing.sounding]
        self.busy = bool(heard)
        self.repitched = next((track for track in heard if abs(track.pitch - 1) > PITCH_TOLERANCE), None)
        self._undecided = self._decider.undecided
        self._steady = all(airing.steady for airing in self._decider.open)
        return sightings

    def finish(self, now_s: float) -> list[Sighting]:
        self._follow(everything=True)
        self._promote()
        return self._decider.rule(now_s, last=True)

    def _follow(self, everything: bool) -> None:
        """Follow everything, or only the prospects that are cheap to follow."""
        for track in self._tracks() if everything else self._prospects:
            if everything or not track.warped:
                track.follow(self._history)

    def _tracks(self) -> list[Track]:
        return self._prospects + [track for airing in self._decider.open for track in airing.live]

    def _promote(self) -> bool:
        believed = [track for track in self._prospects if track.believable]
        waiting = [track for track in self._prospects if track not in believed and not track.hopeless]
        self._prospects = sorted(waiting, key=lambda track: -track.evidence)[: BUDGETS.prospects]
        for track in believed:
            self._decider.admit(track := track.reviewed(self._history))
            if track.reference.kind == "spot" and track.reference_first > track.loaded.audible_edges[0] + _LATE_HOPS:
                self._prospects += self._scheduler.restart(track.loaded, track.first, self._tracks())
        return bool(believed)
