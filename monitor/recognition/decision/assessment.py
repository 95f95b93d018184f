"""When an airing is judged, and judged again."""

from collections.abc import Sequence

from monitor.recognition.budgets import BUDGETS
from monitor.recognition.decision.judge import Judge
from monitor.recognition.decision.rules import RULES
from monitor.recognition.tracking.track import HOPS_A_SECOND, Track

LIKELY = 0.5
_SURE = 0.97
_FIRST_STEP_HOPS, _LONGEST_STEP_HOPS = 8, 12 * HOPS_A_SECOND


class Assessment:
    """The confidence in one track of music, or in all the tracks of a spot, as of the last look.

    A look costs as much as the airing is long, so each waits until the airing has grown by a share. The last comes
    when the air after it has been heard too.
    """

    def __init__(self, judge: Judge, threshold: float) -> None:
        self._judge, self._threshold = judge, threshold
        self.confidence = 0.0
        self._due_hops = 0.0
        self._seen: tuple[int, int, int] | None = None
        self._settled = False

    @property
    def judged_until(self) -> int:
        return self._seen[1] if self._seen else 0

    def update(self, tracks: Sequence[Track], closing: bool) -> None:
        first, end = tracks[0].first, max(track.end for track in tracks)
        beyond = min(max(track.followed for track in tracks) - end, BUDGETS.beyond_hops)
        last = closing or beyond == BUDGETS.beyond_hops
        if self._settled or self._seen == (first, end, beyond) or not (last or end - first >= self._due_hops):
            return
        self._seen, self.confidence = (first, end, beyond), self._judge.confidence(tracks)
        hops = end - first
        growth = 2 if self.confidence >= _SURE else 0.3
        self._due_hops = hops + min(max(_FIRST_STEP_HOPS, growth * hops), _LONGEST_STEP_HOPS)
        if tracks[0].reference.kind == "music":
            # A song may go on with an edit or a wrong repeat, which must not undo what was heard of it.
            enough = RULES.settling_s * HOPS_A_SECOND
            if hops < enough:
                self._due_hops = min(self._due_hops, enough)
            self._settled = hops >= enough and self.confidence >= max(RULES.settling_confidence, self._threshold)
            if self._settled:
                tracks[0].stop_comparing()
