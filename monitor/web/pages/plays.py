"""The list of plays, and a page for each."""

from aiohttp import web

from monitor.catalogue import UnknownReferenceError
from monitor.queries import Selection
from monitor.web import recorded
from monitor.web.api.plays import known_play
from monitor.web.backend import Backend
from monitor.web.filters import PlayFilters
from monitor.web.rendering import page
from monitor.web.routing import Routes, parameters_of
from store.errors import UsageError
from store.journal import Journal

routes = Routes()

PAGE_ROWS = 50


class PlaysQuery(PlayFilters, frozen=True, kw_only=True):
    cursor: str | None = None


@routes("GET", "/plays")
def show_plays(journal: Journal, query: PlaysQuery) -> web.Response:
    try:
        selection = Selection(journal, query.filter(query.statuses(default=("open", "final"))))
        found, problem = selection.page(PAGE_ROWS, query.cursor, newest_first=True), None
    except UsageError as error:
        found, problem = None, str(error)
    return page(
        "plays.html",
        400 if problem else 200,
        query=query,
        filters=parameters_of(query, without="cursor"),
        found=found,
        problem=problem,
        zones=journal.streams.zones(),
    )


@routes("GET", "/plays/{id}")
def show_play(backend: Backend, journal: Journal, id: str) -> web.Response:
    play = known_play(journal, id)
    try:
        in_catalogue = bool(backend.catalogue.get(play.reference.id))
    except UnknownReferenceError:
        in_catalogue = False
    return page(
        "play.html",
        play=play,
        zone=journal.streams.zone(play.stream),
        amendments=journal.plays.amendments(id),
        titles=[title.title for title in journal.air.titles(play.stream, play.start, play.end) if title.title],
        in_catalogue=in_catalogue,
        held_s=recorded.held_s(backend.daemon.air, play.stream, play.start, play.end),
    )
