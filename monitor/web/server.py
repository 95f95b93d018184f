"""Starting and stopping the HTTP server."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from monitor.web.live import Daemon
from store.errors import AirtallyError


async def _health(_request: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})


@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[str]:
    """Serve for as long as the context lasts. Yields the server's URL."""
    http = daemon.config.http
    app = web.Application()
    app.router.add_get("/healthz", _health)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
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
