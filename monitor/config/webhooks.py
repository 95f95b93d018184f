"""The `[[webhook]]` sections."""

import base64
import binascii
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import force_setattr

from monitor.base.secrets import Secret, Url
from monitor.config.section import Section
from store.index.records import Kind
from store.journal.records import EventType


class WebhookConfig(Section, frozen=True, kw_only=True):
    """One receiver of events. A filter that is left out lets everything through."""

    url: Url
    name: str = ""
    """Its identity in the outbox. Default: the URL as it prints, without the query."""
    secret: Secret | None = None
    secret_file: Path | None = None
    events: Annotated[tuple[EventType, ...], Meta(min_length=1)] | None = None
    streams: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    kinds: Annotated[tuple[Kind, ...], Meta(min_length=1)] | None = None
    ca_file: Path | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 15
    retry_s: Annotated[float, Meta(gt=0, le=3600)] = 5
    """The first wait after a failure."""
    give_up_hours: Annotated[float, Meta(gt=0, le=8760)] = 72

    def __post_init__(self) -> None:
        if self.url.scheme not in ("http", "https"):
            raise ValueError("url must start with http:// or https://")
        if (self.secret is None) == (self.secret_file is None):
            raise ValueError("give either secret or secret_file; make one with: echo whsec_$(openssl rand -base64 32)")
        if not self.name:
            force_setattr(self, "name", str(self.url).partition("?")[0].replace("***@", ""))

    def signing_key(self) -> bytes:
        """Reads `secret_file`, which only the commands that send need to be allowed to. Raises `ValueError`."""
        secret = Secret.read(self.secret_file) if self.secret_file else self.secret
        encoded = secret.reveal().strip().removeprefix("whsec_").rstrip("=") if secret else ""
        try:
            key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except (binascii.Error, ValueError):
            key = b""
        if not key:
            raise ValueError("the secret must be whsec_ and then base64: echo whsec_$(openssl rand -base64 32)")
        return key

    def wants(self, event_type: str, stream: str, kind: str | None) -> bool:
        """`kind` is None for events that are not about a play; `kinds` does not hold those back."""
        return (
            (self.events is None or event_type in self.events)
            and (self.streams is None or stream in self.streams)
            and (self.kinds is None or kind is None or kind in self.kinds)
        )
