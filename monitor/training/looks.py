"""Running the recogniser over episodes, and keeping each look that it takes at an airing, with the right answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.base.samples import RATE_HZ, Samples
from monitor.recognition.budgets import BUDGETS
from monitor.recognition.decision.judge import Judge, cells_of, record_of
from monitor.recognition.decision.model import Record
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.scratch import scratch_catalogue
from monitor.recognition.tracking.track import HOPS_A_SECOND, Track
from monitor.recognition.verification.cells import AWAITED, CORRELATION, ECHOED, PEAK_DB
from monitor.training.episodes import AiredSound, Episode, broadcast
from monitor.training.sounds import Sounds
from store.index.records import Kind
from store.intervals import Interval, seconds, within

_PROVISIONAL = 0.9  # Every airing is taken for likely and none for certain, so that each is followed to its end.
_TELLING_S = 1.2  # Less of another recording than this proves nothing either way.
_CATALOGUED_RECORDINGS, _SHORT_REFERENCES = 16, 100


@dataclass(frozen=True, slots=True)
class Look:
    case: str
    kind: Kind
    true: bool
    record: Record
    record_without_peaks: Record
    last: bool = False
    """Whether no later look was taken at that reference in its episode."""


class _RecordingJudge(Judge):
    def __init__(self, episode: Episode, reference: str | None) -> None:
        """`reference` is the id of the episode's own, or None if the catalogue holds nothing that airs."""
        self._episode, self._reference = episode, reference
        self.looks: dict[str, list[Look]] = {}

    def confidence(self, tracks: Sequence[Track]) -> float:
        reference = tracks[0].reference
        if self._reference not in (None, reference.id):
            return 0.0
        if (true := self._reference is not None and self._truth(tracks)) is not None:
            cells, first, end = cells_of(tracks)
            bare = cells.copy()
            bare[:, PEAK_DB:CORRELATION] = bare[:, [ECHOED, AWAITED]] = 0
            records = record_of(tracks, cells, first, end), record_of(tracks, bare, first, end)
            self.looks.setdefault(reference.id, []).append(Look(self._episode.case, reference.kind, true, *records))
        return _PROVISIONAL

    def _truth(self, tracks: Sequence[Track]) -> bool | None:
        """None where the answer is unclear, as for the wrong repeat of a loop in the right song."""
        episode, main = self._episode, max(tracks, key=lambda track: track.explained)
        first, end = tracks[0].first, max(track.end for track in tracks)
        followed = min(max(track.followed for track in tracks), end + BUDGETS.beyond_hops)
        heard = Interval(first / HOPS_A_SECOND, end / HOPS_A_SECOND)
        if seconds(within([episode.aired], *heard)) < (heard.end - heard.start) / 2:
            return None
        if episode.foreign:
            seen = (first - BUDGETS.beyond_hops) / HOPS_A_SECOND, followed / HOPS_A_SECOND
            foreign_s = seconds(within([episode.foreign], *seen))
            if foreign_s:
                return False if foreign_s >= min(_TELLING_S, 0.9 * seconds([episode.foreign])) else None
        return episode.is_aligned(main.end / HOPS_A_SECOND, main.reference_end / HOPS_A_SECOND) or None


def looks_at(matcher: Matcher, episode: Episode, reference: str | None) -> list[Look]:
    judge = _RecordingJudge(episode, reference)
    recognizer = Recognizer(matcher, judge=judge)
    recognizer.feed(episode.air)
    recognizer.finish()
    return [look for *earlier, last in judge.looks.values() for look in (*earlier, replace(last, last=True))]


def of_made_up(episodes: Sequence[Episode]) -> Iterator[list[Look]]:
    """The looks of each episode, with all their references in one catalogue."""
    with scratch_catalogue((str(n), each.kind, each.reference) for n, each in enumerate(episodes)) as matcher:
        for number, episode in enumerate(episodes):
            yield looks_at(matcher, episode, str(number))


def of_strangers(sounds: Sounds, episodes: int) -> Iterator[list[Look]]:
    """The same for recordings as they are, against a catalogue of others: real coincidences, and real shared loops."""
    order = sounds.rng.permutation(len(sounds.recordings))
    catalogued, others = np.split(order, [min(_CATALOGUED_RECORDINGS, len(order) // 2)])
    references: list[tuple[str, Kind, Samples]] = [
        (str(number), "music", sounds.recordings[number].astype(np.float32)) for number in catalogued
    ]
    for number in range(_SHORT_REFERENCES):  # Backwards, they share no sound with the air.
        short, _ = sounds.excerpt(sounds.recordings[sounds.rng.choice(order)], sounds.rng.uniform(0.5, 4))
        chime = sounds.chime(sounds.rng.uniform(1.5, 4), sounds.notes_hz(3))
        kind: Kind = "spot" if number % 2 else "music"
        references.append((f"short {number}", kind, chime if number % 5 == 0 else short[::-1].copy()))
    alone = sounds.of([sounds.recordings[number] for number in others])
    with scratch_catalogue(references) as matcher:
        for _ in range(episodes):
            sound, _ = sounds.excerpt(sounds.recordings[sounds.rng.choice(others)], 20)
            item = AiredSound("a stranger", sound, foreign=Interval(0, len(sound) / RATE_HZ))
            yield looks_at(matcher, broadcast(alone, "music", sound, item), None)
