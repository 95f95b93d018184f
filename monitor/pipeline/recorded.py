"""Running the recogniser over recorded air. It needs the catalogue and the archive, but no journal."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np

from monitor.archive.archive import Archive, RecordedBlock
from monitor.archive.playback import decoder_for
from monitor.audio.decoding import Decoder
from monitor.base.codec import Codec
from monitor.base.samples import RATE_HZ, Samples
from monitor.pipeline.driver import Driver, sightings_in
from monitor.pipeline.look_back import FRESH_S, Findings, Job
from monitor.pipeline.messages import Message
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.sighting import Sighting
from store.index import Index
from store.journal.records import Monitored

_MARGIN_S = 15.0
"""This is long enough to notice a play. It is read after a job, and twice as much is read before it."""
_FEED_S = 10.0
_TOUCHING_S = 1.0

_matchers: dict[Path, Matcher] = {}


def search(data_dir: Path, threshold: float, job: Job) -> list[Findings]:
    """The plays of new references that start in the job's air, each followed to its end.

    The whole catalogue competes for the air, so that a new version of a spot is weighed against the old ones.
    """
    archive, matcher = Archive(data_dir), _current_matcher(data_dir)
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
        self._codec: Codec | None = None
        self._decoder: Decoder | None = None
        self._decoded = 0
        self._unheard: list[Samples] = []
        self._latest: dict[int, Sighting] = {}

    def feed(self, recorded: RecordedBlock) -> None:
        if self._decoder is None:
            self._decoder = Decoder(decoder_for(recorded.head.codec))
        elif recorded.head.codec != self._codec:
            self._decoder.switch(decoder_for(recorded.head.codec))
        self._codec, self.end = recorded.head.codec, recorded.block.end
        self._driver.anchors.note(self._decoded / RATE_HZ + self._decoder.held_s, recorded.block.first_sample_at)
        self._unheard.append(self._decoder.decode(map(av.Packet, recorded.block.packets)))
        self._decoded += len(self._unheard[-1])
        if self._decoded / RATE_HZ - self._driver.recognizer.consumed_s >= _FEED_S:
            self._hear()

    def awaited(self) -> bool:
        """Whether a play of the job's air is still open."""
        self._hear()
        return any(s.state in ("started", "ongoing") and s.start_s < self._job.end for s in self._latest.values())

    def finish(self, *, goes_on: bool = False) -> None:
        """End the search. If recording `goes_on`, the air of a play that still sounds is left for a later search."""
        if self._decoder:
            self._unheard.append(self._decoder.finish())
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
            span = Monitored(start, max(start, min(end, self._settled_until)), self._snapshot.next_number)
            yield Findings(self._driver.run, tuple(self._news()), span)

    def _hear(self) -> None:
        if self._unheard:
            self._note(self._driver.feed(np.concatenate(self._unheard)))
            self._unheard = []

    def _note(self, messages: Iterable[Message]) -> None:
        for sighting in sightings_in(messages):
            self._latest[sighting.number] = sighting

    def _news(self) -> list[Sighting]:
        """A play that began well before the job was not heard from its start, and belongs to the air before it."""
        ended = (sighting for sighting in self._latest.values() if sighting.state == "ended")
        return [
            sighting for sighting in ended if sighting.start_s > self._job.start - _MARGIN_S and self._is_new(sighting)
        ]

    def _is_new(self, sighting: Sighting) -> bool:
        entries = map(self._snapshot.find, (sighting.reference.id, *sighting.copies))
        number = max(entry.number for entry in entries if entry)
        parts = (part for part in self._job.parts if part.start < sighting.end_s and part.end > sighting.start_s)
        return any(number >= part.first_new for part in parts)
