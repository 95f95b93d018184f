"""When another recorder's file was really on the air. Its clock may be wrong, and then its plays would count twice.

Both the file and the monitor hold landmarks: excerpts of the recorded air, or where that is gone, the billed plays.
The file is put where most of them agree, and is refused if there is no such place near the time that was given.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

import av
import numpy as np

from monitor.archive import Archive
from monitor.archive.playback import decoder_for
from monitor.audio.decoding import Decoder
from monitor.base.instants import rfc3339
from monitor.ledger.joining import CLOCK_ERROR_S, EDGE_S
from monitor.pipeline.air_store import AirStore
from monitor.pipeline.onsets import LevelMeter, Levels, is_distinctive, places_of
from monitor.recognition.sighting import Sighting
from store.errors import AirtallyError
from store.index import Snapshot
from store.intervals import Interval, within
from store.journal import Journal

_MOST_SHIFT_S = 600.0  # A clock that is further off is a mistake in --start, which its user should see and mend.
_SEARCHED_S = 7800.0  # Plays are compared this far on either side, to name a start that is off by an hour or two.
_DRIFT = 2e-4  # A sound card's clock may gain this share on ours, which is 17 s a day.
_NEGLIGIBLE_S = 0.3  # Landmarks are no more exact than this.
_EXCERPT_S, _SHORTEST_EXCERPT_S = 20.0, 8.0
_EXCERPTS = 24
_STEP_S = 600.0  # The file's clock is corrected once for each stretch of this length.
_CANDIDATES = 8
_CONVINCING = 3  # So many plays at the same distances from each other are not a break that aired again.


class MisalignedError(AirtallyError):
    """The file contradicts what was monitored at the time that was given for it."""


@dataclass(frozen=True, slots=True)
class HeardFile:
    """What was heard in a file. All times are seconds into it."""

    stretches: Sequence[Interval]
    """Its audio, which has a hole between any two of these."""
    sightings: Sequence[Sighting]
    onsets: Levels


@dataclass(frozen=True, slots=True)
class FileClock:
    """For some times in a file, the instant at which its beginning aired as seen from there."""

    times_s: Sequence[float]
    origins: Sequence[float]

    def instant_of(self, time_s: float) -> float:
        return time_s + float(np.interp(time_s, self.times_s, self.origins))


@dataclass(frozen=True, slots=True)
class _Landmark:
    """Something that was monitored, and the times in the file at which the same sound begins."""

    aired: Interval
    places_s: Sequence[float]

    def place_near(self, time_s: float, tolerance_s: float) -> float | None:
        near = [place_s for place_s in self.places_s if abs(place_s - time_s) <= tolerance_s]
        return min(near, key=lambda place_s: abs(place_s - time_s), default=None)


@dataclass(frozen=True, slots=True)
class _Fit:
    """How the landmarks bear on one origin, which is an instant for the file's beginning."""

    origin: float
    agreeing: list[tuple[float, float]]
    """For each landmark that agrees, its time in the file and the origin that it gives exactly."""
    against: int

    @property
    def margin(self) -> int:
        return len(self.agreeing) - self.against


class Aligner:
    def __init__(self, journal: Journal, snapshot: Snapshot, air: AirStore, stream: str, file: HeardFile) -> None:
        self._journal, self._snapshot, self._air, self._stream, self._file = journal, snapshot, air, stream, file
        self._length_s = file.stretches[-1].end
        self._tolerance_s = CLOCK_ERROR_S + _DRIFT * self._length_s
        self._whole = [heard for heard in file.sightings if heard.reference_start_s <= EDGE_S and not heard.within]

    def clock(self, start: float) -> FileClock:
        """The file's true times, given that it begins at about `start`. Raises `MisalignedError`."""
        excerpts, plays = self._excerpts(start), self._plays(start)
        fit = self._best_fit(excerpts, start, by_plays=False) if excerpts else None
        if fit is None or fit.margin <= 0:
            contradicted = fit is not None and fit.against > 0
            fit = self._best_fit(plays, start, by_plays=True)
            unopposed = fit.origin == start and not fit.against and not contradicted
            if not unopposed and (fit.margin <= 0 or len(fit.agreeing) < 2):
                raise self._refusal(f"it differs from what was monitored on {self._stream} from {self._text(start)}")
        if abs(fit.origin - start) > _MOST_SHIFT_S:
            raise self._refusal(f"by the plays that were monitored, it begins at {self._text(fit.origin)}")
        clock = _clock_of(fit, start)
        if (doubled := self._doubled(plays, clock)) is not None:
            raise self._refusal(f"it has the play of {self._text(doubled)} at another time, as if it lacked some audio")
        return clock

    def _best_fit(self, landmarks: list[_Landmark], start: float, *, by_plays: bool) -> _Fit:
        """The given start, unless another fits better and the given one is opposed or far outdone."""
        given = self._fit(landmarks, start, by_plays)
        shared = self._journal.air.monitored(
            self._stream, start + CLOCK_ERROR_S, start + self._length_s - CLOCK_ERROR_S
        )
        if not given.against and (given.agreeing or not shared):
            return given
        votes = Counter(round(mark.aired.start - place_s) for mark in landmarks for place_s in mark.places_s)
        likeliest = sorted(votes, key=lambda origin: (-votes[origin], abs(origin - start)))[:_CANDIDATES]
        fits = [self._fit(landmarks, origin, by_plays) for origin in likeliest]
        if not given.against:
            fits = [fit for fit in fits if fit.margin >= _CONVINCING and abs(fit.origin - start) <= _MOST_SHIFT_S]
        return max([given, *fits], key=lambda fit: (fit.margin, -abs(fit.origin - start)))

    def _fit(self, landmarks: list[_Landmark], origin: float, by_plays: bool) -> _Fit:
        agreeing, against = [], 0
        for mark in landmarks:
            place_s = mark.place_near(mark.aired.start - origin, self._tolerance_s)
            if place_s is not None:
                agreeing.append((place_s, mark.aired.start - place_s))
            else:
                against += self._is_in_file(mark.aired.start - origin, mark.aired.end - origin)
        if by_plays:
            explained = {place_s for place_s, _ in agreeing}
            unexplained = (heard for heard in self._whole if heard.start_s not in explained)
            against += sum(self._was_not_billed(heard, origin) for heard in unexplained)
        return _Fit(origin, agreeing, against)

    def _doubled(self, plays: list[_Landmark], clock: FileClock) -> float | None:
        """When a billed play began that the file lacks at that time, though it has an unbilled one like it nearby."""
        missing, explained = [], set()
        for mark in plays:
            same = [at_s for at_s in mark.places_s if abs(clock.instant_of(at_s) - mark.aired.start) <= CLOCK_ERROR_S]
            explained.update(same)
            missing += [] if same else [mark]
        for mark in missing:
            for place_s in set(mark.places_s) - explained:
                origin = clock.instant_of(place_s) - place_s
                nearby = abs(origin + place_s - mark.aired.start) <= _MOST_SHIFT_S
                if nearby and self._is_in_file(mark.aired.start - origin, mark.aired.end - origin):
                    return mark.aired.start
        return None

    def _is_in_file(self, start_s: float, end_s: float) -> bool:
        return any(low - EDGE_S <= start_s and end_s <= high + EDGE_S for low, high in self._file.stretches)

    def _was_not_billed(self, heard: Sighting, origin: float) -> bool:
        """Whether all of that air was searched for this reference, and gave no play of it, not even a false one."""
        start, end, entry = origin + heard.start_s, origin + heard.end_s, self._snapshot.find(heard.reference.id)
        spans = self._journal.air.monitored(self._stream, start, end)
        if not (entry and any(s.start <= start and end <= s.end and entry.number < s.searched_below for s in spans)):
            return False
        plays = self._journal.plays.overlapping(self._stream, start + CLOCK_ERROR_S, end - CLOCK_ERROR_S)
        return not any(play.corrected or play.reference.id in (heard.reference.id, *heard.copies) for play in plays)

    def _plays(self, start: float) -> list[_Landmark]:
        """The plays that were heard from their beginning, and that the file was searched for."""
        places_s = defaultdict(list)
        for heard in self._whole:
            for id in heard.reference.id, *heard.copies:
                places_s[id].append(heard.start_s)
        return [
            _Landmark(Interval(play.start, play.end), places_s[play.reference.id])
            for play in self._journal.plays.overlapping(
                self._stream, start - _SEARCHED_S, start + self._length_s + _SEARCHED_S
            )
            if play.status == "final" and not (play.corrected or play.within) and play.reference_start <= EDGE_S
            if self._snapshot.find(play.reference.id)
        ]

    def _excerpts(self, start: float) -> list[_Landmark]:
        """Excerpts spread over the recorded air that the file claims to share."""
        held = self._air.held(self._stream, start, start + self._length_s)
        shared = [span for low, high in self._file.stretches for span in within(held, start + low, start + high)]
        spans = [
            Interval(at, min(high, at + _EXCERPT_S))
            for low, high in shared
            for at in np.arange(low, high - _SHORTEST_EXCERPT_S, _EXCERPT_S).tolist()
        ]
        landmarks = []
        for number in np.linspace(0, len(spans) - 1, min(len(spans), _EXCERPTS)).round().astype(int):
            with suppress(AirtallyError):  # That air has just been dropped, or its node does not answer.
                aired, onsets = self._onsets_of(spans[number])
                if is_distinctive(onsets):
                    time_s, reach_s = aired.start - start, _MOST_SHIFT_S - EDGE_S
                    places_s = places_of(onsets, self._file.onsets, time_s - reach_s, time_s + reach_s)
                    landmarks.append(_Landmark(aired, places_s))
        return landmarks

    def _onsets_of(self, span: Interval) -> tuple[Interval, Levels]:
        """The times and onsets of the blocks in a span. It has no onsets if it holds a gap or two codecs."""
        with self._air.gathered(self._stream, *span) as data_dir:
            passages = Archive(data_dir).recorded_blocks(self._stream, *span)
            blocks = [each for each in passages if each.block.start >= span.start and each.block.end < span.end]
        meter = LevelMeter()
        if not blocks or not all(each.joined and each.head.codec == blocks[0].head.codec for each in blocks[1:]):
            return span, meter.onsets()
        decoder = Decoder(decoder_for(blocks[0].head.codec))
        meter.feed(decoder.decode(av.Packet(packet) for each in blocks for packet in each.block.packets))
        return Interval(blocks[0].block.first_sample_at, blocks[-1].block.end), meter.onsets()

    def _text(self, instant: float) -> str:
        return rfc3339(instant, self._journal.streams.zone(self._stream))

    def _refusal(self, cause: str) -> MisalignedError:
        return MisalignedError(
            f"the file was not entered: {cause}. Check --stream and --start; --trust-start enters it as it is"
        )


def _clock_of(fit: _Fit, start: float) -> FileClock:
    steps = defaultdict(list)
    for time_s, origin in sorted(fit.agreeing):
        steps[time_s // _STEP_S].append((time_s, origin))
    times_s = [median(time_s for time_s, _ in step) for step in steps.values()]
    origins = [round(median(origin for _, origin in step), 3) for step in steps.values()]
    if all(abs(origin - start) <= _NEGLIGIBLE_S for origin in origins):
        return FileClock([0], [start])
    return FileClock(times_s, origins)
