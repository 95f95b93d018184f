"""Noticing that a worker has stopped reporting, well before it is given up for dead."""

from collections.abc import Collection, Sequence

from monitor.pipeline.messages import Down, Heard, Message, SilenceChanged

FROZEN = "its worker does not answer"

TICK_S = 1.0
_TICKS_UNTIL_FROZEN = 12  # Six missed heartbeats, which is within the 15 s in which a lost stream is announced.


class FreezeWatch:
    """It counts ticks and reads no clock, so a pause of the main process is not blamed on the worker."""

    def __init__(self) -> None:
        self._ticks = 0
        self._silent_until: dict[str, float] = {}
        """For each stream with dead air, how far that has been heard."""
        self._down: dict[str, Down] = {}

    @property
    def frozen(self) -> bool:
        return self._ticks >= _TICKS_UNTIL_FROZEN

    def tick(self, streams: Collection[str]) -> list[Down]:
        """The messages to pass on for the worker's streams, at the tick at which it first counts as frozen."""
        self._ticks += 1
        return [Down(name, FROZEN) for name in streams] if self._ticks == _TICKS_UNTIL_FROZEN else []

    def report(self, messages: Sequence[Message]) -> list[Message]:
        """The messages to pass on for a report.

        A `Down` replaces a stream's dead air, or its own cause of being down. The worker does not know that and will
        not say them again, so they are restored when it thaws.
        """
        restored: list[Message] = []
        if self.frozen:
            restored = [SilenceChanged(name, at, True) for name, at in self._silent_until.items()]
            restored += self._down.values()
        self._ticks = 0
        for message in messages:
            self._note(message)
        return [*restored, *messages]

    def _note(self, message: Message) -> None:
        match message:
            case Heard(stream, end=end):
                self._down.pop(stream, None)
                if stream in self._silent_until:
                    self._silent_until[stream] = end
            case SilenceChanged(stream, at, True):
                self._silent_until[stream] = at
            case SilenceChanged(stream):
                self._silent_until.pop(stream, None)
            case Down(stream, announce=announce):
                self._silent_until.pop(stream, None)
                self._down.pop(stream, None)
                if announce:
                    self._down[stream] = message
