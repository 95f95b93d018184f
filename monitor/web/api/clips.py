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
from monitor.web.file_names import disposition, file_name
from monitor.web.filters import time_of
from monitor.web.problems import Problem
from monitor.web.routing import Input, Routes
from store.journal.streams import Zone

routes = Routes()

_LONGEST_HOURS = 3
_AUDIO = {200: tuple(MEDIA_TYPES.values()), 206: tuple(MEDIA_TYPES.values())}


class MarginQuery(Input, frozen=True, kw_only=True):
    margin: Annotated[float, Meta(ge=0, le=600, description="Seconds of air to add on either side.")] = 0


class StretchQuery(Input, frozen=True, kw_only=True):
    start: TypedTime = field(name="from")
    end: TypedTime = field(name="to")


@routes("GET", "/api/v1/plays/{id}/clip", role="customer", answers=_AUDIO, errors=(422,))
async def get_play_clip(backend: Backend, id: str, query: MarginQuery) -> web.StreamResponse:
    """Hear a play as it was on the air.

    The answer is 404 if that air is not held.
    """
    play = await backend.readers.read(partial(known_play, id=id))
    zone = await backend.readers.read(partial(known_zone, name=play.stream))
    return await _clip(backend, play.stream, zone, play.start - query.margin, play.end + query.margin, play.id)


@routes("GET", "/api/v1/streams/{name}/clip", role="customer", answers=_AUDIO, errors=(422,))
async def get_stream_clip(backend: Backend, name: str, query: StretchQuery) -> web.StreamResponse:
    """Hear up to three hours of a stream's recorded air.

    It starts and ends with the air that is held, and its name has its true start. It comes as it was received where
    that is possible, and else as FLAC with silence in its gaps. The answer is 404 if none of it is held.
    `Content-Location` is the clip under its true times: seek in that, since it does not grow with the recorded air.
    """
    zone = await backend.readers.read(partial(known_zone, name=name))
    start, end = (sole_instant_of(time_of(text), zone) for text in (query.start, query.end))
    return await _clip(backend, name, zone, start, end)


async def _clip(
    backend: Backend, stream: str, zone: Zone, start: float, end: float, play_id: str = ""
) -> web.StreamResponse:
    if not 0 < end - start <= _LONGEST_HOURS * 3600:
        raise Problem(400, f"a clip must end after it starts, and within {_LONGEST_HOURS} hours")
    air = backend.air
    if not (clip := await backend.readers.read(lambda _: recorded.clip_of(air, stream, start, end))):
        raise NotHeldError(f"that air of {stream} is not held")
    path = await backend.scratch.file(clip, partial(recorded.cut, air, clip))
    name = file_name(stream, f"{local(clip.start, zone):%Y-%m-%dT%H%M%S}", play_id)
    headers = {
        "Content-Type": MEDIA_TYPES[path.suffix],
        "Content-Disposition": disposition("inline", name + path.suffix),
        "Content-Location": clip.address(zone),
    }
    return web.FileResponse(path, headers=headers)
