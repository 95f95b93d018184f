"""What an added stream can say, and how a change applies to it.

Whoever adds a stream may have no account on the machine. So `StreamChange` has only those keys of a `[[stream]]` that
name neither a file, a device nor an environment variable, and nothing becomes an added stream except through it.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import UNSET, Meta, UnsetType

from monitor.base.secrets import HIDDEN, Url, typed
from monitor.config.loading import in_plain_words
from monitor.config.streams import StreamConfig, tag_name
from store.errors import UsageError
from store.redaction import redact

Settings = dict[str, Any]
"""The keys of a `[[stream]]` that are set, with their secrets in the clear."""

_LOGIN = ("username", "password", "headers")
_SHOWN_URL = re.compile(r"/~[0-9a-f]{8}$|://\*\*\*")
_MOST_BYTES = 32_000

_Address = Annotated[str, Meta(max_length=8000)]


class StreamChange(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The keys of a `[[stream]]` in the config. One that is left out stays as it is, and null gives the default."""

    url: Annotated[_Address, Meta(description="A network address. As it is shown, it stays.")] | UnsetType = UNSET
    fallback_urls: Annotated[list[_Address], Meta(max_length=10)] | UnsetType | None = UNSET
    timezone: str | UnsetType | None = UNSET
    paused: bool | UnsetType | None = UNSET
    tags: Annotated[dict[str, str | None], Meta(description="Null removes a tag.")] | UnsetType = UNSET
    archive_days: float | UnsetType | None = UNSET
    clip_days: float | UnsetType | None = UNSET
    username: str | UnsetType | None = UNSET
    password: str | UnsetType | None = UNSET
    headers: Annotated[dict[str, str | None], Meta(description="Null removes a header.")] | UnsetType = UNSET
    title_encoding: str | UnsetType | None = UNSET
    programme: int | UnsetType | None = UNSET
    track: int | str | UnsetType | None = UNSET
    program_date_time: bool | UnsetType | None = UNSET
    timeout_s: float | UnsetType | None = UNSET
    retry_s: float | UnsetType | None = UNSET
    max_lag_s: float | UnsetType | None = UNSET
    silence_db: float | UnsetType | None = UNSET
    silence_s: float | UnsetType | None = UNSET
    impairment_s: float | UnsetType | None = UNSET
    same_as: str | UnsetType | None = UNSET
    node: str | UnsetType | None = UNSET


KEYS = StreamChange.__struct_fields__


def changed(before: Settings, change: StreamChange) -> tuple[Settings, list[str]]:
    """The settings after a change, and the keys of the login that it dropped.

    A login is sent to each of a stream's addresses. So if the change brings in another server, the login is kept only
    as far as the change gives it again. A secret that is given as it is shown counts as not given.
    """
    given = {key: value for key in KEYS if (value := getattr(change, key)) is not UNSET}
    if "url" in given:
        given["url"] = _whole_address(given["url"], before)
    if given.get("fallback_urls"):
        given["fallback_urls"] = [_whole_address(url, before) for url in given["fallback_urls"]]
    if given.get("password") == HIDDEN:
        del given["password"]
    headers = {name: value for name, value in given.pop("headers", {}).items() if value != HIDDEN}
    tags = {tag_name(name): value for name, value in given.pop("tags", {}).items()}
    moved = not _servers(before | given) <= _servers(before)
    kept = {key: value for key, value in before.items() if not (moved and key in _LOGIN)}
    merged = {"headers": _set(kept.get("headers", {}) | headers), "tags": _set(kept.get("tags", {}) | tags)}
    after = _set(kept | given | merged)
    if "url" not in after:
        raise UsageError("it needs a url")
    if len(msgspec.json.encode(after)) > _MOST_BYTES:
        raise UsageError(f"a stream's settings can take at most {_MOST_BYTES:,} bytes")
    dropped = [key for key in ("username", "password") if key in before and key not in kept | given]
    lost_headers = before.get("headers", {}).keys() - after.get("headers", {}).keys() - headers.keys()
    return after, dropped + ["headers"] * bool(lost_headers)


def as_stream(name: str, settings: Settings) -> StreamConfig:
    """Check the settings as the config's are checked."""
    try:
        return msgspec.convert(settings | {"name": name}, StreamConfig, dec_hook=typed)
    except msgspec.ValidationError as error:
        raise UsageError(redact(in_plain_words(str(error), {}))) from None


def _set(values: Mapping[str, Any]) -> Settings:
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def _addresses(settings: Settings) -> list[str]:
    return list(filter(None, [settings.get("url"), *(settings.get("fallback_urls") or ())]))


def _servers(settings: Settings) -> set[tuple[str, str | None, int | None]]:
    return {(parts.scheme, parts.hostname, parts.port) for parts in map(urlsplit, _addresses(settings))}


def _whole_address(text: str, before: Settings) -> str:
    """The address itself or, if it is one of the stream's own as that is shown, the one that it stands for."""
    try:
        address = Url(text).reveal()
    except ValueError as error:
        raise UsageError(f"{error}. Only the config can name a file, a pipe or a sound card") from None
    if not address.isprintable() or re.search(r"[\s\\]", urlsplit(address).netloc):
        raise UsageError("the url has a line break or an invisible character, or a space or a backslash in its host")
    if own := {known for known in _addresses(before) if str(Url(known)) == address}:
        if len(own) > 1:
            raise UsageError(f"{address} stands for two of its addresses: give the whole one")
        return own.pop()
    if _SHOWN_URL.search(address):
        raise UsageError(f"{address} is an address as it is shown, without its secret parts: give the whole one")
    return address
