"""The `[[stream]]` sections."""

from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Meta

from monitor.config.secrets import Url
from monitor.config.section import Section


class StreamConfig(Section, frozen=True, kw_only=True):
    """One thing to listen to."""

    name: Annotated[str, Meta(min_length=1, max_length=200)]
    """Its identity in the journal."""
    url: Url | None = None
    device: str | None = None
    timezone: str | None = None
    """Default: the machine's."""
    silence_db: Annotated[float, Meta(ge=-120, le=0)] = -55
    silence_s: Annotated[float, Meta(ge=1, le=86400)] = 15
    """Audio under `silence_db` for this long is dead air."""
    node: str | None = None
    """In a cluster, the only node that may take this stream."""

    def __post_init__(self) -> None:
        if (self.url is None) == (self.device is None):
            raise ValueError("give either url or device")
        if self.timezone is not None:
            try:
                ZoneInfo(self.timezone)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise ValueError(f"unknown timezone {self.timezone!r}; write it like 'Europe/Paris'") from None
