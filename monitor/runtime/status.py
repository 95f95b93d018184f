"""The state of a running daemon, as the web server and the background tasks see it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

if TYPE_CHECKING:
    from monitor.config import Config
    from monitor.pipeline.air_store import AirStore
    from monitor.recognition.sighting import Sighting
    from store.journal import Journal

T = TypeVar("T")

StreamState = Literal["down", "silent", "connecting", "up"]
"""Worst first."""


@dataclass(frozen=True, slots=True)
class StreamStatus:
    name: str
    state: StreamState
    since: float
    """When the state began, in seconds since the epoch. Without audio, it is when the stream was last heard."""
    level_db: float | None = None
    lag_s: float | None = None
    """How far recognition is behind the audio that has arrived."""
    reconnections: int = 0
    cause: str | None = None
    """Why it is down, without secrets."""
    title: str | None = None
    """What the station says it is playing."""
    node: str | None = None
    heard_until: float | None = None
    sounding: Mapping[tuple[str, int], "Sighting"] = field(default_factory=dict)
    """What the recogniser hears now, by its run and the sighting's number."""


@dataclass(frozen=True, slots=True)
class WorkerStatus:
    name: str
    streams: int
    load: float
    """The share of one core that it uses."""
    restarts: int = 0


@dataclass(frozen=True, slots=True)
class NodeStatus:
    name: str
    up: bool
    seen_at: float
    streams: int
    capacity: int
    load: float
    """The mean of its workers' loads."""
    current: bool
    """Whether it has the hub's catalogue."""


class RunningDaemon(Protocol):
    @property
    def config(self) -> "Config":
        """The config in force, which a reload replaces."""

    @property
    def air(self) -> "AirStore":
        """The recorded air."""

    def streams(self) -> Sequence[StreamStatus]: ...

    def workers(self) -> Sequence[WorkerStatus]: ...

    def nodes(self) -> Sequence[NodeStatus]:
        """Empty outside a cluster."""

    def troubles(self) -> Sequence[str]:
        """What keeps the daemon itself from doing its job."""

    @property
    def config_problem(self) -> str | None:
        """Why the config in force differs from the file, as of the last reload."""

    async def apply_streams(self) -> None:
        """Monitor the streams that the config and the journal now have."""

    async def write(self, change: Callable[["Journal"], T]) -> T:
        """Apply `change` where the journal is written, and have its events delivered. Raises what it raises."""


@dataclass(frozen=True, slots=True)
class DaemonSnapshot:
    """The daemon at one moment, which a thread may read."""

    config: "Config"
    air: "AirStore"
    streams: dict[str, StreamStatus]
    workers: tuple[WorkerStatus, ...]
    nodes: tuple[NodeStatus, ...]
    troubles: tuple[str, ...]
    config_problem: str | None

    @classmethod
    def of(cls, daemon: RunningDaemon) -> "DaemonSnapshot":
        streams = {status.name: status for status in daemon.streams()}
        workers, nodes, troubles = tuple(daemon.workers()), tuple(daemon.nodes()), tuple(daemon.troubles())
        return cls(daemon.config, daemon.air, streams, workers, nodes, troubles, daemon.config_problem)
