"""The page of closed days and of air on hold, and the page that applies a metadata sheet."""

from aiohttp import web

from monitor.web.api.billing import list_closings, list_holds
from monitor.web.api.references import SheetQuery, apply_sheet
from monitor.web.backend import Backend
from monitor.web.rendering import page
from monitor.web.routing import Routes
from monitor.web.uploads import Upload
from store.errors import AirtallyError
from store.journal import Journal

routes = Routes()


@routes("GET", "/billing", role="viewer")
def show_billing(journal: Journal) -> web.Response:
    closings, holds = list_closings(journal).items, list_holds(journal).items
    return page("billing.html", closings=closings[::-1], holds=holds, zones=journal.streams.zones())


@routes("GET", "/metadata-sheet", role="operator")
async def show_sheet_form() -> web.Response:
    return page("metadata_sheet.html", applied=None, problem=None)


@routes("POST", "/metadata-sheet", role="operator", upload="The sheet.")
async def show_applied_sheet(backend: Backend, author: str, upload: Upload, query: SheetQuery) -> web.Response:
    try:
        return page("metadata_sheet.html", applied=await apply_sheet(backend, author, upload, query), problem=None)
    except AirtallyError as error:
        return page("metadata_sheet.html", 400, applied=None, problem=str(error))
