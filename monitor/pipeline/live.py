"""Turning the events of one stream's source into messages for the journal. It does no I/O and reads no clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from monitor.archive.words import Words
from monitor.config.streams import StreamConfig
from monitor.content.texture import Texture
from monitor.pipeline.content_tap import ContentTap
from monitor.pipeline.dead_air import DeadAirDetector
from monitor.pipeline.driver import Driver
from monitor.pipeline.impairments import ChannelDetector, HissDetector
from monitor.pipeline.messages import Connected, Down, Heard, Message, Titled
from monitor.pipeline.word_tap import WordTap
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.repeats.model import word_model
from monitor.sources import events

_ANNOUNCED_GAP_S = 2.0  # A shorter gap is on record too, but raises no `stream.down`.
_WORDS_EVERY_S = 10.0  # Each write opens a file. Words that a kill -9 loses are made again from the air.


@dataclass(slots=True)
class _Session:
    """The state of a stream for as long as its audio has no gap."""

    driver: Driver
    dead_air: DeadAirDetector
    channels: ChannelDetector
    hiss: HissDetector
    reported_until: float
    end: float
    tap: WordTap | None
    words_until: float


class LiveStream:
    """`tell` gets the messages. `Heard` comes before any other message, and whenever `report` is called.

    `keep_words` gets the air's words, if they are wanted.
    """

    def __init__(
        self,
        stream: StreamConfig,
        matcher: Matcher,
        searched_below: int,
        threshold: float,
        tell: Callable[[Sequence[Message]], None],
        keep_words: Callable[[Words], None] | None = None,
    ) -> None:
        self._stream = stream
        self._matcher = matcher
        self._searched_below = searched_below
        self._threshold = threshold
        self._tell = tell
        self._keep_words = keep_words
        self._session: _Session | None = None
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
            case events.Gap(start, end, cause, planned):
                self.stop(cause, announce=not planned and end - start >= _ANNOUNCED_GAP_S)
            case events.SourceTitle(at, text):
                self._say(Titled(name, at, text))

    def use(self, matcher: Matcher, searched_below: int) -> None:
        self.report()
        self._matcher, self._searched_below = matcher, searched_below
        if session := self._session:
            session.driver.recognizer.use(matcher)
            if session.tap:
                session.tap.use(word_model(matcher.models))

    def report(self) -> None:
        if (session := self._session) and session.end > session.reported_until:
            span = (session.reported_until, session.end)
            self._tell([Heard(self._stream.name, *span, self._searched_below, session.dead_air.level_db, self._lag_s)])
            session.reported_until = session.end

    def stop(self, cause: str, *, announce: bool) -> None:
        """The audio stops here. More may follow later."""
        if session := self._session:
            self.report()
            self._session = None
            for message in session.driver.finish(session.end):
                self._say(message)
            self._hand_out_words(session)
        self._say(Down(self._stream.name, cause, announce))

    def _hear(self, audio: events.Audio) -> None:
        first = self._session is None
        session = self._session = self._session or self._begin(audio.start)
        session.end = audio.end
        for message in session.driver.feed(audio.samples, audio.end):
            self._say(message)
        for message in session.channels.feed(audio.balance, audio.start, audio.end):
            self._say(message)
        if first:
            self.report()
        if session.end - session.words_until >= _WORDS_EVERY_S:
            self._hand_out_words(session)

    def _hand_out_words(self, session: _Session) -> None:
        session.words_until, driver = session.end, session.driver
        if session.tap and self._keep_words:
            self._keep_words(session.tap.take(driver.anchors.instant_of, driver.recognizer.consumed_s))

    def _begin(self, start: float) -> _Session:
        stream = self._stream
        dead_air = DeadAirDetector(stream.name, stream.silence_db, stream.silence_s)
        driver = Driver(Recognizer(self._matcher, self._threshold), stream.name, start, [dead_air])
        driver.label_with(ContentTap(self._listen_for_hiss))
        tap = WordTap(word_model(self._matcher.models)) if self._keep_words else None
        if tap:
            driver.recognizer.taps.append(tap.hear)
        return _Session(driver, dead_air, ChannelDetector(stream), HissDetector(stream), start, start, tap, start)

    def _listen_for_hiss(self, texture: Texture) -> None:
        if session := self._session:  # Otherwise it is the silence that flushes a session which has ended.
            for message in session.hiss.feed(texture, session.end):
                self._say(message)

    def _say(self, message: Message) -> None:
        self.report()
        self._tell([message])
