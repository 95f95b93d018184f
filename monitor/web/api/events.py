"""The live feed: the journal's events as server-sent events."""

import contextlib
import time
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from monitor.web.backend import Backend
from monitor.web.routing import Input, Routes, checked
from monitor.web.visitor import Visitor
from store.journal.records import Event, EventType

routes = Routes()

_KEEP_ALIVE_S = 15


class EventQuery(Input, frozen=True, kw_only=True):
    after: Annotated[int, Meta(ge=0, description="Begin after the event of this `id`; 0 gives all.")] | None = None
    follow: Annotated[bool, Meta(description="If false, the answer ends when there are no more events.")] = True
    type: tuple[EventType, ...] = ()
    stream: Annotated[tuple[str, ...], Meta(description="Streams' names.")] = ()

    def wants(self, event: Event) -> bool:
        return (not self.type or event.type in self.type) and (not self.stream or event.stream in self.stream)


@routes("GET", "/api/v1/events", role="customer", answers={200: ("text/event-stream",)}, errors=(429,))
async def follow_events(
    request: web.Request, backend: Backend, visitor: Visitor, query: EventQuery
) -> web.StreamResponse:
    """Follow the events as they happen.

    Each has a rising `id`, its type as `event`, and as `data` the JSON that a webhook gets. The feed begins with the
    next event. To resume it without loss, send the last `id` as the header `Last-Event-ID`, as browsers do, or as
    `after`. Events are kept for 30 days. The feed ends when its token or its session does.
    """
    resumed = request.headers.get("Last-Event-ID")
    after = checked([("after", resumed)], EventQuery).after if resumed else query.after
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    with backend.feed.place(visitor), contextlib.suppress(ConnectionError):
        last = await backend.feed.last_number()
        after = last if after is None else min(after, last)
        await response.prepare(request)
        await _send_place(response, after)
        placed_at = time.monotonic()
        async for reached, events in backend.feed.batches(visitor, after, query.follow):
            if wanted := b"".join(map(_framed, filter(query.wants, events))):
                await response.write(wanted)
            if time.monotonic() > placed_at + _KEEP_ALIVE_S:
                await _send_place(response, reached)
                placed_at = time.monotonic()
    return response


async def _send_place(response: web.StreamResponse, number: int) -> None:
    """An id without data is no event. It gives a client that has had none yet a place from which to resume."""
    await response.write(b"id: %d\n\n" % number)


def _framed(event: Event) -> bytes:
    return b"id: %d\nevent: %s\ndata: %s\n\n" % (event.number, event.type.encode(), event.body)
