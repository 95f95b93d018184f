"""Hearing and saving the recorded air."""

from functools import partial
from typing import Annotated

from aiohttp import web
from msgspec import Meta, field

from monitor.archive import MEDIA_TYPES, NotHeldError
from monitor.base.instants import local, sole_instant_of
from monitor.web import recorded
from monitor.web.api.plays import TypedTime, known_play
from monitor.web.api.streams import known_zone
from monitor.web.backend import Backend
from monitor.web.filters import time_of
from monitor.web.problems import Problem
from monitor.web.routing import Input, Routes

routes = Routes()

_LONGEST_HOURS = 3
_AUDIO = {200: tuple(MEDIA_TYPES.values()), 206: tuple(MEDIA_TYPES.values())}


class MarginQuery(Input, frozen=True, kw_only=True):
    margin: Annotated[float, Meta(ge=0, le=600, description="Seconds of air to add on either side.")] = 0


class StretchQuery(Input, frozen=True, kw_only=True):
    start: TypedTime = field(name="from")
    end: TypedTime = field(name="to")


@routes("GET", "/api/v1/plays/{id}/clip", answers=_AUDIO, errors=(422,))
async def get_play_clip(backend: Backend, id: str, query: MarginQuery) -> web.StreamResponse:
    """Hear a play as it was on the air.

    The answer is 404 if that air is not held.
    """
    play = await backend.readers.read(partial(known_play, id=id))
    return await _clip(backend, play.stream, play.start - query.margin, play.end + query.margin, play.id)


@routes("GET", "/api/v1/streams/{name}/clip", answers=_AUDIO, errors=(422,))
async def get_stream_clip(backend: Backend, name: str, query: StretchQuery) -> web.StreamResponse:
    """Hear up to three hours of a stream's recorded air.

    It comes as it was received where that is possible, and else as FLAC with silence in its gaps. The answer is 404
    if none of it is held.
    """
    zone = await backend.readers.read(partial(known_zone, name=name))
    start, end = (sole_instant_of(time_of(text), zone) for text in (query.start, query.end))
    return await _clip(backend, name, start, end, f"air-{local(start, zone):%Y%m%dT%H%M%S}")


async def _clip(backend: Backend, stream: str, start: float, end: float, name: str) -> web.StreamResponse:
    if not 0 < end - start <= _LONGEST_HOURS * 3600:
        raise Problem(400, f"a clip must end after it starts, and within {_LONGEST_HOURS} hours")
    stretch = backend.daemon.air, stream, start, end
    if not (held_s := await backend.readers.read(lambda _: recorded.held_s(*stretch))):
        raise NotHeldError(f"that air of {stream} is not held")
    path = await backend.scratch.file((stream, start, end, held_s), partial(recorded.cut, *stretch))
    disposition = f'inline; filename="{name}{path.suffix}"'
    return web.FileResponse(
        path, headers={"Content-Type": MEDIA_TYPES[path.suffix], "Content-Disposition": disposition}
    )
