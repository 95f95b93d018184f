"""The pages on which streams are listed, added, changed and imported."""

from functools import cache
from zoneinfo import available_timezones

from aiohttp import web

from monitor.added_streams.listing import StreamSettings, all_settings
from monitor.added_streams.sheet import ImportedStreams
from monitor.runtime.status import DaemonSnapshot
from monitor.web.api.stream_settings import StreamSheetQuery, get_stream_settings, import_stream_sheet
from monitor.web.backend import Backend
from monitor.web.rendering import page
from monitor.web.routing import Input, Routes
from monitor.web.uploads import Upload
from store.errors import AirtallyError
from store.index.manifest import folded
from store.journal import Journal

routes = Routes()

_ROWS_A_PAGE = 100


class StreamsQuery(Input, frozen=True, kw_only=True):
    search: str = ""
    cursor: str = ""


@routes("GET", "/stream-settings", role="admin")
def show_streams(journal: Journal, live: DaemonSnapshot, query: StreamsQuery) -> web.Response:
    streams, words = all_settings(journal, live.config.streams), folded(query.search).split()
    found = [stream for stream in streams if all(word in _searched_text(stream) for word in words)]
    rest = [stream for stream in found if stream.name > query.cursor]
    return page(
        "streams.html",
        live=live,
        query=query,
        total=len(streams),
        found=len(found),
        streams=rest[:_ROWS_A_PAGE],
        next_cursor=rest[_ROWS_A_PAGE - 1].name if len(rest) > _ROWS_A_PAGE else None,
    )


@routes("GET", "/stream-settings/{name}", role="admin")
def show_stream(journal: Journal, live: DaemonSnapshot, name: str) -> web.Response:
    return page("stream.html", live=live, stream=get_stream_settings(journal, live, name), zones=_zones())


@routes("GET", "/new-stream", role="admin")
def show_new_stream(live: DaemonSnapshot) -> web.Response:
    return page("stream.html", live=live, stream=None, zones=_zones())


@routes("GET", "/stream-sheet", role="admin")
async def show_stream_sheet_form() -> web.Response:
    return _sheet_page()


@routes("POST", "/stream-sheet", role="admin", upload="The sheet.")
async def show_imported_streams(backend: Backend, author: str, upload: Upload, query: StreamSheetQuery) -> web.Response:
    try:
        return _sheet_page(await import_stream_sheet(backend, author, upload, query))
    except AirtallyError as error:
        return _sheet_page(problem=str(error).replace(f"{upload.path.parent}/", ""))


def _sheet_page(imported: ImportedStreams | None = None, problem: str | None = None) -> web.Response:
    return page("stream_sheet.html", 400 if problem else 200, imported=imported, problem=problem)


def _searched_text(stream: StreamSettings) -> bytes:
    return folded("\n".join([stream.name, stream.url or "", *stream.tags.values(), "paused" * stream.paused]))


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
