"""The `[[webhook]]` sections."""

import base64
import re
from pathlib import Path
from typing import ClassVar

from msgspec.structs import force_setattr

from monitor.base.secrets import Secret, Url
from monitor.config.receivers import EventTypes, ReceiverConfig
from store.journal.records import EventType

HOW_TO_MAKE_A_SECRET = "make one with: echo whsec_$(openssl rand -base64 32)"

DEFAULT_EVENTS: tuple[EventType, ...] = (
    *("play.started", "play.ended", "play.amended", "play.retracted"),
    *("stream.down", "stream.up", "silence.started", "silence.ended"),
)
"""Never add to these: a receiver that was written for them may fail on any other type."""


class WebhookConfig(ReceiverConfig, frozen=True, kw_only=True):
    """One program that receives events. Its default name is the URL as it prints, without the query."""

    section: ClassVar[str] = "webhook"

    url: Url
    secret: Secret | None = None
    """Several, with spaces between them, each sign every event. That lets a receiver change over without a gap."""
    secret_file: Path | None = None
    events: EventTypes = DEFAULT_EVENTS
    ca_file: Path | None = None

    def __post_init__(self) -> None:
        if self.url.scheme not in ("http", "https"):
            raise ValueError("url must start with http:// or https://")
        if (self.secret is None) == (self.secret_file is None):
            raise ValueError(f"give either secret or secret_file; {HOW_TO_MAKE_A_SECRET}")
        super().__post_init__()
        if not self.name:
            force_setattr(self, "name", default_name(self.url))

    def signing_keys(self) -> tuple[bytes, ...]:
        """Reads `secret_file`, which only the commands that send need to be allowed to. Raises `ValueError`."""
        secret = Secret.read(self.secret_file) if self.secret_file else self.secret
        return tuple(map(_decoded, re.split(r"\s+(?=whsec_)", secret.reveal().strip() if secret else "")))


def default_name(url: Url) -> str:
    """It leaves out the query, so that a new token there does not start a new queue."""
    return str(Url(re.split("[?#]", url.reveal())[0]))


def _decoded(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError(f"the secret must be whsec_ and then base64; {HOW_TO_MAKE_A_SECRET}")
    return key
