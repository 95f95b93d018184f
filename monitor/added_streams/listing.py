"""Streams' settings as they are shown, which is without their secrets."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from monitor.added_streams.editor import stream_of
from monitor.base.instants import rfc3339
from monitor.config.streams import StreamConfig
from store.journal import Journal
from store.journal.added_streams import AddedStream


class StreamSettings(Struct, kw_only=True):
    """The keys of a `[[stream]]`. An address is cut down to its host and a hash, and other secrets are stars."""

    name: str
    origin: Annotated[Literal["added", "config"], Meta(description="A stream of the config is read-only.")]
    url: str | None
    local_source: Annotated[str | None, Meta(description="The sound card or pipe of a stream of the config.")]
    fallback_urls: list[str]
    timezone: str | None
    paused: bool
    tags: dict[str, str]
    archive_days: float | None
    clip_days: float | None
    username: str | None
    password: str | None
    headers: dict[str, str]
    title_encoding: str | None
    programme: int | None
    track: int | str | None
    program_date_time: bool
    timeout_s: float
    retry_s: float
    max_lag_s: float
    silence_db: float
    silence_s: float
    impairment_s: float
    same_as: str | None
    node: str | None
    changed_by: str | None
    changed_at: str | None


def added_settings(row: AddedStream) -> StreamSettings:
    return _shown(stream_of(row), row)


def all_settings(journal: Journal, configured: Sequence[StreamConfig]) -> list[StreamSettings]:
    """Those in force, in the order of their names."""
    added = {row.name: added_settings(row) for row in journal.added_streams.all()}
    by_name = added | {stream.name: _shown(stream, None) for stream in configured}
    return [by_name[name] for name in sorted(by_name)]


def settings_of(journal: Journal, configured: Sequence[StreamConfig], name: str) -> StreamSettings | None:
    """Those of one stream that are in force."""
    for stream in configured:
        if stream.name == name:
            return _shown(stream, None)
    row = journal.added_streams.get(name)
    return added_settings(row) if row else None


def _shown(stream: StreamConfig, row: AddedStream | None) -> StreamSettings:
    values = {key: getattr(stream, key) for key in StreamSettings.__struct_fields__ if hasattr(stream, key)}
    values |= {
        "url": stream.url and str(stream.url),
        "fallback_urls": list(map(str, stream.fallback_urls)),
        "password": stream.password and str(stream.password),
        "headers": {name: str(value) for name, value in stream.headers.items()},
        "origin": "added" if row else "config",
        "changed_by": row and row.author,
        "changed_at": row and rfc3339(row.at, None),
    }
    return StreamSettings(**values)
