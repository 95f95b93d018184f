"""Adding, trying, changing and removing the streams that are not in the config."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import asdict

from monitor.added_streams.editor import SavedStream, StreamEditor, stream_to_try
from monitor.added_streams.listing import StreamSettings, added_settings, all_settings, settings_of
from monitor.added_streams.settings import StreamChange
from monitor.added_streams.sheet import ImportedStreams, import_streams, read_stream_sheet
from monitor.runtime.status import DaemonSnapshot
from monitor.sources.probe import ProbeResult, probe_and_wait
from monitor.web.backend import Backend
from monitor.web.problems import Problem
from monitor.web.rendering import url
from monitor.web.routing import Cursor, Input, Limit, Routes, json_response
from monitor.web.uploads import Filename, Upload
from store.journal import Journal

T = TypeVar("T")

routes = Routes()


class NewStream(StreamChange, frozen=True, kw_only=True):
    """The keys of a `[[stream]]` in the config. It needs `name` and `url`."""

    name: Annotated[str, Meta(min_length=1, max_length=200, description="Its identity in the journal.")]


class StreamToTry(StreamChange, frozen=True, kw_only=True):
    """A stream's settings, or the name of an added stream and any changes to it."""

    name: str = ""


class SavedStreamSettings(StreamSettings, kw_only=True):
    dropped: Annotated[list[str], Meta(description="The keys of the login that were dropped with the old server.")]


class StreamSettingsPage(Struct):
    items: list[StreamSettings]
    next_cursor: str | None


class StreamTrials(Struct):
    items: Annotated[list[ProbeResult], Meta(description="One for the url, and one for each fallback.")]


class SettingsQuery(Input, frozen=True, kw_only=True):
    limit: Limit = 1000
    cursor: Cursor = ""


class StreamSheetQuery(Input, frozen=True, kw_only=True):
    encoding: Annotated[str, Meta(description="Of a CSV file. By default it is guessed.")] = ""
    filename: Filename = ""


@routes("GET", "/api/v1/stream-settings", role="admin")
def list_stream_settings(journal: Journal, live: DaemonSnapshot, query: SettingsQuery) -> StreamSettingsPage:
    """List the settings of all streams, also the config's and the paused ones, without their secrets."""
    rest = [stream for stream in all_settings(journal, live.config.streams) if stream.name > query.cursor]
    return StreamSettingsPage(rest[: query.limit], rest[query.limit - 1].name if len(rest) > query.limit else None)


@routes("GET", "/api/v1/stream-settings/{name}", role="admin")
def get_stream_settings(journal: Journal, live: DaemonSnapshot, name: str) -> StreamSettings:
    """Get one stream's settings, without its secrets."""
    if settings := settings_of(journal, live.config.streams, name):
        return settings
    raise Problem(404, f"no stream is named {name!r}")


@routes("POST", "/api/v1/streams", role="admin", answers={201: SavedStreamSettings}, errors=(409,))
async def add_stream(backend: Backend, author: str, body: NewStream) -> web.Response:
    """Add a stream, and start to monitor it.

    It can name only network addresses. Sound cards, pipes and files of certificates need the config.
    """
    saved = await _edited(backend, author, lambda editor, journal: _shown(journal, editor.add(body.name, body)))
    return json_response(saved, 201, url("/api/v1/stream-settings", body.name))


@routes("PATCH", "/api/v1/streams/{name}", role="admin", errors=(409,))
async def edit_stream(backend: Backend, author: str, name: str, body: StreamChange) -> SavedStreamSettings:
    """Change, pause or resume an added stream.

    If it gets an address on another server, it loses its `username`, `password` and `headers`, unless the same request
    gives them again.
    """
    return await _edited(backend, author, lambda editor, journal: _shown(journal, editor.edit(name, body)))


@routes("DELETE", "/api/v1/streams/{name}", role="admin", errors=(409,))
async def remove_stream(backend: Backend, author: str, name: str) -> None:
    """Remove an added stream.

    Its plays stay in the journal with its tags, and its recorded air stays until it expires.
    """
    await _edited(backend, author, lambda editor, _: editor.remove([name]))


@routes("POST", "/api/v1/stream-trials", role="admin")
async def try_stream(backend: Backend, body: StreamToTry) -> StreamTrials:
    """Listen to each of a stream's addresses for a second, and store nothing.

    In a cluster, it is the hub that listens.
    """
    stream = await backend.readers.read(lambda journal: stream_to_try(journal, body.name, body))
    return StreamTrials(await backend.jobs.run(partial(probe_and_wait, stream)))


@routes("POST", "/api/v1/stream-sheet", role="admin", upload="The sheet, as CSV or a workbook.")
async def import_stream_sheet(
    backend: Backend, author: str, upload: Upload, query: StreamSheetQuery
) -> ImportedStreams:
    """Add or change a stream for each row of a sheet.

    A row that cannot be used is named, and does not stop the rest.
    """
    sheet = await backend.jobs.run(partial(read_stream_sheet, upload.path, query.encoding or None))
    return await _edited(backend, author, lambda editor, _: import_streams(editor, sheet))


async def _edited(backend: Backend, author: str, edit: Callable[[StreamEditor, Journal], T]) -> T:
    """Make a change in one transaction, and return once the daemon has put it in force."""
    daemon = backend.daemon

    def write(journal: Journal) -> T:
        with journal.transaction():
            return edit(StreamEditor(journal, daemon.config.streams, author), journal)

    result = await daemon.write(write)
    await asyncio.shield(daemon.apply_streams())
    return result


def _shown(journal: Journal, saved: SavedStream) -> SavedStreamSettings:
    row = journal.added_streams.get(saved.stream.name)
    assert row
    return SavedStreamSettings(**asdict(added_settings(row)), dropped=saved.dropped)
