"""The inbox of discoveries, and the page that finds a clip in the recorded air."""

from aiohttp import web

from monitor.pipeline.finding import LONGEST_FOUND_S
from monitor.web.api.discoveries import (
    DiscoveryQuery,
    FindFileQuery,
    FindStretchQuery,
    find_file,
    find_stretch,
    list_discoveries,
)
from monitor.web.backend import Backend
from monitor.web.forms import FilterForm, Parameters
from monitor.web.rendering import page
from monitor.web.routing import Routes
from monitor.web.uploads import Upload
from store.journal import Journal

routes = Routes()


@routes("GET", "/discoveries", role="viewer")
def show_inbox(journal: Journal, parameters: Parameters, query: DiscoveryQuery) -> web.Response:
    return page(
        "discoveries.html",
        found=list_discoveries(journal, query),
        query=query,
        form=FilterForm(parameters),
        zones=journal.streams.zones(),
    )


@routes("GET", "/find", role="viewer")
def show_search(journal: Journal, parameters: Parameters) -> web.Response:
    return page("find.html", form=FilterForm(parameters), zones=journal.streams.zones(), longest_s=LONGEST_FOUND_S)


@routes("GET", "/find/airings", role="viewer")
async def show_airings_of_stretch(backend: Backend, query: FindStretchQuery) -> web.Response:
    return page("airings.html", airings=(await find_stretch(backend, query)).items)


@routes("POST", "/find/airings", role="viewer", upload="The clip.")
async def show_airings_of_file(backend: Backend, upload: Upload, query: FindFileQuery) -> web.Response:
    return page("airings.html", airings=(await find_file(backend, upload, query)).items)
