"""Which segments of an HLS playlist are new, and when they aired. No I/O.

Without PROGRAM-DATE-TIME, a segment is taken to have ended when it appeared. Segments can appear late but never early,
so the promptest of the recent ones sets the time. Two in a row that are equally late, and later than is usual for this
sender, show that it has left something out.
"""

from collections import deque
from dataclasses import dataclass, replace
from itertools import accumulate

from monitor.sources.clock import JUMP_S, MOST_BACKLOG_S, MOST_SLEW
from monitor.sources.hls.playlist import MediaPlaylist, MediaSegment

_JOIN_SEGMENTS = 3
_RECENT = 8
_PAUSE_S = 3  # A segment that is later than this after a discontinuity shows that the sender paused.
_SCATTER_S = 1.25  # Polling makes segments that are equally late seem to differ by up to this much.
_UNUSUAL_S = 0.5  # A segment is unusually late if it is this much later than any of the recent ones.
_GONE = "HLS segments were gone before they could be fetched"
_PAUSED = "the sender left out some audio"
_EARLIEST = 1e9  # An encoder whose clock was never set says 1970 or 2000.
_MOST_AHEAD_S = 86400


@dataclass(frozen=True, slots=True)
class Due:
    segment: MediaSegment
    start: float
    loss: str | None
    """Why audio is missing before this segment, if any is."""


class PlaylistCursor:
    """The position in a playlist. It outlasts connections, so that a new one goes on where the last stopped."""

    def __init__(self, believe_dates: bool) -> None:
        self._believe_dates = believe_dates
        self.wanted: int | None = None
        """The number of the next segment to fetch."""
        self._next_start = 0.0
        self._edge: int | None = None
        self._lateness: deque[float] = deque(maxlen=_RECENT)
        self._held_late_s = 0.0
        """How late the segments were that are held back."""
        self._resumed = False
        self.dated = False
        """Whether the last playlist stated times that are believed."""
        self.undecided = False
        """Whether segments are held back until the next one shows when they aired."""

    @property
    def appeared_at(self) -> float:
        """When the last segment that is done would have been seen, if it had been as prompt as the promptest."""
        return self._next_start + min(self._lateness, default=0)

    def is_beyond(self, playlist: MediaPlaylist) -> bool:
        """Whether the playlist ends before the last segment that was heard."""
        return self.wanted is not None and bool(playlist.segments) and playlist.segments[-1].sequence + 1 < self.wanted

    def resume(self, playlist: MediaPlaylist) -> None:
        """A new connection starts with this playlist."""
        self._edge, self._resumed = None, True
        if self.is_beyond(playlist):
            self.wanted = None

    def due(self, playlist: MediaPlaylist, now: float) -> list[Due]:
        """The segments to fetch from a playlist that has just been loaded. Call `done` for each."""
        segments = playlist.segments
        if not segments:
            return []
        edge, self.dated = segments[-1].sequence, self._stated(segments[-1], now) is not None
        grew = self._edge is not None and edge > self._edge
        window = playlist.skipped + len(segments)
        restarted = self.wanted is not None and edge + window < self.wanted  # A smaller step is a stale cache.
        self._edge = edge if restarted or self._edge is None else max(edge, self._edge)
        if restarted:
            self.wanted, grew = segments[0].sequence - 1, True
        if self.wanted is None:
            new = segments if playlist.ended else segments[-_JOIN_SEGMENTS:]
        else:
            new = [segment for segment in segments if segment.sequence >= self.wanted]
        # Only by seeing the playlist grow can we tell when its last segment appeared.
        if not new or not (grew or playlist.ended or self._stated(new[0], now) is not None):
            return []
        lost = self.wanted is not None and new[0].sequence > self.wanted
        found = self._timed(new, now, lost, playlist)
        self.undecided = not found
        return [
            replace(due, start=stated, loss=due.loss if lost else None)
            if (stated := self._stated(due.segment, now))
            else due
            for due in found
        ]

    def done(self, due: Due) -> None:
        self.wanted, self._next_start = due.segment.sequence + 1, due.start + due.segment.duration_s

    def _stated(self, segment: MediaSegment, now: float) -> float | None:
        at = segment.aired_at
        return at if self._believe_dates and at is not None and _EARLIEST < at < now + _MOST_AHEAD_S else None

    def _timed(self, new: list[MediaSegment], now: float, lost: bool, playlist: MediaPlaylist) -> list[Due]:
        """The new segments with the times that their appearance shows, or none if those cannot be told yet.

        The first segment after a freeze is seldom prompt. A cache may be refreshed at any moment, and a sender that
        comes back may first publish the segment that it was writing when it hung, ahead of the discontinuity.
        """
        *offsets_s, total_s = accumulate((segment.duration_s for segment in new), initial=0.0)
        latest = now - (min(total_s, MOST_BACKLOG_S) if playlist.ended else total_s)
        late_s = latest - self._next_start
        mark = next((place for place, segment in enumerate(new) if segment.discontinuous), None)
        paused = late_s > _PAUSE_S and (self._resumed or mark is not None)
        if self.wanted is not None and not (lost or paused or self._suspect(late_s, playlist, mark is not None)):
            start = self._next_start + self._correction_s(late_s, total_s)
            return [Due(segment, start + offset_s, None) for segment, offset_s in zip(new, offsets_s, strict=True)]
        certain = self.dated or playlist.ended or (new[-1].discontinuous and (lost or paused))
        if not (self.wanted is None or self.undecided or certain):
            self._held_late_s = late_s
            return []
        self._resumed, self._lateness = False, deque([0.0], maxlen=_RECENT)
        before = 0 if self.wanted is None or lost else mark or 0
        loss = None if self.wanted is None else _GONE if lost else _PAUSED
        return [
            Due(segment, (self._next_start if at < before else latest) + offsets_s[at], loss if at == before else None)
            for at, segment in enumerate(new)
        ]

    def _suspect(self, late_s: float, playlist: MediaPlaylist, marked: bool) -> bool:
        """Whether segments that are this late suggest a pause of the sender, rather than a slow delivery."""
        if self.dated or playlist.ended or len(playlist.segments) < _JOIN_SEGMENTS:  # A held segment could be gone.
            return False
        usual_is_known = len(self._lateness) >= _RECENT // 2
        catching_up = self.undecided and late_s < self._held_late_s - _SCATTER_S
        unusual = late_s > max(JUMP_S, max(self._lateness, default=0) + _UNUSUAL_S)
        return unusual and (marked or usual_is_known) and not catching_up

    def _correction_s(self, late_s: float, total_s: float) -> float:
        """How far to move the times of segments that follow on without a loss.

        They move back only gradually, because audio that is dated before its predecessor's end is dropped as a replay.
        """
        self._resumed = False
        self._lateness.append(late_s)
        correction_s = max(min(self._lateness), -MOST_SLEW * total_s)
        self._lateness = deque((each - correction_s for each in self._lateness), maxlen=_RECENT)
        return correction_s
