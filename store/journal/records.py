"""What the journal stores and hands out. Instants are seconds since 1970 in UTC."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from store.index.records import Kind, Reference

PlayStatus = Literal["open", "final", "retracted", "false"]
"""Only `final` plays count. `retracted` is the ledger's verdict, and `false` an operator's."""

EventType = Literal[
    "play.started",
    "play.ended",
    "play.amended",
    "play.retracted",
    "stream.down",
    "stream.up",
    "stream.diverged",
    "stream.rejoined",
    "stream.looping",
    "discovery.found",
    "silence.started",
    "silence.ended",
    "hiss.started",
    "hiss.ended",
    "dead_channel.started",
    "dead_channel.ended",
    "cancellation.started",
    "cancellation.ended",
]

RECOVERIES: dict[EventType, EventType] = {
    "stream.down": "stream.up",
    "stream.diverged": "stream.rejoined",
    "silence.started": "silence.ended",
    "hiss.started": "hiss.ended",
    "dead_channel.started": "dead_channel.ended",
    "cancellation.started": "cancellation.ended",
}
"""Each alarm, and the event that ends its trouble. Both tell its `start`, and the latter its `seconds`."""

Action = Literal["marked_false", "reassigned", "entered", "undone", "improved", "renamed"]
"""`improved` is the ledger's own, and `renamed` follows an edit of the catalogue. The others are corrections."""

LEDGER_AUTHOR = "airtally"
"""The author of what the ledger finds and amends by itself."""
UNNAMED_AUTHOR = "operator"
"""The author of a change by someone whose name is not known."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Play:
    id: str
    stream: str
    reference: Reference
    status: PlayStatus
    start: float
    end: float
    complete: bool
    at_connect: bool = False
    within: str | None = None
    interrupted: bool = False
    found_later: bool = False
    manual: bool = False
    """Whether an operator entered it by ear."""
    corrected: bool = False
    """An operator's correction is in force, so the ledger leaves it alone."""
    alerted_at: float
    reference_start: float
    reference_end: float
    coverage: float
    speed: float = 1.0
    pitch: float = 1.0
    confidence: float = 1.0
    revision: int = 1
    run: str = ""
    sighting: int = 0
    """The number of the sighting that it came from, within the recogniser's run whose id is `run`."""
    copies: tuple[str, ...] = ()
    overlapped: bool = False
    """For a spot, whether another spot aired on top of it."""

    # The journal works out the following fields whenever it stores a play.
    within_music: bool = field(default=False, compare=False)
    """What it lies `within` is a mix or a programme, and not a spot."""
    outside_dates: bool = field(default=False, compare=False)
    """It is a spot that aired outside its valid days."""
    recording: str = field(default="", compare=False)
    """Empty, unless its reference's id has since been given to other audio."""


@dataclass(frozen=True, slots=True)
class Piece:
    """What one recogniser has heard of an open play."""

    heard: Play
    state: Literal["sounding", "cut", "ended"]
    run_start: float


@dataclass(frozen=True, slots=True)
class Amendment:
    number: int
    at: float
    action: Action
    reason: str
    before: Play
    undone: bool
    author: str


@dataclass(frozen=True, slots=True)
class Monitored:
    start: float
    end: float
    searched_below: int
    """The air was searched for the references whose numbers in the catalogue are below this."""


@dataclass(frozen=True, slots=True)
class Outage:
    start: float
    end: float
    cause: str


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a stream gave no audio. It has no `end` while it lasts."""

    start: float
    end: float | None
    cause: str
    announced: bool


@dataclass(frozen=True, slots=True)
class Silence:
    start: float
    end: float | None


Impairment = Literal["hiss", "dead_channel", "cancellation"]
"""What can be wrong with a stream that has sound. With `cancellation`, its channels cancel in mono."""


@dataclass(frozen=True, slots=True)
class Impaired:
    """It has no `end` until the stream is heard without the impairment."""

    impairment: Impairment
    start: float
    end: float | None
    cause: str


AirContent = Literal["music", "speech", "both", "silence", "other"]
"""What air holds. Singing is music, and `both` is speech over music."""
CONTENTS: tuple[AirContent, ...] = get_args(AirContent)


@dataclass(frozen=True, slots=True)
class Stretch:
    """Air that holds one kind of sound."""

    start: float
    end: float
    content: AirContent


@dataclass(frozen=True, slots=True)
class Title:
    """What the station itself said was playing."""

    start: float
    title: str


@dataclass(frozen=True, slots=True)
class Event:
    number: int
    """Numbers rise through the log, and none is used twice."""
    id: str
    """It is sent as the header `webhook-id`."""
    type: EventType
    at: float
    stream: str
    kind: Kind | None
    subject: str
    """The play's id, or the stream's name. Events of one subject are delivered in order."""
    body: bytes
    """`{"type", "timestamp", "data"}` as JSON on one line."""


@dataclass(frozen=True, slots=True)
class Delivery:
    webhook: str
    state: Literal["pending", "failed"]
    attempts: int
    due: float | None
    error: str | None
    event: Event


@dataclass(frozen=True, slots=True)
class Backlog:
    pending: int
    failed: int
    oldest_at: float | None
    """When the oldest pending event was raised."""
