"""The API's description, for reading."""

from aiohttp import web

from monitor.runtime.status import DaemonSnapshot
from monitor.web.api.index import get_description
from monitor.web.rendering import page
from monitor.web.routing import Routes

routes = Routes()


@routes("GET", "/integrate", role="customer")
def show_manual(request: web.Request, live: DaemonSnapshot) -> web.Response:
    return page("manual.html", api=get_description(live), origin=f"{request.scheme}://{request.host}")
