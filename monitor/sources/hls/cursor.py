"""Which segments of an HLS playlist are new, and when they aired. No I/O.

Without PROGRAM-DATE-TIME, a segment is taken to have ended when it appeared. Segments can appear late but never early,
so the promptest of the recent ones sets the time.
"""

from collections import deque
from dataclasses import dataclass
from itertools import accumulate

from monitor.sources.clock import MOST_BACKLOG_S
from monitor.sources.hls.playlist import MediaPlaylist, MediaSegment

_JOIN_SEGMENTS = 3
_RECENT = 8
_PAUSE_S = 3  # A segment that is later than this after a discontinuity shows that the sender paused.
_EARLIEST = 1e9  # An encoder whose clock was never set says 1970 or 2000.
_MOST_AHEAD_S = 86400


@dataclass(frozen=True, slots=True)
class Due:
    segment: MediaSegment
    start: float
    after_loss: bool
    """Segments before this one left the playlist unfetched."""


class PlaylistCursor:
    """Outlasts connections, so that a new one goes on where the last stopped."""

    def __init__(self, believe_dates: bool) -> None:
        self._believe_dates = believe_dates
        self.wanted: int | None = None
        """The number of the next segment to fetch."""
        self._next_start = 0.0
        self._edge: int | None = None
        self._lateness: deque[float] = deque(maxlen=_RECENT)
        self._resumed = False
        self.dated = False
        """Whether the last playlist stated times that are believed."""
        self.undecided = False
        """Whether segments are held back until the next one shows when they aired."""

    def resume(self, playlist: MediaPlaylist) -> None:
        """A new connection starts with this playlist."""
        self._edge, self._resumed = None, True
        if self.wanted is not None and playlist.segments and playlist.segments[-1].sequence + 1 < self.wanted:
            self.wanted = None

    def due(self, playlist: MediaPlaylist, now: float) -> list[Due]:
        """The segments to fetch from a playlist that has just been loaded. Call `done` for each."""
        segments = playlist.segments
        if not segments:
            return []
        edge, self.dated = segments[-1].sequence, self._stated(segments[-1], now) is not None
        grew = self._edge is not None and edge > self._edge
        window = playlist.skipped + len(segments)
        restarted = self.wanted is not None and edge + window < self.wanted  # Less is only a stale cache.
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
        starts = self._starts(new, now, lost, playlist.ended)
        self.undecided = not starts
        found: list[Due] = []
        for segment, start in zip(new, starts, strict=False):
            found.append(Due(segment, self._stated(segment, now) or start, lost and not found))
        return found

    def done(self, due: Due) -> None:
        self.wanted, self._next_start = due.segment.sequence + 1, due.start + due.segment.duration_s

    def _stated(self, segment: MediaSegment, now: float) -> float | None:
        at = segment.aired_at
        return at if self._believe_dates and at is not None and _EARLIEST < at < now + _MOST_AHEAD_S else None

    def _starts(self, new: list[MediaSegment], now: float, lost: bool, ended: bool) -> list[float]:
        """Empty if they cannot be told yet.

        What ends a freeze is seldom prompt: a cache thaws at any moment, and a sender that comes back may first publish
        the segment that it was writing when it hung. That one stands before the discontinuity.
        """
        *offsets_s, total_s = accumulate((segment.duration_s for segment in new), initial=0.0)
        latest = now - (min(total_s, MOST_BACKLOG_S) if ended else total_s)
        late_s = latest - self._next_start
        mark = next((place for place, segment in enumerate(new) if segment.discontinuous), None)
        paused = late_s > _PAUSE_S and (self._resumed or mark is not None)
        if self.wanted is not None and not (lost or paused):
            self._resumed = False
            self._lateness.append(late_s)
            least_s = min(self._lateness)
            self._lateness = deque((each - least_s for each in self._lateness), maxlen=_RECENT)
            return [self._next_start + least_s + offset_s for offset_s in offsets_s]
        if not (self.wanted is None or self.undecided or self.dated or ended or new[-1].discontinuous):
            return []
        self._resumed, self._lateness = False, deque([0.0], maxlen=_RECENT)
        before = 0 if self.wanted is None or lost else mark or 0
        return [(self._next_start if at < before else latest) + offset_s for at, offset_s in enumerate(offsets_s)]
