"""The page on which an admin makes and removes tokens."""

from aiohttp import web

from monitor.web.api.tokens import list_tokens
from monitor.web.rendering import page
from monitor.web.routing import Routes
from store.journal import Journal

routes = Routes()


@routes("GET", "/tokens", role="admin")
def show_tokens(journal: Journal) -> web.Response:
    return page("tokens.html", tokens=list_tokens(journal).items)
