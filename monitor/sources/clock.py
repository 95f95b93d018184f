"""Working out when each block of one connection was on the air. No I/O, and no clock of its own.

Audio can arrive late but never early, so the smallest lateness of recent blocks tells the true time. Blocks that come
at an unexpected time (the burst at connection, or after a stall) are held until the lateness has settled. A backlog
that was caught up then keeps its true times, and audio that the sender never sent shows as a jump.
"""

from collections import deque
from dataclasses import dataclass

from monitor.sources.transport import POLL_S, UndatedAudio

JUMP_S = 1.5
"""A smaller error is worked off gradually. A larger one means that audio is missing."""

MOST_BACKLOG_S = 120
"""No more than this is dated back from the time of its arrival."""

MOST_SLEW = 0.05
"""No block is stretched or squeezed by more than this share of its length to correct an error."""

_WINDOW_S = 15  # This is long enough to hold one prompt block. A sender 1% off then errs by only 0.15 s.
_SETTLE_S = 2
_HOLD_S = 30  # A burst or a backlog may take this long to come over a slow link.
_JITTER_S = 0.4  # Icecast sends 1,400 bytes at a time, which is 0.35 s at 32 kb/s.
_CORRECTION_S = 5  # An error is worked off over about this long.
_RECORDING_SPEED = 3  # Audio that keeps coming this many times faster than it plays is a recording.
_RECORDING_SQUEEZE = 0.002  # A recording always seems early, so it is squeezed no more than a fast clock would need.


@dataclass(frozen=True, slots=True)
class Dated:
    block: UndatedAudio
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class _Arrival:
    at: float
    origin: float
    """When the connection's first sample aired, if this block was not delayed at all."""
    more_came: bool = False


class StreamClock:
    def __init__(self) -> None:
        self._received_s = 0.0
        self._dated_s = 0.0
        self._most_squeeze = MOST_SLEW
        self._origin: float | None = None
        self._held: list[UndatedAudio] = []
        self._unsettled: list[_Arrival] = []
        self._promptest: deque[_Arrival] = deque()  # Origins rise along it, so the first is the window's least.

    @property
    def catching_up(self) -> bool:
        """Whether blocks are held only because they still come faster than real time."""
        origins = [arrival.origin for arrival in self._unsettled]
        return len(origins) > 1 and origins[-1] < min(origins[:-1])

    def push(self, block: UndatedAudio, now: float) -> list[Dated]:
        """Take a block that has just arrived, and give those whose times are now known."""
        self._received_s += block.duration_s
        self._held.append(block)
        if block.stated_start is not None:
            return self._release_as_stated(block.stated_start + block.duration_s - self._received_s)
        arrival = _Arrival(now, now - self._received_s, block.more_came)
        if self._origin is not None and arrival.origin < self._origin + JUMP_S:
            return self._release(self._least_origin(arrival))
        self._unsettled.append(arrival)
        origin = None if block.more_came else self._settled_origin()
        origin = self._hurried_origin() if origin is None else origin
        if origin is None:
            return []
        self._origin = origin
        self._promptest = deque([_Arrival(now, origin)])
        return self._release(origin)

    def flush(self) -> list[Dated]:
        """The connection has ended: give what is held, if that is its first burst and more than a trickle.

        Later audio may be held because it is late, or because some is missing before it. A guess could double a play.
        """
        held = self._unsettled
        if self._origin is not None or not held or held[-1].origin > held[0].at + JUMP_S:
            return []
        self._origin = min(arrival.origin for arrival in held)
        return self._release(self._origin)

    def _release_as_stated(self, origin: float) -> list[Dated]:
        if self._origin is None or abs(origin - self._origin) > JUMP_S:
            self._origin = origin
        return self._release(origin)

    def _least_origin(self, arrival: _Arrival) -> float:
        while self._promptest and self._promptest[-1].origin >= arrival.origin:
            self._promptest.pop()
        self._promptest.append(arrival)
        while self._promptest[0].at < arrival.at - _WINDOW_S:
            self._promptest.popleft()
        return self._promptest[0].origin

    def _settled_origin(self) -> float | None:
        arrivals = self._until_a_pause()
        if not arrivals:
            return None
        last = arrivals[-1]
        least = last.origin
        for earlier in reversed(arrivals):
            if self._origin is not None and not earlier.more_came and earlier.origin > last.origin + JUMP_S:
                return None  # A backlog is being caught up, and only passes a lateness that it had before.
            least = min(least, earlier.origin)
            if last.at - earlier.at >= _SETTLE_S and abs(last.origin - earlier.origin) <= _JITTER_S:
                return least
        return None

    def _until_a_pause(self) -> list[_Arrival]:
        """The unsettled arrivals, without a burst that is still coming, whose lateness may match any by chance."""
        *arrivals, last = self._unsettled
        while arrivals and arrivals[-1].more_came:
            arrivals.pop()
        if not arrivals or abs(last.origin - arrivals[-1].origin) <= POLL_S:
            return self._unsettled
        return arrivals if last.origin > arrivals[-1].origin else []

    def _hurried_origin(self) -> float | None:
        """The best origin so far, once audio that still comes faster than real time has been held for too long."""
        first, last = self._unsettled[0], self._unsettled[-1]
        held_s = self._received_s - self._dated_s
        gaining_since = max(self._unsettled, key=lambda arrival: arrival.origin).at
        overdue = last.at - gaining_since > _HOLD_S and not self._held[-1].more_came
        if last.origin >= first.origin or not (overdue or held_s > MOST_BACKLOG_S):
            return None
        recent = next((each for each in reversed(self._unsettled) if last.at - each.at >= _SETTLE_S), first)
        if self._origin is None and recent.origin - last.origin > (_RECORDING_SPEED - 1) * (last.at - recent.at):
            self._most_squeeze = _RECORDING_SQUEEZE
        return min(each.origin for each in self._unsettled)

    def _release(self, target_origin: float) -> list[Dated]:
        assert self._origin is not None
        dated = []
        for block in self._held:
            start = self._origin + self._dated_s
            slew = (target_origin - self._origin) / _CORRECTION_S
            self._origin += max(-self._most_squeeze, min(slew, MOST_SLEW)) * block.duration_s
            self._dated_s += block.duration_s
            dated.append(Dated(block, start, self._origin + self._dated_s))
        self._held, self._unsettled = [], []
        return dated
