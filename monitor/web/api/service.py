"""How the daemon itself is doing."""

from typing import Annotated, Literal

from aiohttp import web
from msgspec import Meta, Struct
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


class DaemonStatus(Struct):
    troubles: Annotated[tuple[str, ...], Meta(description="What keeps the daemon from doing its job.")]
    config_problem: Annotated[str | None, Meta(description="Why the config in force differs from the file.")]


@routes("GET", "/healthz", role="anyone")
async def check_health(backend: Backend) -> Health:
    """Ask whether the daemon can do its job.

    It needs no token. The answer is 503 while a worker starts, or the journal cannot be written. A station that is
    down does not change it.
    """
    if troubles := backend.daemon.troubles():
        raise Problem(503, "; ".join(troubles).replace(str(backend.data_dir), "<data>"))
    return Health("ok")


@routes("GET", "/api/v1/status", role="viewer")
async def get_status(live: DaemonSnapshot) -> DaemonStatus:
    """Ask what is wrong with the daemon itself, and whether the last reload of its config took effect."""
    return DaemonStatus(live.troubles, live.config_problem)


@routes("GET", "/metrics", role="viewer", answers={200: ("text/plain",)})
def get_metrics(backend: Backend, journal: Journal, live: DaemonSnapshot) -> web.Response:
    """Read the metrics, in Prometheus's text format."""
    body = exposition(live, journal, backend.catalogue.index.snapshot())
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
