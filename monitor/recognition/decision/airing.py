"""One airing of one reference: the tracks that belong together."""

from functools import cached_property

from monitor.recognition.tracking.track import HOLD_HOPS, HOPS_A_SECOND, Track
from monitor.recognition.verification.presence import Presence

_SAME_LINE_HOPS = 0.5 * HOPS_A_SECOND
_EDIT_HOPS = 4 * HOPS_A_SECOND  # The longest pause after which a reference may go on from another place.
_RESTART_HOPS = 3 * HOPS_A_SECOND
_PAST_THE_END_HOPS = {"spot": 1.5 * HOPS_A_SECOND, "music": _EDIT_HOPS}
_MOST_TRACKS = 3
_FAINTER = 0.6
_COVERAGE_BONUS = 0.2  # Enough that a cut-down heard whole beats the half of a longer spot that sounds the same.


def overlap(a: "Airing | Track", b: "Airing | Track") -> int:
    """In hops; negative for a gap."""
    return min(a.end, b.end) - max(a.first, b.first)


def _covers(better: Track, track: Track) -> bool:
    """Whether a track adds nothing to a better one.

    One that is much fainter, or whose edges only the words have set, must stand well clear of it to count.
    """
    length, better_length = track.end - track.first, better.end - better.first
    fainter = track.explained * better_length < _FAINTER * better.explained * length
    doubtful = fainter or (track.warped and not better.warped)
    return overlap(better, track) >= length - max(_SAME_LINE_HOPS, length / 2 if doubtful else 0)


class Airing:
    def __init__(self, track: Track, earliest: int) -> None:
        self.loaded, self.reference = track.loaded, track.reference
        self.live = [track]
        """The tracks that are still followed."""
        self.pieces = [track]
        """The tracks that make it up, in order of time, without those that a better one covers."""
        self._earliest = earliest
        self.refresh()

    def refresh(self) -> None:
        """Take in what the tracks have heard since the last call."""
        if len(self.live) > 1 or self.live != self.pieces:
            kept: list[Track] = []
            tracks = list(dict.fromkeys(self.pieces + self.live))
            tracks = [track for track in tracks if track.admissible] or tracks
            if self.reference.kind == "music":  # A wrong repeat of a loop is foreign, and must not spoil the right one.
                tracks = [track for track in tracks if track.presence is Presence.WHOLE] or tracks
            for track in sorted(tracks, key=lambda track: -track.explained):
                if not any(_covers(other, track) for other in kept):
                    kept.append(track)
            self.pieces = sorted(kept, key=lambda track: track.first)
            self.live = sorted(self.live, key=lambda track: (track.absent_hops > _SAME_LINE_HOPS, -track.explained))
            del self.live[_MOST_TRACKS:]
        self.main = max(self.pieces, key=lambda track: track.explained)
        self.first, self.end = max(self.pieces[0].first, self._earliest), self.pieces[-1].end
        self.presence, self.confidence = self.main.presence, max(track.confidence for track in self.pieces)
        if any(track.presence is Presence.FOREIGN for track in self.pieces):
            self.presence, self.confidence = Presence.FOREIGN, min(track.confidence for track in self.pieces)

    def continued_by(self, track: Track) -> bool:
        """Whether a new track of the same reference is this airing going on, rather than the next."""
        last, gap = self.pieces[-1], -overlap(self, track)
        if abs(last.reference_at(track.first) - track.reference_first) <= _SAME_LINE_HOPS:
            return True
        if gap > _EDIT_HOPS:
            return False
        if self.reference.kind == "spot":
            return gap > -HOPS_A_SECOND and track.reference_first > last.reference_end - HOPS_A_SECOND > 0
        first, end = self._audible_hops
        near = min(_RESTART_HOPS, (end - first) / 4)
        return not (gap > -near and last.reference_end > end - near and track.reference_first < first + near)

    @property
    def sounding(self) -> bool:
        return any(track.absent_hops <= _SAME_LINE_HOPS for track in self.live)

    @property
    def steady(self) -> bool:
        """Whether nothing is about to be decided, so that it can be followed in longer steps."""
        return self.reference.kind == "music" and self.presence is Presence.WHOLE

    @property
    def over(self) -> bool:
        past_the_end = self._audible_hops[1] + _PAST_THE_END_HOPS[self.reference.kind]
        return all(
            track.absent_hops > HOLD_HOPS
            or (
                track.reference_end > self._audible_hops[1] - HOPS_A_SECOND
                and track.reference_at(track.followed) > past_the_end
            )
            for track in self.live
        )

    @property
    def standing(self) -> float:
        """Of two rivals for the same air, the one with the higher standing is billed."""
        lengths = sum(track.end - track.first for track in self.pieces)
        explained = sum(track.explained for track in self.pieces) * min(1.0, (self.end - self.first) / max(lengths, 1))
        first, end = self._audible_hops
        return explained * (1 + _COVERAGE_BONUS * min(1.0, (self.end - self.first) / max(end - first, 1)))

    @cached_property
    def _audible_hops(self) -> tuple[int, int]:
        return int(self.loaded.audible.argmax()), len(self.loaded.audible) - int(self.loaded.audible[::-1].argmax())

    def unheard(self) -> tuple[float, float]:
        """The seconds of the reference's sound that were not heard, and its seconds of sound in all."""
        missing = self.loaded.audible.copy()
        for track in self.pieces:
            edges = sorted([track.reference_first, track.reference_end, *(hop for gap in track.gaps for hop in gap)])
            for first, end in zip(edges[::2], edges[1::2], strict=True):
                missing[max(0, round(first)) : max(0, round(end))] = False
        return int(missing.sum()) / HOPS_A_SECOND, int(self.loaded.audible.sum()) / HOPS_A_SECOND

    def edges(self) -> tuple[float, float, float, float]:
        """The first and end hop in the stream and in the reference.

        An edge that is at, or nearly at, the reference's first or last sound moves to the reference's own edge.
        """
        head, tail, length = self.pieces[0], self.pieces[-1], self.reference.duration_s * HOPS_A_SECOND
        reference_first, reference_end = (
            head.reference_first + (self.first - head.first) * head.speed,
            tail.reference_end,
        )
        (audible_first, audible_end), near = self._audible_hops, 0.25 * HOPS_A_SECOND
        start = 0.0 if reference_first < min(audible_first, HOPS_A_SECOND) + near else reference_first
        stop = length if reference_end > max(audible_end, length - HOPS_A_SECOND) - near else reference_end
        first, end = self.first + (start - reference_first) / head.speed, self.end + (stop - reference_end) / tail.speed
        return first, end, start, stop
