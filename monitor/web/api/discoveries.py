"""Finding a clip in the recorded air, and listing, accepting and dismissing discoveries."""

import asyncio
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from monitor.archive import NotHeldError
from monitor.base.instants import sole_instant_of
from monitor.discovery.deciding import Acceptance, cleanest, dismiss
from monitor.ledger.play_data import PlayData
from monitor.pipeline.finding import LONGEST_FOUND_S, AiringData
from monitor.queries import Filter, Selection
from monitor.queries.discoveries import DiscoveryData, content_of, discovery_data, likely_kind, undecided
from monitor.runtime.status import DaemonSnapshot
from monitor.web import recorded, tasks
from monitor.web.api.plays import TypedTime
from monitor.web.api.streams import known_zone
from monitor.web.backend import Backend
from monitor.web.filters import IntervalQuery, time_of
from monitor.web.problems import Problem
from monitor.web.routing import Cursor, Input, Limit, Routes
from monitor.web.uploads import Filename, Upload
from store.index.records import Kind
from store.journal import Journal

routes = Routes()

_MARGIN_S = 3.0

Trim = Annotated[float, Meta(description="Seconds to cut off. A negative number takes in more of the air.")]


class AirQuery(IntervalQuery, frozen=True, kw_only=True):
    stream: Annotated[tuple[str, ...], Meta(description="Streams' names.")] = ()

    def filter(self) -> Filter:
        return replace(self.span(), streams=self.stream)


class FindFileQuery(AirQuery, frozen=True, kw_only=True):
    filename: Filename = ""


class FindStretchQuery(AirQuery, frozen=True, kw_only=True):
    clip_stream: Annotated[str, Meta(description="The stream whose air is the clip.")]
    clip_from: TypedTime
    clip_seconds: Annotated[float, Meta(gt=0, le=LONGEST_FOUND_S)]


class AiringList(Struct):
    items: list[AiringData]


class DiscoveryQuery(AirQuery, frozen=True, kw_only=True):
    kind: Annotated[Kind, Meta(description="Only those that are likely to be of this kind.")] | None = None
    dismissed: Annotated[bool, Meta(description="List those that were dismissed, in place of the others.")] = False
    limit: Limit = 100
    cursor: Cursor | None = None


class DiscoveryPage(Struct):
    items: list[DiscoveryData]
    next_cursor: str | None


class Sample(Struct):
    """The airing that would become the reference."""

    stream: str
    clip: Annotated[str, Meta(description="The address of its audio, with a few seconds on either side.")]
    start_s: Annotated[float, Meta(description="Where it starts in that clip.")]
    end_s: float


class NewReference(Input, frozen=True, kw_only=True):
    id: Annotated[str, Meta(description="By default the discovery's.")] = ""
    kind: Annotated[Kind, Meta(description="By default `spot` with an advertiser, and else the likely one.")] | None = (
        None
    )
    metadata: dict[str, str] = {}  # noqa: RUF012
    trim_start: Trim = 0
    trim_end: Trim = 0


class AcceptedDiscovery(Struct):
    reference: str
    kind: Kind
    plays: Annotated[list[PlayData], Meta(description="Those that its past airings have become.")]
    notes: tuple[str, ...]


@routes("POST", "/api/v1/find", role="viewer", upload="The clip, of up to ten minutes.")
async def find_file(backend: Backend, upload: Upload, query: FindFileQuery) -> AiringList:
    """List every airing of a clip in the recorded air. Nothing is stored."""
    job = partial(tasks.find_file, backend.data_dir, backend.daemon.air, query.filter(), upload.path)
    return AiringList(await backend.jobs.run(job))


@routes("GET", "/api/v1/find", role="viewer", errors=(404, 422))
async def find_stretch(backend: Backend, query: FindStretchQuery) -> AiringList:
    """List every airing of a stretch of the recorded air."""
    zone = await backend.readers.read(partial(known_zone, name=query.clip_stream))
    start, air = sole_instant_of(time_of(query.clip_from), zone), backend.daemon.air
    clip = await backend.readers.read(
        lambda _: recorded.clip_of(air, query.clip_stream, start, start + query.clip_seconds)
    )
    if not clip:
        raise NotHeldError(f"that air of {query.clip_stream} is not held")
    return AiringList(await backend.jobs.run(partial(tasks.find_stretch, backend.data_dir, air, query.filter(), clip)))


@routes("GET", "/api/v1/discoveries", role="viewer")
def list_discoveries(journal: Journal, query: DiscoveryQuery) -> DiscoveryPage:
    """List the unknown things that have aired more than once, the most aired first."""
    if query.cursor and not (query.cursor.isascii() and query.cursor.isdigit() and len(query.cursor) < 10):
        raise Problem(400, "cursor: it is not the next_cursor of a page")
    first = int(query.cursor or 0)
    chosen = (
        (discovery, repeats)
        for discovery, repeats in undecided(Selection(journal, query.filter()), dismissed=query.dismissed)
        if not query.kind or query.kind == likely_kind(discovery.seconds, content_of(journal, repeats))
    )
    found = list(islice(chosen, first, first + query.limit + 1))
    items = [discovery_data(journal, *each) for each in found[: query.limit]]
    return DiscoveryPage(items, str(first + query.limit) if len(found) > query.limit else None)


@routes("GET", "/api/v1/discoveries/{id}/sample", role="viewer")
def get_discovery_sample(journal: Journal, live: DaemonSnapshot, id: str) -> Sample:
    """Say where to hear a discovery's cleanest airing.

    The answer is 404 if none is held any longer.
    """
    best = cleanest(live.air, journal.discoveries.get(id), journal.discoveries.repeats_of(id))
    if not (clip := recorded.clip_of(live.air, best.stream, best.start - _MARGIN_S, best.end + _MARGIN_S)):
        raise NotHeldError(f"no airing of {id} is held any longer")
    address = clip.address(journal.streams.zone(best.stream))
    return Sample(best.stream, address, round(best.start - clip.start, 3), round(best.end - clip.start, 3))


@routes("POST", "/api/v1/discoveries/{id}/accept", role="operator", errors=(409, 422))
async def accept_discovery(backend: Backend, author: str, id: str, body: NewReference) -> AcceptedDiscovery:
    """Add a discovery's cleanest airing to the catalogue, and make its past airings plays."""
    wanted = Acceptance(
        id=body.id or None,
        kind=body.kind,
        metadata=body.metadata,
        trim_start_s=body.trim_start,
        trim_end_s=body.trim_end,
    )
    job = partial(tasks.accept_discovery, backend.data_dir, backend.daemon.air, author, id, wanted)
    done = await asyncio.shield(backend.jobs.run(job))  # It is finished even if the client leaves.
    plays = await backend.readers.read(lambda journal: list(map(Selection(journal, Filter()).data, done.plays)))
    return AcceptedDiscovery(done.reference.id, done.reference.kind, plays, done.warnings)


@routes("POST", "/api/v1/discoveries/{id}/dismiss", role="operator", errors=(422,))
async def dismiss_discovery(backend: Backend, id: str) -> None:
    """Stop listing a discovery, however often it airs."""
    await backend.daemon.write(lambda journal: dismiss(journal, [id]))


@routes("POST", "/api/v1/discoveries/{id}/restore", role="operator", errors=(422,))
async def restore_discovery(backend: Backend, id: str) -> None:
    """List a dismissed discovery again."""
    await backend.daemon.write(lambda journal: dismiss(journal, [id], undo=True))
