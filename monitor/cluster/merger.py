"""Merging the messages of all the nodes that listen to a stream into one history. It has no I/O and no clock.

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
class _Listener:
    """A node that hears a stream."""

    name: str
    at: float
    """When it last reported audio, on its own clock."""
    received_at: float
    silent: bool = False


@dataclass(slots=True)
class _StreamState:
    held_at: float
    listeners: dict[str, _Listener] = field(default_factory=dict)
    down: Down | None = None
    """The last `Down` that went to the journal, or None if the stream has been heard since."""


class StreamMerger:
    """Each method takes `now` from any monotonic clock."""

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._states: dict[str, _StreamState] = {}

    def take(self, batch: MessageBatch, now: float) -> Iterator[Message]:
        """The messages to enter for a batch."""
        for message in batch.messages:
            state = self._state_of(message.stream, now)
            listener = state.listeners.get(batch.node_id)
            if isinstance(message, Heard):
                if listener is None:
                    yield from self._take_over(message.stream, state, batch)
                    listener = state.listeners[batch.node_id] = _Listener(batch.node_name, batch.at, now)
                listener.at, listener.received_at, state.down = batch.at, now, None
            if isinstance(message, Down | SilenceChanged | Titled):
                yield from self._unless_contradicted(message, state, batch)
            else:
                yield message

    def sweep(
        self, streams: Iterable[tuple[str, str | None]], live: Iterable[NodeReport], now: float
    ) -> Iterator[Down]:
        """A `Down` for each stream that no node hears. Call it only when every batch has been taken.

        `streams` are pairs of a name and the node that the stream is tied to, if any.
        """
        leases: dict[str, Lease] = {}
        for status in live:
            leases |= status.leases
        for stream, node in streams:
            state = self._state_of(stream, now)
            if any(now - listener.received_at < self._timing.patience_s for listener in state.listeners.values()):
                state.held_at, down = now, None
            elif lease := leases.get(stream):
                state.held_at, down = now, lease.down
            elif state.listeners:
                down = _lost(stream, state)
            else:
                overdue = now - state.held_at > _LEASES_BEFORE_ALARM * self._timing.lease_s
                waiting = Down(stream, f"its node {node} is not running" if node else NO_NODE, announce=overdue)
                down = waiting if overdue or not state.down else None
            if down and down != state.down:
                state.down = down
                yield down

    def _state_of(self, stream: str, now: float) -> _StreamState:
        return self._states.get(stream) or self._states.setdefault(stream, _StreamState(now))

    def _others(self, state: _StreamState, batch: MessageBatch) -> list[_Listener]:
        """The other nodes that heard the stream when the batch was made, or later."""
        since = batch.at - self._timing.patience_s
        return [listener for id, listener in state.listeners.items() if id != batch.node_id and listener.at > since]

    def _take_over(self, stream: str, state: _StreamState, batch: MessageBatch) -> Iterator[Down]:
        """Put a lost node on record if its successor is heard before any sweep, as when the hub was down."""
        if state.listeners and not self._others(state, batch):
            yield _lost(stream, state)

    def _unless_contradicted(
        self, message: Down | SilenceChanged | Titled, state: _StreamState, batch: MessageBatch
    ) -> Iterator[Message]:
        others = self._others(state, batch)
        outdated = any(listener.at > batch.at + self._timing.lease_s for listener in others)
        others_silent = any(listener.silent for listener in others)
        match message:
            case Down():
                listener = state.listeners.pop(batch.node_id, None)
                if not others:
                    state.down = message
                    state.listeners.clear()
                    yield message
                elif listener and listener.silent and not (others_silent or outdated):
                    # End this node's dead air. If the silence goes on, the next node will report it.
                    yield SilenceChanged(message.stream, batch.at, False)
            case SilenceChanged(silent=silent):
                if listener := state.listeners.get(batch.node_id):
                    listener.silent = silent
                if not outdated and (silent or not others_silent):
                    yield message
            case Titled() if not outdated:
                yield message


def _lost(stream: str, state: _StreamState) -> Down:
    last = max(state.listeners.values(), key=lambda listener: listener.at)
    state.listeners.clear()
    return Down(stream, f"its node {last.name} was lost")
