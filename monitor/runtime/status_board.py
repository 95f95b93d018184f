"""What each stream is doing right now, as its messages tell it."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace

from monitor.ledger.joining import HOLD_S
from monitor.pipeline.messages import CHANGED, Connected, Down, Heard, Message, Sighted, SilenceChanged, Titled
from monitor.runtime.status import StreamState, StreamStatus


class StatusBoard:
    def __init__(self) -> None:
        self.streams: dict[str, StreamStatus] = {}
        self._connected: set[str] = set()
        self._titles: dict[str, str] = {}
        """A title is told only when it changes, so it must outlast an outage."""

    def set_streams(self, names: Iterable[str], unheard_since: Mapping[str, float] | None = None) -> None:
        """`unheard_since` is the journal's word on when each stream's audio stopped, which may be before a restart."""
        known, now = unheard_since or {}, time.time()
        self.streams = {
            name: self.streams.get(name) or StreamStatus(name, "connecting", known.get(name, now)) for name in names
        }
        self._connected &= self.streams.keys()
        self._titles = {name: title for name, title in self._titles.items() if name in self.streams}

    def set_nodes(self, nodes: Mapping[str, str]) -> None:
        """`nodes` gives the name of the node that listens to each stream."""
        for name, status in self.streams.items():
            if status.node != nodes.get(name):
                self.streams[name] = replace(status, node=nodes.get(name))

    def take(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if status := self.streams.get(message.stream):
                self.streams[message.stream] = self._after(status, message)

    def _after(self, status: StreamStatus, message: Message) -> StreamStatus:
        match message:
            case Heard():
                if status.state in ("down", "connecting"):
                    status = replace(status, state="up", since=message.start, cause=None)
                    status = replace(status, title=self._titles.get(status.name))
                # A node that is lost never ends its sightings.
                sounding = {key: s for key, s in status.sounding.items() if s.end_s > message.end - HOLD_S}
                return replace(
                    status, level_db=message.level_db, lag_s=message.lag_s, heard_until=message.end, sounding=sounding
                )
            case Sighted(run=run, sightings=sightings):
                latest = {**status.sounding, **{(run.id, sighting.number): sighting for sighting in sightings}}
                return replace(status, sounding={k: s for k, s in latest.items() if s.state in ("started", "ongoing")})
            case Down(cause=cause, announce=announce):
                if cause == CHANGED:  # It may now be another station, which tells no titles.
                    self._titles.pop(status.name, None)
                state: StreamState = "down" if announce else "connecting"
                since = status.since if status.state in ("down", "connecting") else status.heard_until or time.time()
                return StreamStatus(
                    status.name, state, since, reconnections=status.reconnections, cause=cause, node=status.node
                )
            case SilenceChanged(at=at, silent=silent):
                return replace(status, state="silent" if silent else "up", since=at, cause=None)
            case Titled(title=title):
                self._titles[status.name] = title
                return replace(status, title=title)
            case Connected() if status.name in self._connected:
                return replace(status, reconnections=status.reconnections + 1)
            case Connected():
                self._connected.add(status.name)
        return status
