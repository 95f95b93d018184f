"""The one place that drives the recogniser: for live streams, recorded air, files and the Python API alike."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from monitor.base.samples import RATE_HZ, Samples
from monitor.ledger import Run
from monitor.pipeline.anchors import Anchors
from monitor.pipeline.content_tap import ContentTap
from monitor.pipeline.messages import Labelled, Message, Sighted
from monitor.recognition.recognizer import Recognizer
from monitor.recognition.sighting import Sighting
from store.journal.records import Stretch


class Analyser(Protocol):
    """Something that listens to the same audio as the recogniser, such as the detector of dead air."""

    def feed(self, samples: Samples, at: float) -> Iterable[Message]:
        """`at` is the time of the first sample."""


class Driver:
    """Takes one stream's audio for as long as it has no gap, and returns messages for the ledger.

    Their times count from `start`, which is an instant for air and 0 for a file. A caller that knows better when some
    of the audio aired says so with `anchors.note`.
    """

    def __init__(self, recognizer: Recognizer, stream: str, start: float, analysers: Sequence[Analyser] = ()) -> None:
        self.recognizer = recognizer
        self.run = Run(secrets.token_hex(6), stream, start)
        self.anchors = Anchors(start)
        self._analysers = analysers
        self._content: ContentTap | None = None

    def label_with(self, content: ContentTap) -> None:
        """Also tell what the audio holds. Call it before any is fed."""
        self._content = content
        self.recognizer.taps.append(content.hear)

    @property
    def end(self) -> float:
        """When the audio that was fed so far ended."""
        return self.anchors.instant_of(self.recognizer.consumed_s)

    def feed(self, samples: Samples, end: float | None = None) -> list[Message]:
        """`end` is when these samples ended, if the caller knows."""
        seconds = len(samples) / RATE_HZ
        if end is not None:
            self.anchors.note(self.recognizer.consumed_s + seconds, end)
        at = self.end if end is None else end - seconds
        analysed = [message for analyser in self._analysers for message in analyser.feed(samples, at)]
        return self._sighted(self.recognizer.feed(samples), None) + analysed + self._labelled()

    def finish(self, stopped_at: float | None = None) -> list[Message]:
        """End every open airing. `stopped_at` says that the audio was lost then, so that the airings may go on."""
        sighted = self._sighted(self.recognizer.finish(), stopped_at)
        if self._content:
            self._content.finish(self.recognizer.consumed_s)
        return sighted + self._labelled()

    def _labelled(self) -> list[Message]:
        stretches = self._content.take(self.anchors.instant_of) if self._content else ()
        return [Labelled(self.run.stream, stretches)] if stretches else []

    def _sighted(self, sightings: list[Sighting], stopped_at: float | None) -> list[Message]:
        timed = tuple(dated(sighting, self.anchors.instant_of) for sighting in sightings)
        return [Sighted(self.run.stream, self.run, timed, stopped_at)] if timed else []


def dated(sighting: Sighting, instant_of: Callable[[float], float]) -> Sighting:
    """The sighting with instants in the place of its seconds of audio."""
    start, end, alerted_at = map(instant_of, (sighting.start_s, sighting.end_s, sighting.alerted_at_s))
    return replace(sighting, start_s=start, end_s=end, alerted_at_s=alerted_at)


def sightings_in(messages: Iterable[Message]) -> list[Sighting]:
    return [sighting for message in messages if isinstance(message, Sighted) for sighting in message.sightings]


def stretches_in(messages: Iterable[Message]) -> list[Stretch]:
    return [stretch for message in messages if isinstance(message, Labelled) for stretch in message.stretches]
