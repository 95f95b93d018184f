"""What the hub and the nodes say to each other, and under which names."""

import zlib
from typing import Any, TypeVar

import msgspec

from monitor.base.secrets import typed
from monitor.config.archive import ArchiveConfig
from monitor.config.streams import StreamConfig
from monitor.pipeline.messages import Down, Message
from monitor.runtime.channel import sendable
from store.errors import AirtallyError
from store.journal.streams import Retention

T = TypeVar("T")

VERSION = 1
MOST_BYTES = 1 << 20
"""NATS's default limit on a message."""

BUCKET = "airtally"
TICKETS_STREAM, TICKETS_CONSUMER, TICKETS_SUBJECT = "AIRTALLY_TICKETS", "nodes", "airtally.tickets"
EVENTS_STREAM, EVENTS_SUBJECT = "AIRTALLY_EVENTS", "airtally.events"
STATUS_SUBJECT = "airtally.status"
HUB_SUBJECT = "airtally.hub"
AIR_SUBJECT = "airtally.air"  # + a node's id


class Timing(msgspec.Struct, frozen=True):
    """Every wait is a multiple of the lease."""

    lease_s: float

    @property
    def beat_s(self) -> float:
        """A node renews its leases and sends its report this often."""
        return self.lease_s / 4

    @property
    def roll_call_s(self) -> float:
        """Whoever listens for this long has heard every node."""
        return self.beat_s * 1.5

    @property
    def patience_s(self) -> float:
        """A node is taken for lost after two missed beats: before its leases end, so that others are ready for them."""
        return self.lease_s * 0.7

    @property
    def overlap_s(self) -> float:
        """Both nodes of a hand-over listen for this long, so that one of them hears enough of even a short spot."""
        return self.lease_s * 0.75


class Settings(msgspec.Struct, frozen=True):
    """What a node's workers take from the hub's config."""

    threshold: float
    archive: ArchiveConfig


class Plan(msgspec.Struct, frozen=True):
    """What the hub wants of the nodes."""

    timing: Timing
    settings: Settings
    streams: dict[str, StreamConfig]
    files: dict[str, bytes]
    """The content of the files that the streams name, by their paths on the hub."""
    queue: str = ""
    """Tells the tickets' queue from one that NATS has lost, whose numbers are now those of other tickets."""
    paused: tuple[str, ...] = ()
    """The names of the paused streams, which are not among `streams`."""
    retentions: dict[str, Retention] = {}
    """Also of streams that are paused or removed, whose air the nodes may still have."""

    def is_free(self, stream: str) -> bool:
        """Whether it is to be monitored, and by any node."""
        return stream in self.streams and not self.streams[stream].node


class Lease(msgspec.Struct, array_like=True):
    """A node's claim to a stream."""

    delivery: tuple[float, int] = (0, 0)
    """When its ticket was issued, and JetStream's number for this delivery of it. The later claim wins."""
    offered: bool = False
    """Whether the node is handing the stream over, and so listens only until another does."""
    hearing: bool = False
    down: Down | None = None


class NodeReport(msgspec.Struct, frozen=True):
    id: str
    name: str
    at: float
    capacity: int
    willing: bool
    """Whether it takes streams."""
    leases: dict[str, Lease] = msgspec.field(name="holds")
    """By stream. The name on the wire is that of the first release."""
    load: float = 0.0
    catalogue: str | None = None
    """The name of the edition that it matches against."""
    gone: bool = False
    """Whether this is the last report of a node that is stopping."""
    trouble: str | None = None
    """Why it records no air, if it records none."""


class HubAnswer(msgspec.Struct, frozen=True):
    id: str
    nodes: dict[str, str] | None
    """The names of the live nodes by their ids, once the hub has listened long enough to know."""


class MessageBatch(msgspec.Struct, frozen=True):
    """A node's messages of one moment."""

    sender: str
    """A random id for one run of a node's process. `number` rises within it."""
    number: int
    node_id: str
    node_name: str
    at: float
    messages: list[Message]


class NewerVersionError(AirtallyError):
    """A message comes from a newer release, and can be read after an upgrade."""


class UnreadableError(AirtallyError):
    """A message is damaged or foreign, and can never be read."""


def encode(item: object) -> bytes:
    return bytes([VERSION]) + zlib.compress(msgspec.msgpack.encode(item, enc_hook=sendable), 1)


def decode(data: bytes, kind: type[T] | Any) -> T:
    try:
        packed = zlib.decompress(data[1:])
        if data[0] > VERSION:
            raise NewerVersionError("another machine of the cluster runs a newer airtally: upgrade this one")
        item: T = msgspec.msgpack.decode(packed, type=kind, dec_hook=typed)
    except (zlib.error, msgspec.DecodeError) as error:
        raise UnreadableError(f"a message on NATS is not airtally's: {error}") from None
    return item
