"""What the API's description says of plays and events, whose types lie outside this package."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from monitor.ledger.play_data import PlayData
from monitor.queries.discoveries import DiscoveryData
from monitor.web.routing import Instant
from store.journal.records import Action, EventType

_TIME = "RFC 3339 in the stream's zone, or for an identified clip the seconds into it."

PLAY_FIELDS = {
    "id": "The same in every event about this play.",
    "reference": "The reference's id.",
    "start": _TIME,
    "end": f"{_TIME} For an open play, how far it has been heard.",
    "seconds": "From `start` to `end`.",
    "alerted_at": f"The point in the audio at which `play.started` was raised. {_TIME}",
    "reference_start": "The second of the reference at which the play began.",
    "reference_end": "The second of the reference at which the play ended.",
    "reference_duration": "The reference's length in seconds.",
    "coverage": "The share of the reference that was heard, from 0 to 1.",
    "complete": "Whether it was aired from its beginning to its end.",
    "interrupted": "Whether it touches an outage.",
    "at_connect": "Whether it is a spot just after connecting, which may have been for this listener alone.",
    "found_later": "Whether it was found in recorded air.",
    "manual": "Whether an operator entered it.",
    "within": "For music, the id of the spot whose bed it is, or of the mix or programme that holds it.",
    "within_kind": "The kind of that reference. Music within a spot is totalled apart.",
    "outside_dates": "Whether it is a spot that aired before its `valid_from` or after its `valid_to`.",
    "overlapped": "Whether it is a spot on top of which another spot aired.",
    "copies": "The ids of other references that hold the same recording.",
    "speed": "Seconds of the reference for each second of air.",
    "pitch": "The ratio of the pitch on the air to the reference's.",
    "confidence": "From 0 to 1.",
    "status": "Only `final` plays count. `retracted` is airtally's verdict, and `false` an operator's.",
    "revision": "Rises with each `play.amended`.",
    "metadata": "All of the reference's metadata, as it holds for this play.",
}


class AmendedPlay(PlayData):
    """The play as it now stands."""

    action: Action
    reason: str


class DeadAir(Struct):
    stream: str
    start: Instant
    end: Annotated[Instant | None, Meta(description="Null while it lasts.")]
    seconds: float | None


class Downtime(DeadAir):
    cause: str


class Divergence(DeadAir):
    other: str


class Loop(DeadAir):
    period_s: float


EVENTS: dict[EventType, tuple[str, Any]] = {
    "play.started": ("A known recording is on the air. This is provisional.", PlayData),
    "play.ended": ("The final record, under the same play id. It may name another version of a spot.", PlayData),
    "play.amended": ("A final play was corrected or renamed, or one was entered by ear.", AmendedPlay),
    "play.retracted": ("A started play turned out to be none.", PlayData),
    "stream.down": ("A stream gives no audio.", Downtime),
    "stream.up": ("A stream that was down gives audio again.", Downtime),
    "stream.diverged": ("A stream differs from the one that its `same_as` names.", Divergence),
    "stream.rejoined": ("The two carry one programme again.", Divergence),
    "stream.looping": ("A stream plays the same sound over and over.", Loop),
    "discovery.found": ("Something that is not in the catalogue has aired twice.", DiscoveryData),
    "silence.started": ("A stream has dead air.", DeadAir),
    "silence.ended": ("The dead air is over.", DeadAir),
    "hiss.started": ("A stream carries only steady noise.", Downtime),
    "hiss.ended": ("The hiss is over.", Downtime),
    "dead_channel.started": ("One of a stream's two channels has no sound.", Downtime),
    "dead_channel.ended": ("The channel is no longer dead.", Downtime),
    "cancellation.started": ("A stream's channels cancel in mono.", Downtime),
    "cancellation.ended": ("They no longer cancel.", Downtime),
}
