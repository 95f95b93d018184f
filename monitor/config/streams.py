"""The `[[stream]]` sections."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import force_setattr, replace

from monitor.base.secrets import Secret, Url
from monitor.config.archive import AirDays, ClipDays
from monitor.config.section import Section, check_timezone

TAG_PREFIX = "tag:"
"""Before a name, it says that a stream's tag is meant, and not a field of a reference."""

_MOST_TAGS = 50
_MOST_TAG_LETTERS = 200
_SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "rtp", "udp")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class RawAudio(Section, frozen=True, kw_only=True):
    """The layout of samples that come without a header."""

    rate_hz: Annotated[int, Meta(ge=1000, le=384_000)]
    channel_count: Annotated[int, Meta(ge=1, le=64)] = 1
    format: Literal["u8", "s16le", "s24le", "s32le", "f32le"] = "s16le"

    @property
    def sample_bits(self) -> int:
        return int(self.format[1:].removesuffix("le"))

    @property
    def frame_bytes(self) -> int:
        return self.channel_count * self.sample_bits // 8


class StreamConfig(Section, frozen=True, kw_only=True):
    """One thing to listen to."""

    name: Annotated[str, Meta(min_length=1, max_length=200)]
    """Its identity in the journal."""
    url: Url | None = None
    fallback_urls: tuple[Url, ...] = ()
    """Other addresses of the same programme, tried in turn when one fails."""
    device: str | None = None
    """A sound card. All the streams of one card must run in one process."""
    channels: Annotated[tuple[Annotated[int, Meta(ge=1, le=64)], ...], Meta(min_length=1, max_length=64)] | None = None
    """The card's channels, counted from 1. Default: the first two."""
    pipe: Path | None = None
    """A named pipe that another program writes audio to."""
    raw: RawAudio | None = None
    """What the pipe carries, if that is bare samples."""
    timezone: str | None = None
    """Default: the machine's."""
    paused: bool = False
    tags: dict[str, str] = field(default_factory=dict)
    """What reports can choose and group streams by, such as their market."""
    archive_days: AirDays | None = None
    clip_days: ClipDays | None = None
    """These two take the place of `days` and `clip_days` in `[archive]`."""

    username: str | None = None
    password: Secret | None = None
    headers: dict[str, Secret] = field(default_factory=dict)
    ca_file: Path | None = None
    """Certificates to trust in place of the system's."""
    title_encoding: str | None = None

    programme: Annotated[int, Meta(ge=1, le=65535)] | None = None
    """An MPEG-TS programme number (service id)."""
    track: Annotated[int, Meta(ge=1)] | str | None = None
    """An audio track: its place among them, counted from 1, or its language or name."""
    sdp_file: Path | None = None
    """Describes an RTP stream whose payload type does not."""
    program_date_time: bool = True
    """Whether to believe the times that an HLS playlist states."""

    timeout_s: Annotated[float, Meta(ge=4, le=600)] = 11
    """A connection that brings no usable audio for this long is given up."""
    retry_s: Annotated[float, Meta(gt=0, le=3600)] = 1
    """The first wait after a failure. It doubles, up to 16 times as long."""
    max_lag_s: Annotated[float, Meta(gt=0, le=120)] = 30
    """Audio that has waited this long to be recognised is dropped."""
    silence_db: Annotated[float, Meta(ge=-120, le=0)] = -55
    silence_s: Annotated[float, Meta(ge=1, le=86400)] = 15
    """Audio under `silence_db` for this long is dead air."""
    impairment_s: Annotated[float, Meta(ge=10, le=86400)] = 60
    """Hiss, a dead channel, or channels that cancel in mono raise an event after this long."""
    same_as: str | None = None
    """The name of a stream that should carry the same programme. It raises an event when the two differ."""
    node: str | None = None
    """In a cluster, the only node that may take this stream."""

    @property
    def urls(self) -> tuple[Url, ...]:
        return (self.url, *self.fallback_urls) if self.url else ()

    @property
    def local_source(self) -> str | None:
        """The sound card or the pipe, which only one machine has."""
        return str(self.pipe) if self.pipe else self.device

    def for_listening(self) -> "StreamConfig":
        """Without what only reports and the archive use, so that a change to that does not interrupt the stream."""
        return replace(self, tags={}, archive_days=None, clip_days=None, same_as=None)

    def __post_init__(self) -> None:
        if sum(source is not None for source in (self.url, self.device, self.pipe)) != 1:
            raise ValueError("give either url or device or pipe")
        if self.same_as == self.name:
            raise ValueError("same_as must name another stream")
        self._check_choices()
        self._check_request()
        self._tidy_tags()
        check_timezone(self.timezone)

    def _tidy_tags(self) -> None:
        tags = {tag_name(name): " ".join(value.split()) for name, value in self.tags.items()}
        if len(tags) < len(self.tags) or "" in tags:
            raise ValueError("each tag needs a name of its own, with a letter or a digit in it")
        if len(tags) > _MOST_TAGS or any(len(text) > _MOST_TAG_LETTERS for pair in tags.items() for text in pair):
            raise ValueError(f"a stream can have at most {_MOST_TAGS} tags, of {_MOST_TAG_LETTERS} characters each")
        force_setattr(self, "tags", {name: value for name, value in tags.items() if value})

    def _check_choices(self) -> None:
        schemes = {url.scheme for url in self.urls}
        if unknown := schemes.difference(_SCHEMES):
            raise ValueError(f"cannot listen to {min(unknown)}:// addresses; known are {', '.join(_SCHEMES)}")
        if self.device is None and self.channels:
            raise ValueError("channels applies to a device; choose a URL's audio with track")
        if not self.url and (self.fallback_urls or self.programme or self.track):
            raise ValueError("fallback_urls, programme and track apply to a url, not to a device or a pipe")
        if self.raw and not self.pipe:
            raise ValueError("raw applies to a pipe")
        if self.programme and schemes - {"http", "https", "udp", "rtp"}:
            raise ValueError("programme applies to MPEG-TS over HTTP, UDP or RTP")
        if self.sdp_file and "rtp" not in schemes:
            raise ValueError("sdp_file applies to an rtp:// url")

    def _check_request(self) -> None:
        if self.password is not None and self.username is None:
            raise ValueError("password needs a username")
        for name, value in self.headers.items():
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError("a header's name is one word, as in headers = { Referer = 'https://example.org/' }")
            if not value.reveal().isprintable():
                raise ValueError(f"the header {name!r} holds a line break or another control character")
        try:
            b"?".decode(self.title_encoding or "ascii", "replace")
        except (LookupError, ValueError):
            raise ValueError(f"unknown title_encoding {self.title_encoding!r}; write it like 'cp1251'") from None


def tag_name(text: str) -> str:
    """The one spelling of a tag's name: `Sales House`, `sales-house` and `tag:sales_house` are all `sales_house`."""
    letters = unicodedata.normalize("NFKC", text).casefold().removeprefix(TAG_PREFIX)
    return "_".join("".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in letters).split())
