"""Recognition by the words alone, without the check of the waveform, to compare methods as their papers do."""

from monitor.recognition.search.candidates import Candidate
from monitor.recognition.search.history import StreamHistory
from monitor.recognition.tracking.fusion import confidence
from monitor.recognition.tracking.scheduler import CandidateScheduler
from monitor.recognition.tracking.word_track import WordTrack
from monitor.recognition.verification.presence import Presence


class _UnverifiedTrack(WordTrack):
    _least_gain = 0.0

    @property
    def evidence(self) -> float:
        return self._word_evidence

    @property
    def presence(self) -> Presence:
        return Presence.WHOLE

    @property
    def confidence(self) -> float:
        return confidence(self.evidence)

    @property
    def admissible(self) -> bool:
        return True

    def _explain(self) -> None:
        self.explained = self.evidence

    def _check(self, history: StreamHistory) -> None:
        """The waveform is never looked at."""


class WordsOnlyScheduler(CandidateScheduler):
    """Follows every candidate by its words."""

    _word_track = _UnverifiedTrack

    def _is_lockable(self, candidate: Candidate) -> bool:
        return False

    def _affords_slope(self, candidate: Candidate, busy: bool) -> bool:
        return True
