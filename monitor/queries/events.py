"""Events as a scope shows them, to a customer's feed and to a customer's webhook alike."""

from dataclasses import replace
from typing import Any

import msgspec

from monitor.ledger.play_data import play_data
from store.journal import Journal
from store.journal.records import Event, EventType
from store.journal.scope import Scope, shown_reason, standard_fields

_OF_ONE_STREAM: tuple[EventType, ...] = (
    *("stream.down", "stream.up", "silence.started", "silence.ended", "hiss.started", "hiss.ended"),
    *("dead_channel.started", "dead_channel.ended", "cancellation.started", "cancellation.ended"),
)
"""Apart from those of plays, a scope shows only these types, since another may tell of other streams or references."""

_Data = dict[str, Any]


def shown_event(journal: Journal, scope: Scope, event: Event) -> Event | None:
    """What a scope shows of an event, if anything. The journal must be whole."""
    if not scope:
        return event
    if not scope.holds_stream(event.stream):
        return None
    if not event.type.startswith("play."):
        return event if event.type in _OF_ONE_STREAM and not scope.owners else None
    body = msgspec.json.decode(event.body)
    type, data = event.type, body["data"]
    if not scope.holds_metadata(data["metadata"]):
        type, data = _withdrawal(journal, event, data)
        if not (data and scope.holds_metadata(data["metadata"])):
            return None
    data |= {"metadata": standard_fields(data["metadata"]), "within": scope.shown_within(data["within"]), "copies": []}
    if "reason" in data:
        data["reason"] = shown_reason(data["action"])
    return replace(event, type=type, kind=data["kind"], body=msgspec.json.encode(body | {"type": type, "data": data}))


def _withdrawal(journal: Journal, event: Event, data: _Data) -> tuple[EventType, _Data | None]:
    """The play as it was announced before this event, taken back.

    A play can turn out to be another customer's. The one who was told of it must learn that it no longer counts.
    """
    if event.type == "play.amended":
        history = journal.plays.amendments(event.subject)
        before = next((entry.before for entry in history if entry.before.revision == data["revision"] - 1), None)
        if before is None:
            return event.type, None
        withdrawn = replace(before, status="false", revision=data["revision"])
        return event.type, {
            **play_data(withdrawn, journal.streams.zone(event.stream)),
            "action": data["action"],
            "reason": "",
        }
    started = None if event.type == "play.started" else journal.events.start_of(event.subject)
    return "play.retracted", msgspec.json.decode(started.body)["data"] | {"status": "retracted"} if started else None
