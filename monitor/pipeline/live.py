"""One stream's way from its source's events to messages for the journal. No I/O and no clock."""

import secrets
from collections.abc import Callable, Sequence

from monitor.base.samples import RATE_HZ
from monitor.config.streams import StreamConfig
from monitor.ledger import Run, placed
from monitor.pipeline.anchors import Anchors
from monitor.pipeline.dead_air import DeadAirDetector
from monitor.pipeline.messages import Connected, Down, Heard, Message, Sighted, SilenceChanged, Titled
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.sighting import Sighting
from monitor.sources import events

_ANNOUNCED_GAP_S = 2.0  # A shorter one is on record too, but wakes nobody.


class _Stretch:
    """Audio without a gap, its recogniser, and when each second of it was on the air."""

    def __init__(self, stream: StreamConfig, start: float, recognizer: Recognizer) -> None:
        self.run = Run(secrets.token_hex(6), stream.name, start)
        self.recognizer = recognizer
        self.dead_air = DeadAirDetector(stream.silence_db, stream.silence_s)
        self.reported_until = self.end = start
        self._sample_count = 0
        self.anchors = Anchors(start)

    def feed(self, audio: events.Audio) -> list[Sighting]:
        self._sample_count += len(audio.samples)
        self.end = audio.end
        self.anchors.note(self._sample_count / RATE_HZ, audio.end)
        return self.recognizer.feed(audio.samples)


class LiveStream:
    """`tell` gets the messages. `Heard` comes before any other message, and whenever `report` is called."""

    def __init__(
        self,
        stream: StreamConfig,
        matcher: Matcher,
        searched_below: int,
        threshold: float,
        tell: Callable[[Sequence[Message]], None],
    ) -> None:
        self._stream = stream
        self._matcher = matcher
        self._searched_below = searched_below
        self._threshold = threshold
        self._tell = tell
        self._stretch: _Stretch | None = None
        self._lag_s = 0.0

    def take(self, event: events.SourceEvent, lag_s: float = 0) -> None:
        name = self._stream.name
        match event:
            case events.Audio():
                self._lag_s = lag_s
                self._hear(event)
            case events.SourceUp(at, _, connected_at):
                self._say(Connected(name, at if connected_at is None else connected_at, connected_at is not None))
            case events.SourceDown(_, cause):
                self.stop(cause, announce=True)
            case events.Gap(start, end, cause):
                self.stop(cause, announce=end - start >= _ANNOUNCED_GAP_S)
            case events.SourceTitle(at, text):
                self._say(Titled(name, at, text))

    def use(self, matcher: Matcher, searched_below: int) -> None:
        self.report()
        self._matcher, self._searched_below = matcher, searched_below
        if self._stretch:
            self._stretch.recognizer.use(matcher)

    def report(self) -> None:
        if (stretch := self._stretch) and stretch.end > stretch.reported_until:
            span = (stretch.reported_until, stretch.end)
            self._tell([Heard(self._stream.name, *span, self._searched_below, stretch.dead_air.level_db, self._lag_s)])
            stretch.reported_until = stretch.end

    def stop(self, cause: str, *, announce: bool) -> None:
        """The audio stops here. More may follow later."""
        if stretch := self._stretch:
            self.report()
            self._stretch = None
            self._sighted(stretch, stretch.recognizer.finish(), stretch.end)
        self._say(Down(self._stream.name, cause, announce))

    def _hear(self, audio: events.Audio) -> None:
        first = self._stretch is None
        if self._stretch is None:
            self._stretch = _Stretch(self._stream, audio.start, Recognizer(self._matcher, self._threshold))
        edges = self._stretch.dead_air.feed(audio.samples, audio.start)
        self._sighted(self._stretch, self._stretch.feed(audio))
        for edge in edges:
            self._say(SilenceChanged(self._stream.name, edge.at, edge.silent))
        if first:
            self.report()

    def _sighted(self, stretch: _Stretch, sightings: list[Sighting], stopped_at: float | None = None) -> None:
        if sightings:
            dated = tuple(placed(sighting, stretch.anchors.instant_of) for sighting in sightings)
            self._say(Sighted(self._stream.name, stretch.run, dated, stopped_at))

    def _say(self, message: Message) -> None:
        self.report()
        self._tell([message])
