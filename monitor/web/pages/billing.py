"""The page of closed days and of air on hold, and the page that applies a metadata sheet."""

from aiohttp import web

from monitor.reports.wording import hold_shortfall
from monitor.runtime.status import DaemonSnapshot
from monitor.web.api.billing import list_closings, list_holds
from monitor.web.api.references import SheetQuery, apply_sheet
from monitor.web.backend import Backend
from monitor.web.rendering import page
from monitor.web.routing import Input, Routes
from monitor.web.uploads import Upload
from store.errors import AirtallyError
from store.journal import Journal

routes = Routes()


class BillingQuery(Input, frozen=True, kw_only=True):
    placed: int | None = None
    """The hold that was just placed. Only its air is looked for, since a cluster has to ask its nodes."""


@routes("GET", "/billing", role="viewer")
def show_billing(journal: Journal, live: DaemonSnapshot, query: BillingQuery) -> web.Response:
    placed = next((hold for hold in journal.holds.in_force() if hold.number == query.placed), None)
    return page(
        "billing.html",
        closings=list_closings(journal).items[::-1],
        holds=list_holds(journal).items,
        zones=journal.streams.zones(),
        warning=placed and hold_shortfall(placed, live.air.held(placed.stream, placed.start, placed.end)),
    )


@routes("GET", "/metadata-sheet", role="operator")
async def show_sheet_form() -> web.Response:
    return page("metadata_sheet.html", applied=None, problem=None)


@routes("POST", "/metadata-sheet", role="operator", upload="The sheet.")
async def show_applied_sheet(backend: Backend, author: str, upload: Upload, query: SheetQuery) -> web.Response:
    try:
        return page("metadata_sheet.html", applied=await apply_sheet(backend, author, upload, query), problem=None)
    except AirtallyError as error:
        return page("metadata_sheet.html", 400, applied=None, problem=str(error))
