"""One airing of one reference: the tracks that belong together."""

from collections import defaultdict
from functools import partial

from monitor.recognition.budgets import BUDGETS
from monitor.recognition.decision.assessment import LIKELY, Assessment
from monitor.recognition.decision.judge import Judge
from monitor.recognition.decision.rules import RULES
from monitor.recognition.sighting import is_complete
from monitor.recognition.tracking.track import HOLD_HOPS, HOPS_A_SECOND, TRUSTED, Track
from store.intervals import Interval, merged, seconds

_SAME_LINE_HOPS = 0.5 * HOPS_A_SECOND
_EDIT_HOPS = RULES.longest_edit_s * HOPS_A_SECOND
_YOUNG_HOPS = 3 * HOPS_A_SECOND
_PAUSE_DB = 20  # Air this much quieter than the spot is a pause, and no insert.
_RESTART_HOPS = 3 * HOPS_A_SECOND
_PAST_THE_END_HOPS = {"spot": 1.5 * HOPS_A_SECOND, "music": _EDIT_HOPS}
_FAINTER, _AS_CLEAR = 0.6, 0.8
_WITNESS_SHARE = 0.7
_FOREIGN = 0.2
_WARPED_WORTH = 0.75  # A loose trace correlates better than it should, and a release that needs no change is likelier.
_CONFIDENCE_BONUS = 0.3  # Under a changed tempo, versions on one bed correlate about equally.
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


def _is_clearer_lock(lock: Track, track: Track) -> bool:
    """Whether the waveform follows what the words do. Its edges are exact, whereas theirs run into similar music."""
    if lock.warped or not track.warped or lock.clarity < _AS_CLEAR * track.clarity:
        return False
    shared = overlap(lock, track)
    return shared * lock.clarity >= _AS_CLEAR * track.explained or (
        not track.changed and 3 * shared >= track.end - track.first
    )


def _is_insert(before: Track, after: Track) -> bool:
    """Whether a spot paused between two of its tracks while something else sounded."""
    late_hops = before.reference_at(after.first) - after.reference_first
    if min(late_hops, after.first - before.end) < RULES.shortest_insert_s * HOPS_A_SECOND:
        return False
    air_db = before.comparison.air_db
    return air_db(before.end, after.first) > air_db(before.first, before.end) - _PAUSE_DB


class Airing:
    def __init__(self, track: Track, earliest: int, judge: Judge, threshold: float) -> None:
        self.loaded, self.reference = track.loaded, track.reference
        self.live = [track]
        """The tracks that are still followed."""
        self.pieces = [track]
        """The tracks that make it up, in order of time, without those that a better one covers."""
        self.likely_until = 0
        """For a spot, the hop up to which it was last judged likely to be that very spot."""
        self._earliest = earliest
        self._assessments: defaultdict[Track | None, Assessment] = defaultdict(partial(Assessment, judge, threshold))
        """One for each track of music. A spot is judged as a whole."""
        self._foreign: dict[Assessment, tuple[int, int]] = {}
        """The hops of each track of music that followed only a relative."""
        self.refresh()

    def refresh(self, closing: bool = False) -> None:
        """Take in what the tracks have heard since the last call."""
        music, alone = self.reference.kind == "music", len(self.live) == 1 and self.live == self.pieces
        tracks = self.live if alone else list(dict.fromkeys(self.pieces + self.live))
        if music:
            self._assess_each(tracks, closing)
        if not alone:
            self._choose_pieces(tracks)
        self.main = max(self.pieces, key=lambda track: track.explained)
        self.last = max(self.pieces, key=lambda track: track.end)
        self.first, self.end = max(self.pieces[0].first, self._earliest), self.last.end
        self.confidence = self._judge_music(tracks, closing) if music else self._judge_spot(closing)

    def take_in(self, other: "Airing") -> None:
        """Go on with the tracks of another airing of the same music."""
        self.live, self.pieces = self.live + other.live, self.pieces + other.pieces
        self._assessments.update(other._assessments)
        self._foreign.update(other._foreign)
        self.refresh()

    def _assess_each(self, tracks: list[Track], closing: bool) -> None:
        """Music that repeats has many tracks. One that a trusted track covers need not be judged."""
        trusted: list[Track] = []
        for track in sorted(tracks, key=lambda track: -track.explained) if len(tracks) > 1 else tracks:
            if trusted and any(_covers(other, track) for other in trusted):
                continue
            assessment = self._assessments[track]
            assessment.update([track], closing)
            track.confidence = assessment.confidence
            if track.confidence >= TRUSTED:
                trusted.append(track)
            if track.confidence < _FOREIGN:
                self._foreign[assessment] = track.first, track.end
            else:
                self._foreign.pop(assessment, None)

    def _choose_pieces(self, tracks: list[Track]) -> None:
        kept: list[Track] = []
        if self.reference.kind == "music":  # A wrong repeat of a loop is foreign, and must not spoil the right one.
            tracks = [track for track in tracks if track.confidence >= LIKELY] or tracks
        tracks = [track for track in tracks if not any(_is_clearer_lock(other, track) for other in tracks)]
        for track in sorted(tracks, key=lambda track: -track.explained):
            if not any(_covers(other, track) for other in kept):
                kept.append(track)
        self.pieces = sorted(kept, key=lambda track: track.first)
        self.live = sorted(self.live, key=lambda track: (track.absent_hops > _SAME_LINE_HOPS, -track.explained))
        del self.live[BUDGETS.tracks_an_airing :]
        for dropped in self._assessments.keys() - {None, *self.pieces, *self.live}:
            del self._assessments[dropped]

    def _judge_music(self, tracks: list[Track], closing: bool) -> float:
        heard = merged((track.first, track.end) for track in self.pieces)
        brief = seconds(heard) < RULES.longest_moment_s * HOPS_A_SECOND
        if brief and (self._is_amid_a_relative(heard) or (closing and self._is_one_hit())):
            return 0.0
        # The piece that explains most need not be the one that is judged best, as where the words follow a lock.
        least_hops = _WITNESS_SHARE * (self.main.end - self.main.first)
        return max(
            track.confidence for track in tracks if track in self.pieces or overlap(track, self.main) >= least_hops
        )

    def _is_amid_a_relative(self, heard: list[Interval]) -> bool:
        """Another song that is made of the same loops has moments in which nothing else sounds."""
        if not self._foreign:
            return False
        elsewhere = seconds(merged([*heard, *self._foreign.values()])) - seconds(heard)
        return elsewhere > RULES.moment_ratio * seconds(heard)

    def _is_one_hit(self) -> bool:
        """Whether all that was heard of a longer piece is one sound that dies away. Many songs end on one sample."""
        first, end = max(0, round(self.main.reference_first)), round(self.main.reference_end)
        return 2 * (end - first) < self.loaded.audible_hops and self.loaded.waveform.fade_db(first, end) >= RULES.hit_db

    def _judge_spot(self, closing: bool) -> float:
        least_hops = min(RULES.least_spot_s * HOPS_A_SECOND, RULES.least_spot_share * self.loaded.audible_hops)
        confidence = 0.0
        if self.end - self.first >= least_hops and not any(map(_is_insert, self.pieces, self.pieces[1:])):
            self._assessments[None].update(self.pieces, closing)
            confidence = self._assessments[None].confidence
            if confidence >= LIKELY:
                self.likely_until = self._assessments[None].judged_until
        for track in self.live:
            track.confidence = confidence
        return confidence

    def continued_by(self, track: Track) -> bool:
        """Whether a new track of the same reference is this airing going on, rather than the next."""
        last, gap = self.last, -overlap(self, track)
        if abs(last.reference_at(track.first) - track.reference_first) <= _SAME_LINE_HOPS:
            return True
        if self.reference.kind == "spot":
            goes_on = gap > -HOPS_A_SECOND and track.reference_first > last.reference_end - HOPS_A_SECOND > 0
            return goes_on and (gap <= _EDIT_HOPS or track.reference_first < last.reference_end + _EDIT_HOPS)
        if gap > _EDIT_HOPS:
            return False
        first, end = self.loaded.audible_edges
        near = min(_RESTART_HOPS, (end - first) / 4)
        # No edit goes back to the very start of a song of which much was heard.
        much = self.end - self.first > min(RULES.least_part_s * HOPS_A_SECOND, (end - first) / 2)
        finished = much or last.reference_end > end - near
        return not (gap > -near and finished and track.reference_first < first + near)

    @property
    def sounding(self) -> bool:
        return any(track.absent_hops <= _SAME_LINE_HOPS for track in self.live)

    @property
    def steady(self) -> bool:
        """Whether nothing is about to be decided, so that it can be followed in longer steps."""
        return self.reference.kind == "music" and self.confidence >= LIKELY

    @property
    def undecided(self) -> bool:
        """Whether it has just begun, and a little more air may be enough to announce it."""
        return self.end - self.first < _YOUNG_HOPS and self.sounding

    @property
    def over(self) -> bool:
        past_the_end = self.loaded.audible_edges[1] + _PAST_THE_END_HOPS[self.reference.kind]
        return all(
            track.absent_hops > HOLD_HOPS
            or (
                track.reference_end > self.loaded.audible_edges[1] - HOPS_A_SECOND
                and track.reference_at(track.followed) > past_the_end
            )
            for track in self.live
        )

    @property
    def standing(self) -> float:
        """Of two rivals for the same air, the one with the higher standing is billed."""
        lengths = sum(track.end - track.first for track in self.pieces)
        explained = sum(track.explained * (_WARPED_WORTH if track.warped else 1) for track in self.pieces)
        explained *= min(1.0, (self.end - self.first) / max(lengths, 1))
        first, end = self.loaded.audible_edges
        explained *= 1 + _CONFIDENCE_BONUS * self.confidence
        return explained * (1 + _COVERAGE_BONUS * min(1.0, (self.end - self.first) / max(end - first, 1)))

    @property
    def complete(self) -> bool:
        return is_complete(*self.unheard())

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
        head, tail, length = self.pieces[0], self.last, self.reference.duration_s * HOPS_A_SECOND
        reference_first, reference_end = (
            head.reference_first + (self.first - head.first) * head.speed,
            tail.reference_end,
        )
        (audible_first, audible_end), near = self.loaded.audible_edges, 0.25 * HOPS_A_SECOND
        start = 0.0 if reference_first < min(audible_first, HOPS_A_SECOND) + near else reference_first
        stop = length if reference_end > max(audible_end, length - HOPS_A_SECOND) - near else reference_end
        first, end = self.first + (start - reference_first) / head.speed, self.end + (stop - reference_end) / tail.speed
        return first, end, start, stop
