"""How the daemon itself is doing."""

from typing import Literal

from aiohttp import web
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from monitor.runtime.status import DaemonSnapshot
from monitor.web.backend import Backend
from monitor.web.metrics import exposition
from monitor.web.problems import Problem
from monitor.web.routing import Routes
from store.journal import Journal

routes = Routes()


class Health(Struct):
    status: Literal["ok"]


@routes("GET", "/healthz")
async def check_health(backend: Backend) -> Health:
    """Ask whether the daemon can do its job.

    It needs no token. The answer is 503 while a worker starts, or the journal cannot be written. A station that is
    down does not change it.
    """
    if troubles := backend.daemon.troubles():
        raise Problem(503, "; ".join(troubles).replace(str(backend.data_dir), "<data>"))
    return Health("ok")


@routes("GET", "/metrics", answers={200: ("text/plain",)})
def get_metrics(backend: Backend, journal: Journal, live: DaemonSnapshot) -> web.Response:
    """Read the metrics, in Prometheus's text format."""
    body = exposition(live, journal, backend.catalogue.index.snapshot())
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
