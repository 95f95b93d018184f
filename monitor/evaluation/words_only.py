"""Recognition by the words alone, without the check of the waveform, to compare methods as their papers do."""

from collections.abc import Sequence

from monitor.recognition.decision.judge import Judge
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.search.candidates import Candidate
from monitor.recognition.search.history import StreamHistory
from monitor.recognition.tracking.scheduler import CandidateScheduler
from monitor.recognition.tracking.track import Track
from monitor.recognition.tracking.word_track import WordTrack

_EVEN_EVIDENCE, _STEEPNESS = 24.0, 6.0
_LEAST_EVIDENCE = 14.0


class _WordsOnlyJudge(Judge):
    """Its confidence only ranks the airings by their evidence, for a sweep of the threshold. 30 nats give 0.8."""

    def confidence(self, tracks: Sequence[Track]) -> float:
        odds: float = (max(track.evidence for track in tracks) / _EVEN_EVIDENCE) ** _STEEPNESS
        return odds / (1 + odds)


class _UnverifiedTrack(WordTrack):
    _least_gain = 0.0

    @property
    def evidence(self) -> float:
        return self._word_evidence

    @property
    def believable(self) -> bool:
        return self.evidence >= _LEAST_EVIDENCE

    @property
    def changed(self) -> bool:
        return True

    def _explain(self) -> None:
        self.explained = self.evidence

    def _check(self, history: StreamHistory) -> None:
        """The waveform is never looked at."""


class _WordsOnlyScheduler(CandidateScheduler):
    """Follows every candidate by its words."""

    _word_track = _UnverifiedTrack

    def _is_lockable(self, candidate: Candidate) -> bool:
        return False

    def _affords_slope(self, matcher: Matcher, candidate: Candidate, busy: bool) -> bool:
        return True


def words_only(matcher: Matcher, threshold: float) -> Recognizer:
    return Recognizer(matcher, threshold, _WordsOnlyScheduler, _WordsOnlyJudge())
