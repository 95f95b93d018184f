"""`scan --record`: entering another recorder's file as a stream's air, with its plays."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from monitor.archive.folders import DAY_S, archive_folder
from monitor.archive.importer import AirImporter
from monitor.archive.words import WordFiles
from monitor.audio.files import FileAudio, in_chunks, read_timed
from monitor.config import Config
from monitor.ledger.joining import CLOCK_ERROR_S
from monitor.pipeline.air_store import AirStore, LocalAir
from monitor.pipeline.alignment import Aligner, FileClock, HeardFile
from monitor.pipeline.content_tap import ContentTap, placed
from monitor.pipeline.driver import Driver, dated, sightings_in, stretches_in
from monitor.pipeline.files import chunk_length_s
from monitor.pipeline.look_back import Findings, enter
from monitor.pipeline.onsets import LevelMeter
from monitor.pipeline.promotion import look_backs, promote
from monitor.pipeline.word_tap import WordTap
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.sighting import Sighting
from monitor.repeats.model import word_model
from store.errors import UsageError
from store.index import Index, Snapshot
from store.intervals import SEAM_S, Interval, within
from store.journal import Journal
from store.journal.records import Monitored, Stretch

_MOST_DAYS = 8  # The levels of a whole file are held in memory, and take 60 MB a day.


class FileImport:
    """Searches a file, aligns it with the monitored air, keeps its audio, and enters its plays."""

    def __init__(self, config: Config, journal: Journal, snapshot: Snapshot, air: AirStore, threshold: float) -> None:
        self._config, self._journal, self._snapshot, self._air = config, journal, snapshot, air
        self._threshold = threshold

    def enter(
        self, path: str | os.PathLike[str], stream: str, start: float, *, trust_start: bool = False
    ) -> tuple[Interval, list[range]]:
        """Returns when the file aired, and the numbers of the events that it raised. A bad file enters nothing."""
        with self._importer() as importer:
            pieces = read_timed(path, with_packets=importer is not None)
            meter, taps = LevelMeter(), list[tuple[Driver, WordTap]]()
            chunks = in_chunks(_shown_to(importer, pieces), chunk_length_s(path))
            stretches = list(self._search(stream, chunks, meter, taps))
            spans = [Interval(found.searched.start, found.searched.end) for found in stretches]
            heard = HeardFile(spans, [each for found in stretches for each in found.sightings], meter.onsets())
            aligner = Aligner(self._journal, self._snapshot, self._air, stream, heard)
            clock = FileClock([0], [start]) if trust_start else aligner.clock(start)
            aired = Interval(clock.instant_of(0), clock.instant_of(spans[-1].end))
            if (early_s := aired.end - time.time()) > CLOCK_ERROR_S:
                raise UsageError(f"with that --start, the file would end {early_s:,.0f} s in the future")
            if importer:  # The air goes first: after a crash, `rescan` takes in air that the journal lacks.
                importer.keep(stream, clock.instant_of)
                for driver, tap in taps:
                    self._keep_words(driver, tap, clock)
        raised = self._enter((_on_air(found, clock) for found in stretches), self._snapshot)
        return aired, [raised, *self._promote(raised, stream, aired)]

    def _promote(self, raised: range, stream: str, aired: Interval) -> Iterator[range]:
        """Promote what these events say has aired, and search the file's air for it. Yields the events of that."""
        journal, index = self._journal, Index(self._config.data)
        if ids := promote(
            journal, self._config.data, journal.events.references_played(raised.start - 1, raised.stop - 1)
        ):
            here = LocalAir(self._config.data, self._threshold)
            held = {stream: within(here.spans(stream), *aired)}
            for _, jobs in look_backs(journal, index.snapshot(), ids, held):
                for findings in map(here.search, jobs):
                    yield self._enter(findings, index.snapshot())

    def _enter(self, findings: Iterable[Findings], snapshot: Snapshot) -> range:
        """Returns the numbers of the events that this raised."""
        with self._journal.transaction():
            first = self._journal.events.last_number() + 1
            enter(self._journal, findings, snapshot)
            return range(first, self._journal.events.last_number() + 1)

    @contextmanager
    def _importer(self) -> Iterator[AirImporter | None]:
        if not self._config.archive.enabled:
            yield None
            return
        folder = archive_folder(self._config.data)
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as scratch:
            yield AirImporter(self._config.data, self._config.archive, scratch, folder)

    def _keep_words(self, driver: Driver, tap: WordTap, clock: FileClock) -> None:
        words = tap.take(lambda audio_s: clock.instant_of(driver.run.start + audio_s), driver.recognizer.consumed_s)
        WordFiles(self._config.data, driver.run.stream, words.model).add(words.first, words.codes)

    def _search(
        self, stream: str, chunks: Iterable[FileAudio], meter: LevelMeter, taps: list[tuple[Driver, WordTap]]
    ) -> Iterator[Findings]:
        """The findings of each stretch between the file's holes, timed from its start. Each adds to `taps`."""
        matcher = Matcher(self._snapshot)
        driver: Driver | None = None
        ended: list[Sighting] = []
        labels: list[Stretch] = []
        for chunk in chunks:
            if chunk.end_s > _MOST_DAYS * DAY_S:
                raise UsageError(f"the file spans more than {_MOST_DAYS} days: enter it in parts")
            if driver and chunk.start_s > driver.end + SEAM_S:
                yield self._findings(driver, ended, labels)
                driver, ended, labels = None, [], []
            if driver is None:
                driver = Driver(Recognizer(matcher, self._threshold), stream, chunk.start_s)
                driver.label_with(ContentTap())
                taps.append((driver, tap := WordTap(word_model(matcher.models))))
                driver.recognizer.taps.append(tap.hear)
            messages = driver.feed(chunk.samples)
            ended += [each for each in sightings_in(messages) if each.state == "ended"]
            labels += stretches_in(messages)
            meter.feed(chunk.samples, chunk.start_s)
        if driver:
            yield self._findings(driver, ended, labels)

    def _findings(self, driver: Driver, ended: list[Sighting], labels: list[Stretch]) -> Findings:
        messages = driver.finish()
        last = [each for each in sightings_in(messages) if each.state == "ended"]
        searched = Monitored(driver.run.start, driver.end, self._snapshot.next_number)
        return Findings(driver.run, (*ended, *last), searched, (*labels, *stretches_in(messages)))


def _shown_to(importer: AirImporter | None, pieces: Iterable[FileAudio]) -> Iterator[FileAudio]:
    for piece in pieces:
        if importer:
            importer.take(piece)
        yield piece


def _on_air(found: Findings, clock: FileClock) -> Findings:
    start, end = clock.instant_of(found.searched.start), clock.instant_of(found.searched.end)
    sightings = tuple(dated(sighting, clock.instant_of) for sighting in found.sightings)
    searched = replace(found.searched, start=start, end=end)
    return Findings(replace(found.run, start=start), sightings, searched, placed(found.stretches, clock.instant_of))
