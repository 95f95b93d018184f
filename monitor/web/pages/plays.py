"""The list of plays, and a page for each."""

from functools import partial

from aiohttp import web

from monitor.catalogue import UnknownReferenceError
from monitor.ledger import Corrections
from monitor.ledger.play_data import PLAY_COLUMNS
from monitor.queries import Selection
from monitor.queries.references import References
from monitor.runtime.status import DaemonSnapshot
from monitor.web import recorded, tasks
from monitor.web.api.plays import ExportQuery, known_play
from monitor.web.backend import Backend
from monitor.web.downloads import download
from monitor.web.file_names import listing_name
from monitor.web.filters import PlayFilters, column_names
from monitor.web.forms import FilterForm, Parameters
from monitor.web.on_air import plays_on_air
from monitor.web.rendering import page
from monitor.web.routing import Routes
from store.errors import UsageError
from store.journal import Journal
from store.journal.records import PlayStatus
from store.journal.scope import OutOfScopeError

routes = Routes()

PAGE_ROWS = 50
_SHOWN: tuple[PlayStatus, ...] = ("open", "final")


class PlaysQuery(PlayFilters, frozen=True, kw_only=True):
    cursor: str | None = None
    columns: str = ""


@routes("GET", "/plays", role="customer")
def show_plays(journal: Journal, query: PlaysQuery, parameters: Parameters) -> web.Response:
    try:
        selection = Selection(journal, query.filter(query.statuses(default=_SHOWN)))
        found = selection.page(PAGE_ROWS, query.cursor, newest_first=True)
        problems = [f"no stream is named {name!r}" for name in selection.unknown_streams]
    except UsageError as error:
        found, problems = None, [str(error)]
    return page(
        "plays.html",
        200 if found else 400,
        query=query,
        form=FilterForm(parameters),
        found=found,
        problems=problems,
        columns=_all_columns(journal),
        zones=journal.streams.zones(),
    )


@routes("GET", "/plays/export", role="customer")
async def export_shown_plays(request: web.Request, backend: Backend, query: ExportQuery) -> web.StreamResponse:
    """Unlike the API's export, this has the page's statuses by default, and a column for each field of metadata."""
    columns = column_names(query.columns)
    if not columns and query.format == "csv":
        columns = await backend.readers.read(_all_columns)
    filter = query.filter(query.statuses(default=_SHOWN))
    job = partial(tasks.export_plays, backend.data, filter, columns, query.format)
    return await download(request, backend, job, listing_name("plays", query), query.format)


def _all_columns(journal: Journal) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*PLAY_COLUMNS, *journal.plays.metadata_names()]))


@routes("GET", "/plays/{id}", role="customer")
def show_play(references: References, journal: Journal, live: DaemonSnapshot, id: str) -> web.Response:
    play = known_play(journal, id)
    statuses = [status for status in live.streams.values() if status.name == play.stream]
    try:
        in_catalogue = bool(references.get(play.reference.id))
    except UnknownReferenceError:
        in_catalogue = False
    try:
        clip = recorded.clip_of(live.air, play.stream, play.start, play.end)
    except OutOfScopeError:
        clip = None
    return page(
        "play.html",
        play=play,
        zone=journal.streams.zone(play.stream),
        amendments=journal.plays.amendments(id),
        on_air=any(each.id == play.id for each in plays_on_air(journal, statuses).get(play.stream, ())),
        in_force=Corrections(journal).in_force(id),
        titles=[title.title for title in journal.air.titles(play.stream, play.start, play.end) if title.title],
        in_catalogue=in_catalogue,
        day_is_closed=play.start < journal.closings.closed_until(play.stream),
        clip=clip,
    )
