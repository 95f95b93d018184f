"""Starting and stopping the HTTP server."""

import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from monitor.runtime.status import RunningDaemon
from monitor.web.access import Access
from monitor.web.api import index as api
from monitor.web.backend import Backend
from monitor.web.pages import (
    billing,
    campaigns,
    catalogue,
    charts,
    day,
    discoveries,
    manual,
    now,
    plays,
    reports,
    streams,
    tokens,
)
from monitor.web.problems import answer_problems
from monitor.web.routing import BACKEND
from monitor.web.sessions import Sessions
from monitor.web.token import load_token
from store.errors import AirtallyError

_MODULES = api, now, campaigns, day, plays, catalogue, discoveries, charts, reports, streams, billing, tokens, manual
ROUTES = [route for module in _MODULES for route in module.routes]

# What is not HTTP is the client's fault, and aiohttp's account of it would quote the line, which may hold the token.
_faults = logging.getLogger(__name__)
_faults.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


@asynccontextmanager
async def serve(daemon: RunningDaemon) -> AsyncIterator[str]:
    """Serve for as long as the context lasts. Yields the server's URL."""
    http = daemon.config.http
    # The journal's thread releases the GIL at each statement. While a page is made, it waits this long to get it back.
    sys.setswitchinterval(0.001)
    with Backend(daemon) as backend:
        # There is no access log, since a link that signs in holds the token.
        runner = web.AppRunner(
            _application(backend), access_log=None, logger=_faults, handler_cancellation=True, shutdown_timeout=1
        )
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, http.host, http.port).start()
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
                raise AirtallyError(f"cannot listen on {http.listen}: {cause}") from None
            yield f"http://{http.listen.rpartition(':')[0]}:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()


def _application(backend: Backend) -> web.Application:
    app = web.Application(middlewares=[answer_problems])
    app[BACKEND] = backend
    app.on_shutdown.append(backend.stop)
    Access(load_token(backend.daemon.config), Sessions(backend.data_dir), backend.token_reader).install(app)
    app.router.add_static("/static", Path(__file__).with_name("static"))
    for route in ROUTES:
        route.add_to(app)
    return app
