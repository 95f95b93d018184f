"""Running the recogniser over episodes, and keeping each look that it takes at an airing, with the right answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ, Samples
from monitor.recognition.decision.judge import Judge, beyond_hops, excerpt_of
from monitor.recognition.decision.record import Excerpt
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.scratch import scratch_catalogue
from monitor.recognition.tracking.track import HOPS_A_SECOND, Track
from monitor.recognition.verification.cell_network import ITSELF, NEITHER, RELATIVE
from monitor.recognition.verification.cells import AWAITED, CORRELATION, ECHOED, PEAK_DB
from monitor.training.episodes import AiredSound, Episode, broadcast
from monitor.training.sounds import Sounds
from store.index.records import Kind
from store.intervals import Interval, seconds, within

_PROVISIONAL = 0.9  # Every airing is taken for likely and none for certain, so that each is followed to its end.
UNCLEAR = -1
"""The answer for air that lacks too little of the reference to tell."""
_LEAST_TELLING = 0.3
_SAME_S, _SAME_CLARITY = 5.0, 0.5
_NEARLY_ALL = 0.95
_TELLING_S = 1.2  # Less of another recording than this proves nothing either way.
_CATALOGUED_RECORDINGS, _SHORT_REFERENCES = 16, 100


@dataclass(frozen=True, slots=True)
class Look:
    case: str
    kind: Kind
    true: bool
    excerpt: Excerpt
    """Its cells are stored with half the bits."""
    answers: NDArray[np.int8]
    """What each of its rows holds: `ITSELF`, `RELATIVE`, `NEITHER` or `UNCLEAR`."""
    last: bool = False
    """Whether it stands for the verdict: the last look at the track that explained most."""

    def seen(self, with_peaks: bool) -> Excerpt:
        cells = self.excerpt.cells.astype(np.float32)
        if not with_peaks:
            cells[:, PEAK_DB:CORRELATION] = cells[:, [ECHOED, AWAITED]] = 0
        return self.excerpt._replace(cells=cells)


class _RecordingJudge(Judge):
    def __init__(self, episode: Episode, reference: str | None) -> None:
        """`reference` is the id of the episode's own, or None if the catalogue holds nothing that airs."""
        self._episode, self._reference = episode, reference
        self.looks: dict[str, list[tuple[float, Look]]] = {}
        """By reference, each with how much of the air it explained."""

    def confidence(self, tracks: Sequence[Track]) -> float:
        reference = tracks[0].reference
        if self._reference not in (None, reference.id):
            return 0.0
        if (true := self._truth(tracks)) is not None:
            excerpt = excerpt_of(tracks)
            stored = excerpt._replace(cells=excerpt.cells.astype(np.float16))
            look = Look(self._episode.case, reference.kind, true, stored, self._answers(excerpt))
            self.looks.setdefault(reference.id, []).append((sum(track.explained for track in tracks), look))
        return _PROVISIONAL

    def _answers(self, excerpt: Excerpt) -> NDArray[np.int8]:
        air_s = (excerpt.hop + 0.5 + np.arange(len(excerpt.cells))) / HOPS_A_SECOND
        answers = np.full(len(air_s), NEITHER, np.int8)
        for interval, answer in (self._episode.aired, ITSELF), (self._episode.foreign, RELATIVE):
            if interval:
                answers[(interval.start <= air_s) & (air_s < interval.end)] = answer
        answers[(answers == RELATIVE) & ~self._episode.is_telling(air_s)] = UNCLEAR
        return answers

    def _truth(self, tracks: Sequence[Track]) -> bool | None:
        """None where the answer is unclear, as for the wrong repeat of a loop in the right song."""
        episode, main = self._episode, max(tracks, key=lambda track: track.explained)
        first, end = tracks[0].first, max(track.end for track in tracks)
        beyond = beyond_hops(main.loaded, end - first)
        followed = min(max(track.followed for track in tracks), end + beyond)
        heard = Interval(first / HOPS_A_SECOND, end / HOPS_A_SECOND)
        if seconds(within([episode.aired], *heard)) < (heard.end - heard.start) / 2:
            return None
        if self._reference is None:  # A collection may hold one recording twice.
            twice = heard.end - heard.start > _SAME_S and main.clarity > _SAME_CLARITY and not main.gaps
            return None if twice else False
        if episode.is_telling(np.linspace(*heard)).mean() < _LEAST_TELLING:
            return None
        if episode.foreign:
            seen = (first - beyond) / HOPS_A_SECOND, followed / HOPS_A_SECOND
            foreign_s = seconds(within([episode.foreign], *seen))
            if foreign_s:
                return False if foreign_s >= min(_TELLING_S, 0.9 * seconds([episode.foreign])) else None
        return episode.is_aligned(main.end / HOPS_A_SECOND, main.reference_end / HOPS_A_SECOND) or None


def looks_at(matcher: Matcher, episode: Episode, reference: str | None, rng: np.random.Generator) -> list[Look]:
    """For each reference the last look, and one of the others."""
    judge = _RecordingJudge(episode, reference)
    recognizer = Recognizer(matcher, judge=judge)
    recognizer.feed(episode.air)
    recognizer.finish()
    kept = []
    for looks in judge.looks.values():
        most = max(explained for explained, _ in looks)
        last = max(place for place, (explained, _) in enumerate(looks) if explained >= _NEARLY_ALL * most)
        kept.append(replace(looks.pop(last)[1], last=True))
        kept += [looks[rng.integers(len(looks))][1]] if looks else []
    return kept


def of_made_up(episodes: Sequence[Episode], rng: np.random.Generator) -> Iterator[Look]:
    """The looks at the episodes, with all their references in one catalogue."""
    with scratch_catalogue((str(n), each.kind, each.reference) for n, each in enumerate(episodes)) as matcher:
        for number, episode in enumerate(episodes):
            yield from looks_at(matcher, episode, str(number), rng)


def of_strangers(sounds: Sounds, episodes: int) -> Iterator[Look]:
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
            sound, _ = sounds.excerpt(sounds.recordings[sounds.rng.choice(others)], sounds.rng.uniform(6, 30))
            # It may share a loop that sounds alone, so no one passage of it is surely foreign.
            item = AiredSound("a stranger", sound, foreign=Interval(0, len(sound) / RATE_HZ), missing=np.zeros(1))
            yield from looks_at(matcher, broadcast(alone, "music", sound, item), None, sounds.rng)
