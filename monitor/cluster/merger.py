"""One account of each stream, from those of the nodes that listen to it. No I/O and no clock.

What was heard always counts, and the ledger joins what two nodes sighted. But a stream is down only if no node hears
it, and a node that was cut off tells nothing new of dead air or titles that another has covered since.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from monitor.cluster.protocol import Lease, MessageBatch, NodeReport, Timing
from monitor.pipeline.messages import Down, Heard, Message, SilenceChanged, Titled

NO_NODE = "no node is free to take it"

_LEASES_BEFORE_ALARM = 3  # For a stream that waits for a node, as all do at the first start.


@dataclass(slots=True)
class _Voice:
    """A node that hears a stream."""

    name: str
    at: float
    """When it last said so, on its own clock."""
    received_at: float
    silent: bool = False


@dataclass(slots=True)
class _Account:
    held_at: float
    voices: dict[str, _Voice] = field(default_factory=dict)
    down: Down | None = None
    """What the journal was last told, unless the stream was heard since."""


class StreamMerger:
    """`now` is any steady clock."""

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._merger: dict[str, _Account] = {}

    def take(self, batch: MessageBatch, now: float) -> Iterator[Message]:
        """The messages to enter for a batch."""
        for message in batch.messages:
            account = self._account(message.stream, now)
            voice = account.voices.get(batch.node_id)
            if isinstance(message, Heard):
                if voice is None:
                    yield from self._succeed(message.stream, account, batch)
                    voice = account.voices[batch.node_id] = _Voice(batch.node_name, batch.at, now)
                voice.at, voice.received_at, account.down = batch.at, now, None
            if isinstance(message, Down | SilenceChanged | Titled):
                yield from self._weigh(message, account, batch)
            else:
                yield message

    def sweep(
        self, streams: Iterable[tuple[str, str | None]], live: Iterable[NodeReport], now: float
    ) -> Iterator[Down]:
        """Why nothing is heard of some streams, given with the nodes they are tied to. No batch may be waiting."""
        holds: dict[str, Lease] = {}
        for status in live:
            holds |= status.holds
        for stream, node in streams:
            account = self._account(stream, now)
            if any(now - voice.received_at < self._timing.patience_s for voice in account.voices.values()):
                account.held_at, down = now, None
            elif hold := holds.get(stream):
                account.held_at, down = now, hold.down
            elif account.voices:
                down = _lost(stream, account)
            else:
                overdue = now - account.held_at > _LEASES_BEFORE_ALARM * self._timing.lease_s
                waiting = Down(stream, f"its node {node} is not running" if node else NO_NODE, announce=overdue)
                down = waiting if overdue or not account.down else None
            if down and down != account.down:
                account.down = down
                yield down

    def _account(self, stream: str, now: float) -> _Account:
        return self._merger.get(stream) or self._merger.setdefault(stream, _Account(now))

    def _others(self, account: _Account, batch: MessageBatch) -> list[_Voice]:
        """The other nodes that heard the stream when the batch was made, or later."""
        since = batch.at - self._timing.patience_s
        return [voice for id, voice in account.voices.items() if id != batch.node_id and voice.at > since]

    def _succeed(self, stream: str, account: _Account, batch: MessageBatch) -> Iterator[Down]:
        """A node begins where another fell silent before any sweep, as when the hub was away."""
        if account.voices and not self._others(account, batch):
            yield _lost(stream, account)

    def _weigh(
        self, message: Down | SilenceChanged | Titled, account: _Account, batch: MessageBatch
    ) -> Iterator[Message]:
        others = self._others(account, batch)
        outdated = any(voice.at > batch.at + self._timing.lease_s for voice in others)
        others_silent = any(voice.silent for voice in others)
        match message:
            case Down():
                voice = account.voices.pop(batch.node_id, None)
                if not others:
                    account.down = message
                    account.voices.clear()
                    yield message
                elif (
                    voice and voice.silent and not (others_silent or outdated)
                ):  # If it goes on, the next node will say so.
                    yield SilenceChanged(message.stream, batch.at, False)
            case SilenceChanged(silent=silent):
                if voice := account.voices.get(batch.node_id):
                    voice.silent = silent
                if not outdated and (silent or not others_silent):
                    yield message
            case Titled() if not outdated:
                yield message


def _lost(stream: str, account: _Account) -> Down:
    last = max(account.voices.values(), key=lambda voice: voice.at)
    account.voices.clear()
    return Down(stream, f"its node {last.name} was lost")
