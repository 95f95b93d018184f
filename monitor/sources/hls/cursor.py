"""Which segments of an HLS playlist are new, and when they aired. No I/O.

Without PROGRAM-DATE-TIME, a segment is taken to have ended when it appeared. Segments can appear late but never early,
so the promptest of the recent ones sets the time.
"""

from collections import deque
from dataclasses import dataclass

from monitor.sources.clock import MOST_BACKLOG_S
from monitor.sources.hls.playlist import MediaPlaylist, Segment

_JOIN_SEGMENTS = 3
_RECENT = 8
_PAUSE_S = 3  # A segment that is later than this after a discontinuity shows that the sender paused.
_EARLIEST = 1e9  # An encoder whose clock was never set says 1970 or 2000.
_MOST_AHEAD_S = 86400


@dataclass(frozen=True, slots=True)
class Due:
    segment: Segment
    start: float
    after_loss: bool
    """Segments before this one left the playlist unfetched."""


class Cursor:
    """Outlasts connections, so that a new one goes on where the last stopped."""

    def __init__(self, believe_dates: bool) -> None:
        self._believe_dates = believe_dates
        self._next: int | None = None
        self._next_start = 0.0
        self._edge: int | None = None
        self._lateness: deque[float] = deque(maxlen=_RECENT)
        self._resumed = False
        self.dated = False
        """Whether the last playlist stated times that are believed."""

    def resume(self, playlist: MediaPlaylist) -> None:
        """A new connection starts with this playlist."""
        self._edge, self._resumed = None, True
        if self._next is not None and playlist.segments and playlist.segments[-1].sequence + 1 < self._next:
            self._next = None

    def due(self, playlist: MediaPlaylist, now: float) -> list[Due]:
        """The segments to fetch from a playlist that has just been loaded. Call `done` for each."""
        segments = playlist.segments
        if not segments:
            return []
        edge, self.dated = segments[-1].sequence, self._stated(segments[-1], now) is not None
        grew = self._edge is not None and edge > self._edge
        restarted = self._next is not None and edge + len(segments) < self._next  # Less is only a stale cache.
        self._edge = edge if restarted or self._edge is None else max(edge, self._edge)
        if restarted:
            self._next, grew = segments[0].sequence - 1, True
        if self._next is None:
            new = segments if playlist.ended else segments[-_JOIN_SEGMENTS:]
        else:
            new = [segment for segment in segments if segment.sequence >= self._next]
        # Only by seeing the playlist grow can we tell when its last segment appeared.
        if not new or not (grew or playlist.ended or self._stated(new[0], now) is not None):
            return []
        lost = self._next is not None and new[0].sequence > self._next
        start = self._start(new, now, lost, playlist.ended)
        found: list[Due] = []
        for segment in new:
            start = self._stated(segment, now) or start
            found.append(Due(segment, start, lost and not found))
            start += segment.duration_s
        return found

    def done(self, due: Due) -> None:
        self._next, self._next_start = due.segment.sequence + 1, due.start + due.segment.duration_s

    def _stated(self, segment: Segment, now: float) -> float | None:
        at = segment.aired_at
        return at if self._believe_dates and at is not None and _EARLIEST < at < now + _MOST_AHEAD_S else None

    def _start(self, new: list[Segment], now: float, lost: bool, ended: bool) -> float:
        total_s = sum(segment.duration_s for segment in new)
        latest = now - (min(total_s, MOST_BACKLOG_S) if ended else total_s)
        late_s = latest - self._next_start
        paused = late_s > _PAUSE_S and (self._resumed or any(segment.discontinuous for segment in new))
        self._resumed = False
        if self._next is None or lost or paused:
            self._lateness = deque([0.0], maxlen=_RECENT)
            return latest
        self._lateness.append(late_s)
        least_s = min(self._lateness)
        self._lateness = deque((each - least_s for each in self._lateness), maxlen=_RECENT)
        return self._next_start + least_s
