"""When each second of a stretch of audio was on the air. The sender's clock is never quite ours."""

from bisect import bisect_right

_ERROR_S = 0.1
_MOST_ANCHORS = 512  # With a sender's clock 0.1% off they reach 14 hours back, and times before that are extrapolated.


class Anchors:
    def __init__(self, start: float) -> None:
        self._audio_s = [0.0]
        self._origins = [start]

    def note(self, audio_s: float, instant: float) -> None:
        """Note the instant at which a point of the audio aired, if the last anchor misplaces it."""
        if abs(instant - audio_s - self._origins[-1]) > _ERROR_S:
            self._audio_s = [*self._audio_s[-_MOST_ANCHORS:], audio_s]
            self._origins = [*self._origins[-_MOST_ANCHORS:], instant - audio_s]

    def instant_of(self, audio_s: float) -> float:
        return audio_s + self._origins[max(0, bisect_right(self._audio_s, audio_s) - 1)]
