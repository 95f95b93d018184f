"""Running the recogniser over recorded air. It needs the catalogue and the archive, but no journal."""

import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from monitor.archive.archive import Archive, RecordedBlock
from monitor.base.samples import RATE_HZ, Samples
from monitor.ledger import Run
from monitor.pipeline.air_questions import model_here
from monitor.pipeline.driver import Driver, sightings_in
from monitor.pipeline.look_back import FRESH_S, Findings, Job, NewReferences, Unsearched
from monitor.pipeline.messages import Message
from monitor.pipeline.replay import Replay, complete_words
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.scratch import scratch_catalogue
from monitor.recognition.sighting import Sighting
from monitor.repeats.model import METHOD, WordModel, word_model_in
from monitor.repeats.query import Sought, Windows
from monitor.repeats.recordings import LEAD_S, possible_starts, sought
from store.index import Index
from store.index.records import Kind
from store.intervals import Interval, gaps
from store.journal.records import Monitored

_MARGIN_S = 15.0
"""This is long enough to notice a play. It is read after a job, and twice as much is read before it."""
_LONGEST_SPOT_S = 120.0
_FEED_S = 10.0
_TOUCHING_S = 1.0

_matchers: dict[Path, Matcher] = {}


def search(data_dir: Path, threshold: float, job: Job, new: NewReferences | None) -> list[Findings]:
    """The plays of new references that start in the job's air, each followed to its end.

    The whole catalogue competes for the air, so that a new version of a spot is weighed against the old ones. With
    `new`, the recogniser listens only where the air's words resemble those references.
    """
    archive = Archive(data_dir)
    if new is None:
        return _listen(archive, _current_matcher(data_dir), threshold, job)
    held = archive.rolling_spans(job.stream, job.start, job.end)
    windows = _worth_hearing(data_dir, model_here(data_dir, new.sought.query.model), new.sought, job.stream, held)
    heard = (_listen(archive, _current_matcher(data_dir), threshold, job.during(*window)) for window in windows)
    return [found for findings in heard for found in findings] + [
        Findings(Run(secrets.token_hex(6), job.stream, start), (), Monitored(start, end, job.searched_below(new.below)))
        for span in held
        for start, end in gaps(windows, *span)
    ]


def find_clip(data_dir: Path, threshold: float, clip: Samples, windows: Windows) -> Iterator[tuple[str, Sighting]]:
    """The airings of a clip, each with its stream. A short one is judged as a spot, so its bed alone is no airing."""
    archive, model = Archive(data_dir), word_model_in(data_dir)
    kind: Kind = "spot" if len(clip) <= _LONGEST_SPOT_S * RATE_HZ else "music"
    wanted = sought(model, [(kind, clip)])
    with scratch_catalogue([("clip", kind, clip)], {METHOD: model.content}) as matcher:
        for stream, spans in windows.items():
            held = [part for span in spans for part in archive.rolling_spans(stream, *span)]
            for start, end in _worth_hearing(data_dir, model, wanted, stream, held):
                for found in _listen(archive, matcher, threshold, Job(stream, (Unsearched(start, end, 0),))):
                    yield from ((stream, sighting) for sighting in found.sightings)


def _worth_hearing(
    data_dir: Path, model: WordModel, wanted: Sought, stream: str, held: list[Interval]
) -> list[Interval]:
    """The windows of the held air in which something sought may have played. Those whose margins meet are one."""
    windows: list[Interval] = []
    for span in held:
        complete_words(data_dir, model, stream, span.start, span.end + LEAD_S)
        for start, end in possible_starts(data_dir, wanted, stream, *span):
            near = windows and start - windows[-1].end < 3 * _MARGIN_S
            windows.append(Interval(windows.pop().start if near else start, end))
    return windows


def _listen(archive: Archive, matcher: Matcher, threshold: float, job: Job) -> list[Findings]:
    searches: list[_Search] = []
    for recorded in archive.recorded_blocks(job.stream, job.start - 2 * _MARGIN_S):
        if not (searches and recorded.joined):
            if searches:
                searches[-1].finish()
            searches.append(_Search(job, matcher, threshold, recorded.block.start))
        if recorded.block.start > job.end + _MARGIN_S and not searches[-1].awaited():
            break
        searches[-1].feed(recorded)
    if searches:
        searches[-1].finish(goes_on=archive.is_recording(job.stream, searches[-1].end))
    return [found for each in searches for found in each.findings()]


def _current_matcher(data_dir: Path) -> Matcher:
    """The matcher is kept from job to job, because loading one can take longer than a search."""
    index, matcher = Index(data_dir), _matchers.get(data_dir)
    if matcher is None or matcher.snapshot.generation != index.generation():
        _matchers.clear()
        matcher = _matchers[data_dir] = Matcher(index.snapshot())
    return matcher


class _Search:
    """The search of one part of a job's air that has no gap."""

    def __init__(self, job: Job, matcher: Matcher, threshold: float, start: float) -> None:
        self._job, self._snapshot = job, matcher.snapshot
        self._driver = Driver(Recognizer(matcher, threshold), job.stream, start)
        self._start = self.end = start
        self._settled_until = job.end
        self._replay = Replay(self._driver.anchors)
        self._unheard: list[Samples] = []
        self._latest: dict[int, Sighting] = {}

    def feed(self, recorded: RecordedBlock) -> None:
        self.end = recorded.block.end
        self._unheard.append(self._replay.decode(recorded))
        if self._replay.decoded_s - self._driver.recognizer.consumed_s >= _FEED_S:
            self._hear()

    def awaited(self) -> bool:
        """Whether a play of the job's air is still open."""
        self._hear()
        return any(s.state in ("started", "ongoing") and s.start_s < self._job.end for s in self._latest.values())

    def finish(self, *, goes_on: bool = False) -> None:
        """End the search. If recording `goes_on`, the air of a play that still sounds is left for a later search."""
        self._unheard.append(self._replay.finish())
        self._hear()
        self._note(self._driver.finish())
        for sighting in self._news() if goes_on else ():
            if sighting.end_s > self.end - (_TOUCHING_S if sighting.complete else FRESH_S):
                self._settled_until = min(self._settled_until, sighting.start_s)
                if sighting.complete:  # Entered now, it would never be amended with its true end.
                    del self._latest[sighting.number]

    def findings(self) -> Iterator[Findings]:
        start, end = max(self._start, self._job.start), min(self.end, self._job.end)
        if start < end:
            below = self._job.searched_below(self._snapshot.next_number)
            span = Monitored(start, max(start, min(end, self._settled_until)), below)
            yield Findings(self._driver.run, tuple(self._news()), span)

    def _hear(self) -> None:
        if self._unheard:
            self._note(self._driver.feed(np.concatenate(self._unheard)))
            self._unheard = []

    def _note(self, messages: Iterable[Message]) -> None:
        for sighting in sightings_in(messages):
            self._latest[sighting.number] = sighting

    def _news(self) -> list[Sighting]:
        """The plays of new references, and then those of the known songs that lie within a new mix.

        A play that began well before the job was not heard from its start, and belongs to the air before it.
        """
        earliest = self._job.start - _MARGIN_S
        ended = [each for each in self._latest.values() if each.state == "ended" and each.start_s > earliest]
        new = [each for each in ended if self._is_new(each)]
        mixes = {each.reference.id for each in new if each.reference.kind == "music"}
        return [each for each in new if each.within not in mixes] + [each for each in ended if each.within in mixes]

    def _is_new(self, sighting: Sighting) -> bool:
        if self._job.promoted:
            return sighting.reference.id in self._job.promoted
        entries = map(self._snapshot.find, (sighting.reference.id, *sighting.copies))
        number = max(entry.number for entry in entries if entry)
        parts = (part for part in self._job.parts if part.start < sighting.end_s and part.end > sighting.start_s)
        return any(number >= part.first_new for part in parts)
