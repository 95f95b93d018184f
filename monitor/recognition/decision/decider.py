"""Deciding which airings are reported, and when they start, end or are taken back."""

from dataclasses import dataclass
from itertools import combinations, count

from monitor.recognition.decision.airing import Airing, overlap
from monitor.recognition.decision.judge import Judge
from monitor.recognition.decision.overlaps import OverlapResolver, is_repeat
from monitor.recognition.decision.versions import inherit_start
from monitor.recognition.sighting import Sighting, State, is_complete
from monitor.recognition.tracking.track import HOLD_HOPS, HOPS_A_SECOND, Track

_ONGOING_S = 6.0
_ANNOUNCING_ODDS = 0.6  # Of the odds against it that the threshold allows.
_REMEMBERED_HOPS = 5 * HOLD_HOPS  # Longer than a new track can look back.


@dataclass(slots=True)
class _Announcement:
    number: int
    alerted_at_s: float
    told_at_s: float


class Decider:
    def __init__(self, threshold: float, judge: Judge) -> None:
        self._threshold, self.judge = threshold, judge
        self._announcing = threshold / (threshold + (1 - threshold) * _ANNOUNCING_ODDS)
        self.open: list[Airing] = []
        self._closed: list[Airing] = []
        self._billed: list[Airing] = []
        self.just_billed: list[Airing] = []
        """Those that the last ruling closed."""
        self._announced: dict[Airing, _Announcement] = {}
        self._valid: list[Airing] = []
        self._numbers = count()
        self._overlaps = OverlapResolver()

    @property
    def undecided(self) -> bool:
        """Whether an announcement may be due with the next tick."""
        return any(airing.undecided and airing not in self._announced for airing in self.open)

    def admit(self, track: Track) -> None:
        """Give a track that is believed to the airing that it continues, or to a new one."""
        for airing in reversed(self.open):
            if airing.loaded.number == track.loaded.number and airing.continued_by(track):
                airing.live.append(track)
                airing.refresh()
                return
        inherit_start(track, self.open)
        if any(is_repeat(track, airing) for airing in self._billed):
            return
        ended = (airing.end for airing in self._billed if airing.loaded.number == track.loaded.number)
        slack = min(HOPS_A_SECOND, (track.end - track.first) / 2)
        earliest = max((end for end in ended if track.first + slack < end), default=0)
        if track.end - earliest >= min(HOPS_A_SECOND, track.end - track.first):
            self.open.append(Airing(track, earliest, self.judge, self._threshold))

    def rule(self, now_s: float, last: bool = False) -> list[Sighting]:
        """Call when tracks have moved. `last` closes every airing."""
        self.just_billed = []
        for airing in self.open:
            airing.refresh(closing=last or airing.over)
        sightings = self._join_songs(now_s)
        recent = self.open + self._closed
        credible = [airing for airing in self.open if airing.confidence >= self._threshold]
        eclipsed = {airing: by for airing in credible if (by := self._overlaps.eclipsed_by(airing, recent))}
        valid = self._valid = [airing for airing in credible if airing not in eclipsed]
        for airing in valid:
            # One that is only just credible waits for its end, rather than risk being taken back.
            if airing not in self._announced and (last or airing.over or airing.confidence >= self._announcing):
                sightings += self._announce(airing, [other for other in self.open if other not in valid], now_s)
        for airing in sorted(self.open, key=lambda airing: airing.reference.kind != "spot"):
            # A longer version that is still sounding may yet prove the right one.
            awaited = any(
                by is airing and other.sounding and not is_repeat(other, by) for other, by in eclipsed.items()
            )
            if last or (airing.over and not awaited):
                sightings += self._close(airing, airing in valid, now_s)
            elif (told := self._announced.get(airing)) and now_s - told.told_at_s >= _ONGOING_S:
                told.told_at_s = now_s
                sightings.append(self._sighting(airing, "ongoing", now_s))
        if sightings:
            self.open = [a for a in self.open if a in self._announced or not any(is_repeat(a, b) for b in self._billed)]
        return sightings

    def forget(self, hop: int) -> None:
        """Drop the airings that ended long before this hop."""
        if self._closed:
            self._closed = [airing for airing in self._closed if hop - airing.end < _REMEMBERED_HOPS]
            self._billed = [airing for airing in self._billed if airing in self._closed]

    def _join_songs(self, now_s: float) -> list[Sighting]:
        """A song that was found anew after a gap is still one airing, if its earlier part has since closed the gap."""
        sightings = []
        for earlier, later in combinations(self.open, 2):
            same = earlier.loaded.number == later.loaded.number and later.reference.kind == "music"
            if same and earlier in self.open and later in self.open and earlier.continued_by(later.pieces[0]):
                self.open.remove(later)
                if later in self._announced and earlier in self._announced:
                    sightings.append(self._sighting(later, "retracted", now_s))
                if told := self._announced.pop(later, None):
                    self._announced.setdefault(earlier, told)
                earlier.take_in(later)
        return sightings

    def _announce(self, airing: Airing, losers: list[Airing], now_s: float) -> list[Sighting]:
        """An airing that displaces an announced one takes over its number, and so needs no second start."""
        for loser in losers:
            if loser in self._announced and 2 * overlap(airing, loser) >= loser.end - loser.first:
                self._announced[airing] = self._announced.pop(loser)
                return []
        self._announced[airing] = _Announcement(next(self._numbers), now_s, now_s)
        return [self._sighting(airing, "started", now_s)]

    def _close(self, airing: Airing, valid: bool, now_s: float) -> list[Sighting]:
        self.open.remove(airing)
        self._closed.append(airing)
        for track in (*airing.pieces, *airing.live):
            track.stop_comparing()
        if airing not in self._announced:
            return []
        if valid:
            self._billed.append(airing)
            self.just_billed.append(airing)
        sighting = self._sighting(airing, "ended" if valid else "retracted", now_s)
        del self._announced[airing]
        return [sighting]

    def _sighting(self, airing: Airing, state: State, now_s: float) -> Sighting:
        told, (unheard_s, sound_s) = self._announced[airing], airing.unheard()
        start_s, end_s, reference_start_s, reference_end_s = (hop / HOPS_A_SECOND for hop in airing.edges())
        return Sighting(
            number=told.number,
            state=state,
            reference=airing.reference,
            start_s=max(0.0, start_s),
            end_s=min(now_s, end_s),
            alerted_at_s=told.alerted_at_s,
            reference_start_s=reference_start_s,
            reference_end_s=reference_end_s,
            coverage=1 - unheard_s / sound_s if sound_s else 0.0,
            complete=is_complete(unheard_s, sound_s),
            speed=airing.main.speed if airing.main.changed else 1.0,
            pitch=airing.main.pitch if airing.main.changed else 1.0,
            confidence=airing.confidence,
            within=self._overlaps.within(airing, [*self._billed, *self._announced]),
            overlapped=self._overlaps.overlapped(airing, [*self._billed, *self._valid]),
            copies=self._overlaps.copies(airing, self.open + self._closed),
        )
