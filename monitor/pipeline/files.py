"""Scanning recordings: they pass through the recogniser and a private ledger, as fast as those can go."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypedDict

import msgspec

from monitor.audio import AudioError
from monitor.audio.files import in_chunks, read_timed
from monitor.base.samples import Samples
from monitor.catalogue.finding import printable
from monitor.ledger import Ledger
from monitor.ledger.play_data import PlayData
from monitor.pipeline.driver import Driver, sightings_in
from monitor.pipeline.messages import Message
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.sighting import DEFAULT_THRESHOLD
from store.errors import AirtallyError
from store.index import Index, Snapshot
from store.journal import Journal
from store.journal.records import EventType

BILLED_EVENTS = ("play.ended", "play.amended")

_FILE_CHUNK_S = 120.0
"""Decoding and recognising push each other out of the processor's caches. Chunks of 30 s cost 7% more."""
_PIPE_CHUNK_S = 1.0
"""A pipe may be live, and then a long chunk would hold back its alerts."""


class PlayEvent(TypedDict):
    """An event as a webhook would get it, but with times in seconds into the recording."""

    type: EventType
    timestamp: str
    data: PlayData


_decode_event = msgspec.json.Decoder(PlayEvent).decode


def catalogue_snapshot(data_dir: Path) -> Snapshot:
    snapshot = Index(data_dir).snapshot()
    if not snapshot.models:
        raise AirtallyError(f"{data_dir}: there is no catalogue here yet: `airtally add` makes one")
    return snapshot


class Scanner:
    """Takes samples and gives events. Its journal is private, so nothing is stored."""

    def __init__(self, recognizer: Recognizer, stream: str) -> None:
        self._driver = Driver(recognizer, stream, 0.0)
        self._journal: Journal | None = None

    def feed(self, samples: Samples, start_s: float | None = None) -> list[PlayEvent]:
        """`start_s` is where these samples lie in the recording, which matters if it lacks some audio before them."""
        if start_s is not None:
            self._driver.anchors.note(self._driver.recognizer.consumed_s, start_s)
        return self._events(self._driver.feed(samples))

    def finish(self) -> list[PlayEvent]:
        """The audio stops here, which ends every open play."""
        events = self._events(self._driver.finish())
        if self._journal:
            self._journal.close()
            self._journal = None
        return events

    def _events(self, messages: list[Message]) -> list[PlayEvent]:
        # Ongoing sightings only let a play survive a restart, which a scan does not have.
        news = [sighting for sighting in sightings_in(messages) if sighting.state != "ongoing"]
        if not news:
            return []
        journal = self._journal = self._journal or Journal(None)
        events: list[PlayEvent] = []
        with journal.transaction():
            Ledger(journal, in_recording=True).observe(self._driver.run, news)
            while batch := journal.events.after(0):
                events += [_decode_event(event.body) for event in batch]
                journal.events.forget_up_to(batch[-1].number)
        return events


def scan_events(
    matcher: Matcher,
    path: str | os.PathLike[str],
    threshold: float = DEFAULT_THRESHOLD,
    *,
    name: str | None = None,
) -> Iterator[PlayEvent]:
    """The events of a recording, or of standard input for "-". Their stream is `name`, or else the path.

    Raises `AudioError` for a bad file, after the events of whatever audio came before the fault.
    """
    scanner = Scanner(Recognizer(matcher, threshold), name or printable(os.fspath(path)))
    try:
        for chunk in in_chunks(read_timed(path), chunk_length_s(path)):
            yield from scanner.feed(chunk.samples, chunk.start_s)
    except AudioError:
        yield from scanner.finish()
        raise
    yield from scanner.finish()


def billed(events: Iterable[PlayEvent]) -> Iterator[PlayData]:
    """Each play as it ends, and again if it is amended, as when a song goes on after a cut-in."""
    return (event["data"] for event in events if event["type"] in BILLED_EVENTS)


def finished_plays(events: Iterable[PlayEvent]) -> list[PlayData]:
    """The last revision of each play that counts."""
    return [play for play in {play["id"]: play for play in billed(events)}.values() if play["status"] == "final"]


def scan_plays(
    matcher: Matcher,
    path: str | os.PathLike[str],
    threshold: float = DEFAULT_THRESHOLD,
    *,
    name: str | None = None,
) -> list[PlayData]:
    """The finished plays of a recording, in the order of their starts."""
    events = scan_events(matcher, path, threshold, name=name)
    return sorted(finished_plays(events), key=lambda play: play["start"])


def chunk_length_s(path: str | os.PathLike[str]) -> float:
    return _FILE_CHUNK_S if Path(path).is_file() else _PIPE_CHUNK_S
