"""The `[cluster]` section."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from monitor.base.secrets import Secret, Url
from monitor.config.section import Section


class ClusterConfig(Section, frozen=True, kw_only=True):
    """How to reach NATS, and the settings that only the hub or only a node reads."""

    servers: tuple[Url, ...] = ()
    username: str | None = None
    password: Secret | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    """Certificates to trust in place of the system's."""
    cert_file: Path | None = None
    key_file: Path | None = None
    """Default: the key is in `cert_file`."""

    replicas: Annotated[int, Meta(ge=1, le=5)] | None = None
    """The hub's. Default: 3 if the servers form a cluster."""
    lease_s: Annotated[float, Meta(ge=3, le=120)] = 8
    """The hub's. A node that is silent for this long loses its streams."""

    name: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    """A node's. Default: the machine's."""
    capacity: Annotated[int, Meta(ge=1, le=5000)] | None = None
    """A node's: the most streams that it takes."""

    def __post_init__(self) -> None:
        for server in self.servers:
            if server.scheme not in ("nats", "tls") or not urlsplit(server.reveal()).hostname:
                raise ValueError(f"{server} is no NATS address: write nats://host:4222 or tls://host:4222")
        if self.password and self.password_file:
            raise ValueError("give either password or password_file")
        if bool(self.username) != bool(self.password or self.password_file):
            raise ValueError("username goes with password or password_file")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        if self.name and not self.name.isprintable():
            raise ValueError("the name holds a line break or another control character")
