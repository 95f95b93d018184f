"""The demo's radio stations: endless MP3 over HTTP, at the pace of the clock."""

import asyncio
import contextlib
import itertools

from aiohttp import web

from monitor.demo.programme import BYTES_PER_S, rotation

_PIECE_S = 0.25
_BURST_S = 3  # As Icecast does, a new listener gets the last few seconds at once.


async def broadcast(on_air: asyncio.Event, request: web.Request) -> web.StreamResponse:
    """Each listener hears the rotation from its top, once `on_air` is set."""
    await on_air.wait()
    sound = await asyncio.to_thread(rotation, request.match_info["station"])
    size = round(_PIECE_S * BYTES_PER_S)
    response = web.StreamResponse(headers={"Content-Type": "audio/mpeg"})
    loop = asyncio.get_running_loop()
    due = loop.time() - _BURST_S
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        for at in itertools.cycle(range(0, len(sound), size)):
            piece = sound[at : at + size]
            due += len(piece) / BYTES_PER_S
            await asyncio.sleep(due - loop.time())
            await response.write(piece)
    return response
