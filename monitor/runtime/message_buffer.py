"""Messages that are not in the journal yet, in bounded memory however long the journal cannot be written."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from monitor.pipeline.messages import Down, Heard, Message, Sighted

UNWRITABLE = "the journal could not be written"

_MOST_MESSAGES = 100_000  # About 100 MB at worst, and several hours of 300 stations.


class MessageBuffer:
    """Keeps messages in order. A message that only brings an earlier one up to date replaces it."""

    def __init__(self, most: int = _MOST_MESSAGES) -> None:
        self._most = most
        self._messages: list[Message] = []
        self._places: dict[object, int] = {}
        self._overflowed: set[str] = set()

    def __iter__(self) -> Iterator[Message]:
        yield from self._messages
        yield from (Down(stream, UNWRITABLE) for stream in self._overflowed)

    def __bool__(self) -> bool:
        return bool(self._messages)

    def extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if len(self._messages) >= self._most:  # Nothing more counts as heard, so the loss is an outage.
                self._overflowed.add(message.stream)
            elif not self._absorb(message):
                self._messages.append(message)

    def _absorb(self, message: Message) -> bool:
        key: object = message.stream
        if isinstance(message, Sighted):
            if any(sighting.state != "ongoing" for sighting in message.sightings):
                return False
            key = (message.run.id, *(sighting.number for sighting in message.sightings))
        if (place := self._places.get(key)) is not None:
            earlier = self._messages[place]
            if isinstance(message, Sighted) or earlier == message:
                self._messages[place] = message
                return True
            if (
                isinstance(earlier, Heard)
                and isinstance(message, Heard)
                and (earlier.end, earlier.searched_below) == (message.start, message.searched_below)
            ):
                self._messages[place] = replace(message, start=earlier.start)
                return True
        self._places[key] = len(self._messages)
        return False
