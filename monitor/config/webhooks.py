"""The `[[webhook]]` sections."""

import base64
import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import force_setattr

from monitor.base.secrets import Secret, Url
from monitor.config.section import Section
from store.index.records import Kind
from store.journal.records import EventType
from store.journal.scope import EVERYTHING, Scope, name_key

HOW_TO_MAKE_A_SECRET = "make one with: echo whsec_$(openssl rand -base64 32)"

DEFAULT_EVENTS: tuple[EventType, ...] = (
    *("play.started", "play.ended", "play.amended", "play.retracted"),
    *("stream.down", "stream.up", "silence.started", "silence.ended"),
)
"""Never add to these: a receiver that was written for them may fail on any other type."""


class WebhookConfig(Section, frozen=True, kw_only=True):
    """One receiver of events. Without `streams` or `kinds`, it gets the events of all."""

    url: Url
    name: str = ""
    """Its identity in the outbox. Default: the URL as it prints, without the query."""
    secret: Secret | None = None
    """Several, with spaces between them, each sign every event. That lets a receiver change over without a gap."""
    secret_file: Path | None = None
    events: Annotated[tuple[EventType, ...], Meta(min_length=1)] = DEFAULT_EVENTS
    streams: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    kinds: Annotated[tuple[Kind, ...], Meta(min_length=1)] | None = None
    advertisers: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    labels: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    customer: bool = False
    """Whether `streams` alone is a customer's scope too, and not only a filter."""
    ca_file: Path | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 15
    retry_s: Annotated[float, Meta(gt=0, le=3600)] = 5
    """The first wait after a failure."""
    give_up_hours: Annotated[float, Meta(gt=0, le=8760)] = 72

    def __post_init__(self) -> None:
        if self.url.scheme not in ("http", "https"):
            raise ValueError("url must start with http:// or https://")
        if (self.secret is None) == (self.secret_file is None):
            raise ValueError(f"give either secret or secret_file; {HOW_TO_MAKE_A_SECRET}")
        if not all(map(name_key, (*self.scope.advertisers, *self.scope.labels))):
            raise ValueError("one of its advertisers or labels is blank")
        if self.customer and not self.scope:
            raise ValueError("a customer's webhook needs advertisers, labels or streams")
        if not self.name:
            force_setattr(self, "name", default_name(self.url))

    @property
    def scope(self) -> Scope:
        """It gets the events that a token with this scope would."""
        if self.advertisers or self.labels or self.customer:
            return Scope(self.advertisers or (), self.labels or (), self.streams or ())
        return EVERYTHING

    def signing_keys(self) -> tuple[bytes, ...]:
        """Reads `secret_file`, which only the commands that send need to be allowed to. Raises `ValueError`."""
        secret = Secret.read(self.secret_file) if self.secret_file else self.secret
        return tuple(map(_decoded, re.split(r"\s+(?=whsec_)", secret.reveal().strip() if secret else "")))

    def wants(self, event_type: str, stream: str, kind: str | None) -> bool:
        """`kind` is None for events that are not about a play; `kinds` does not hold those back."""
        return (
            event_type in self.events
            and (self.streams is None or stream in self.streams)
            and (self.kinds is None or kind is None or kind in self.kinds)
        )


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
