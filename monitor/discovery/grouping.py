"""From pairs of equal stretches to discoveries, each with its airings.

Pairs come longest first, so that a song is known before its choruses. Two spots that have only aired in a row are one
discovery, until one of them airs alone: it is then cut off the other, which keeps the id. If that was the only
airing apart, `joining` puts them together again.
"""

from dataclasses import replace

import numpy as np

from monitor.archive.words import frame_at
from monitor.discovery.batches import Batch, Pair, Place
from monitor.discovery.known import Explained, KnownAir
from monitor.queries.content import content_seconds
from monitor.queries.discoveries import LONGEST_SPOTS_S
from store.intervals import Interval, gaps, merged
from store.journal import Journal
from store.journal.discoveries import LONGEST_DISCOVERY_S, Discovery, Repeat

SHORTEST_S = 4.6
"""Five seconds, less what the words blur at the edges."""

_EDGE_S = 1.5
_BLUR_S = 0.6  # The edges of two matches differ by this much without any cause.
_LEAST_SHARE = 0.6
_LEAST_TALK_S = 10.0  # A song seldom has so much speech without any music.
_SURE_DIFFERENCE = 0.21  # Two airings of a spot differ by less, and two voices under one loud bed by more.


def is_airing(heard_s: float, whole_s: float) -> bool:
    """Whether so much of a discovery is an airing of it, and not of something that it contains."""
    return heard_s >= _LEAST_SHARE * whole_s and (whole_s > LONGEST_SPOTS_S or whole_s - heard_s < SHORTEST_S)


class Grouping:
    def __init__(self, journal: Journal, batch: Batch, known: KnownAir) -> None:
        self._journal, self._store, self._batch, self._known = journal, journal.discoveries, batch, known
        self._merged: dict[str, str] = {}
        """For each discovery that proved to be another, the id of that one."""

    def take_sighting(self, pair: Pair) -> None:
        """`there` is a part of a discovery's own words, under its id."""
        whole_s = self._get(pair.there.stream).seconds
        if is_airing(pair.there.seconds, whole_s):
            self._add_copy(pair.there.stream, pair, Place("", 0, whole_s))

    def take(self, pair: Pair, *, may_found: bool) -> None:
        """Without `may_found`, or if it may be only a shared bed, a pair only gives airings to existing discoveries."""
        beds = self._known.beds(pair)
        taken = self._known.explained(pair.here, but=beds) + [
            Explained(pair.here_at(start), pair.here_at(end), song)
            for start, end, song in self._known.explained(pair.there, but=beds)
        ]
        if not self._rest(pair, [each._replace(song=False) for each in taken]):
            return
        taken += self._pass_on(pair)
        taken += [
            Explained(pair.here_at(start), pair.here_at(end), song)
            for start, end, song in self._pass_on(pair.swapped())
        ]
        sure = pair.difference <= _SURE_DIFFERENCE or pair.here.seconds > LONGEST_SPOTS_S
        for rest in self._rest(pair, taken) if may_found and sure else ():
            self._found(pair.part(*rest))

    def may_be_a_chorus(self, pair: Pair) -> bool:
        """Whether both sides may be parts of one song: they are near, with no talk and nothing known in between."""
        first, second = sorted((pair.here, pair.there))
        if first.stream != second.stream or abs(pair.lag_s) >= LONGEST_DISCOVERY_S:
            return False
        if content_seconds(self._journal, first.stream, first.start, second.end)["speech"] >= _LEAST_TALK_S:
            return False
        between = Place(first.stream, first.end - _EDGE_S, second.start + _EDGE_S)
        played = self._known.explained(between, but=self._known.borrowed(between))
        others: list[Explained | Repeat] = [*played, *self._store.repeats_on(*between)]
        return not any(each.start >= between.start and each.end <= between.end for each in others)

    @staticmethod
    def _rest(pair: Pair, taken: list[Explained]) -> list[Interval]:
        """The stretches of `here` that are long enough, and do not merely go on from a song."""
        inside = [each for each in taken if min(each.end, pair.here.end) - max(each.start, pair.here.start) > _EDGE_S]
        edges = [edge for each in inside if each.song for edge in (each.start, each.end)]
        return [
            rest
            for rest in gaps(merged((each.start, each.end) for each in taken), pair.here.start, pair.here.end)
            if rest.end - rest.start >= SHORTEST_S and all(abs(edge - end) > _EDGE_S for edge in edges for end in rest)
        ]

    def _pass_on(self, pair: Pair) -> list[Explained]:
        """Each discovery that aired within `here` aired in `there` too. Returns where in `here` those lie."""
        passed = []
        for repeat in self._store.repeats_on(*pair.here):
            place, whole_s = _place(repeat), self._get(repeat.discovery).seconds
            if is_airing(pair.here.overlap_s(place), whole_s):
                shared = pair.part(max(place.start, pair.here.start), min(place.end, pair.here.end))
                if self._add_copy(repeat.discovery, shared.swapped(), place):
                    self._note_difference(repeat, pair.difference)
                passed.append(Explained(place.start, place.end, whole_s > LONGEST_SPOTS_S))
        return passed

    def _add_copy(self, id: str, pair: Pair, whole: Place) -> bool:
        """Make `here` an airing. `there` is all or most of `whole`, which is one."""
        lacking_s = pair.there.start - whole.start, whole.end - pair.there.end
        before_s, after_s = (each if each < _BLUR_S else 0 for each in lacking_s)
        added = self._add(
            id, Place(pair.here.stream, pair.here.start - before_s, pair.here.end + after_s), pair.difference
        )
        discovery = self._get(id)
        if added and max(lacking_s) >= _BLUR_S and abs(whole.seconds - discovery.seconds) < _BLUR_S:
            self._trim(discovery, lacking_s[0] - before_s, lacking_s[1] - after_s)
        return added

    def _trim(self, discovery: Discovery, start_s: float, end_s: float) -> None:
        """Cut seconds off a spot if a third of its airings lack them: the first two had like neighbours by chance."""
        id, kept = discovery.id, Interval(start_s, discovery.seconds - end_s)
        if discovery.seconds > LONGEST_SPOTS_S or kept.end - kept.start < SHORTEST_S:
            return
        repeats = self._store.repeats_of(id)
        whole = [each for each in repeats if each.end - each.start > discovery.seconds - _BLUR_S]
        if 3 * len(whole) <= 2 * len(repeats):
            with self._journal.transaction():
                self._shorten(id, kept)
                for each in repeats:
                    self._store.save_repeat(
                        replace(each, start=each.start + start_s, end=each.end - end_s) if each in whole else each
                    )

    def _shorten(self, id: str, kept: Interval) -> None:
        """Keep only these seconds of a discovery's words. Its airings go, and are the caller's to save again."""
        model, codes = self._store.words(id)
        own = np.frombuffer(codes, np.uint64).reshape(-1, 2)[max(0, frame_at(kept.start)) : frame_at(kept.end)]
        self._store.set_words(id, kept.end - kept.start, model, own.tobytes())
        self._store.remove_repeats(id)

    def _found(self, pair: Pair) -> None:
        """Make a discovery, if each side is free air or an end of a row of spots."""
        here, there = self._in_the_way(pair.here), self._in_the_way(pair.there)
        blocked = any(
            self._remainder(each, side) is None
            for side, others in ((pair.here, here), (pair.there, there))
            for each in others
        )
        same = {each.discovery for each in here} & {each.discovery for each in there}
        if blocked or same or pair.here.overlap_s(pair.there) > _EDGE_S or pair.here.seconds > LONGEST_DISCOVERY_S:
            return
        states = {self._store.get(each.discovery).state for each in (*here, *there)}
        with self._journal.transaction():
            codes = self._batch.codes(pair.here).tobytes()
            id = self._store.add(
                pair.here.seconds, self._batch.model, codes, "dismissed" if "dismissed" in states else "new"
            )
            self._add(id, pair.here, pair.difference)
            self._add(id, pair.there, pair.difference)

    def _add(self, id: str, place: Place, difference: float) -> bool:
        """Give a discovery an airing. Returns whether it has one there now."""
        id, others = self._get(id).id, self._in_the_way(place)
        if own := next((each for each in others if each.discovery == id), None):
            if same := abs(own.start - place.start) < _EDGE_S:
                self._note_difference(own, difference)
            return same
        for other in others:
            shared_s, lengths_s = (
                place.overlap_s(_place(other)),
                (self._get(each).seconds for each in (id, other.discovery)),
            )
            if all(is_airing(shared_s, whole_s) for whole_s in lengths_s):
                self._merge(id, other.discovery)
                return True
        remainders = [self._remainder(other, place) for other in others]
        if None in remainders:
            return False
        with self._journal.transaction():
            self._store.save_repeat(Repeat(id, *place, difference))
            for other, remainder in zip(others, remainders, strict=True):
                assert remainder
                self._cut(other, remainder, id)
        return True

    def _get(self, id: str) -> Discovery:
        while id in self._merged:
            id = self._merged[id]
        return self._store.get(id)

    def _merge(self, *ids: str) -> None:
        """Two discoveries are one. A dismissal holds, and otherwise the older id does."""
        kept, other = sorted(map(self._get, ids), key=lambda each: (each.state != "dismissed", each.found_at))
        self._store.merge(other.id, kept.id)
        self._merged[other.id] = kept.id

    def _in_the_way(self, place: Place) -> list[Repeat]:
        return [each for each in self._store.repeats_on(*place) if place.overlap_s(_place(each)) > 2 * _EDGE_S]

    def _remainder(self, repeat: Repeat, place: Place) -> Interval | None:
        """What is left of a discovery, in its own seconds, if a place is the start or the end of this airing of it."""
        whole_s = self._store.get(repeat.discovery).seconds
        before_s, after_s = place.start - repeat.start, repeat.end - place.end
        if not _is_whole(repeat, whole_s) or (whole_s > LONGEST_SPOTS_S and not self._is_spot_beside(repeat, place)):
            return None
        if abs(before_s) < _EDGE_S and after_s >= SHORTEST_S:
            return Interval(whole_s - after_s, whole_s)
        return Interval(0, before_s) if abs(after_s) < _EDGE_S and before_s >= SHORTEST_S else None

    def _is_spot_beside(self, song: Repeat, place: Place) -> bool:
        """Whether a part of a long airing is mostly spoken, and the rest is not. Otherwise it may be a chorus."""
        part_s, all_s = (self._spoken_s(each) for each in (place, _place(song)))
        rest_s = song.end - song.start - place.seconds
        return place.seconds <= LONGEST_SPOTS_S and part_s > place.seconds / 2 and all_s - part_s < rest_s / 2

    def _spoken_s(self, place: Place) -> float:
        content = content_seconds(self._journal, *place)
        return content["speech"] + content["both"]

    def _cut(self, repeat: Repeat, kept: Interval, to: str) -> None:
        """Shorten a discovery to these of its seconds. In all its airings, the other part becomes one of `to`."""
        id = self._get(repeat.discovery).id
        whole_s, repeats = self._get(id).seconds, self._store.repeats_of(id)
        self._shorten(id, kept)
        for each in repeats:
            if whole_s > LONGEST_SPOTS_S and not _is_whole(each, whole_s):  # The song aired without its neighbour.
                self._store.save_repeat(each)
                continue
            seam = each.start + (kept.start or kept.end) * (each.end - each.start) / whole_s
            head, tail = Place(each.stream, each.start, seam), Place(each.stream, seam, each.end)
            stays, goes = (tail, head) if kept.start else (head, tail)
            self._store.save_repeat(Repeat(id, *stays, each.difference))
            self._add(to, goes, each.difference)

    def _note_difference(self, repeat: Repeat, difference: float) -> None:
        if difference < repeat.difference - 0.005 and repeat in self._store.repeats_on(*_place(repeat)):
            self._store.save_repeat(replace(repeat, difference=difference))


def _is_whole(repeat: Repeat, whole_s: float) -> bool:
    return abs(repeat.end - repeat.start - whole_s) <= 2 * _EDGE_S


def _place(repeat: Repeat) -> Place:
    return Place(repeat.stream, repeat.start, repeat.end)
