"""Listing, uploading, editing and removing references, and identifying a clip against them."""

import asyncio
from functools import partial
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from monitor.base.text import checked_encoding
from monitor.catalogue.records import Change
from monitor.catalogue.sheet_edits import AppliedSheet
from monitor.ledger.play_data import PlayData
from monitor.queries.references import References
from monitor.web import tasks
from monitor.web.backend import Backend
from monitor.web.filters import moment_of
from monitor.web.problems import Problem
from monitor.web.rendering import url
from monitor.web.routing import Cursor, Input, Limit, Routes, json_response
from monitor.web.uploads import Filename, Upload
from store.index.records import STANDARD_METADATA, Kind, Reference
from store.journal.valid_days import VALID_DAY_FIELDS

routes = Routes()

Since = Annotated[
    str, Meta(description="The date or time from which changed values apply. By default now.", examples=["2026-03-01"])
]


class ReferenceData(Struct):
    """A known recording."""

    id: str
    kind: Kind
    duration: Annotated[float, Meta(description="In seconds.")]
    metadata: Annotated[dict[str, str], Meta(description=f"{', '.join(STANDARD_METADATA)}, and any others.")]


class Uploaded(ReferenceData):
    change: Change
    notes: Annotated[tuple[str, ...], Meta(description="Warnings, such as that another reference has this audio.")]
    previous: Annotated[ReferenceData | None, Meta(description="What the catalogue held under this id before.")]


class ReferencePage(Struct):
    items: list[ReferenceData]
    next_cursor: str | None
    total: Annotated[int, Meta(description="How many match, on all pages.")]


class Identified(Struct):
    items: Annotated[list[PlayData], Meta(description="Their times are seconds into the clip.")]


class ReferenceQuery(Input, frozen=True, kw_only=True):
    search: Annotated[str, Meta(max_length=200, description="Words that are all in the id or metadata.")] = ""
    kind: Kind | None = None
    limit: Limit = 100
    cursor: Cursor | None = None


class FileQuery(Input, frozen=True, kw_only=True):
    filename: Filename = ""


class UploadQuery(FileQuery, frozen=True, kw_only=True):
    id: Annotated[str, Meta(description="By default the file's name without its suffix.")] = ""
    kind: Annotated[Kind, Meta(description="By default `spot` if it has an advertiser or Ad-ID.")] | None = None
    replace: Annotated[bool, Meta(description="Whether other audio under this id may be replaced.")] = False
    encoding: Annotated[str, Meta(description="Of old tags that are not in UTF-8. By default the likeliest.")] = ""
    title: str = ""
    artist: str = ""
    album: str = ""
    label: str = ""
    isrc: str = ""
    advertiser: str = ""
    campaign: str = ""
    ad_id: str = ""
    valid_from: Annotated[str, Meta(description="A spot's first valid day.", examples=["2026-03-01"])] = ""
    valid_to: Annotated[str, Meta(description="A spot's last valid day.", examples=["2026-03-31"])] = ""


class SheetQuery(FileQuery, frozen=True, kw_only=True):
    since: Since = ""
    encoding: Annotated[str, Meta(description="That of a CSV sheet. By default it is guessed.")] = ""


class Edit(Input, frozen=True, kw_only=True):
    since: Since = ""
    kind: Kind | None = None
    metadata: Annotated[
        dict[Annotated[str, Meta(min_length=1)], str | None],
        Meta(description="Values to set. Null removes one, and those that are left out stay."),
    ] = {}  # noqa: RUF012


@routes("GET", "/api/v1/references", role="customer")
def list_references(references: References, query: ReferenceQuery) -> ReferencePage:
    """List references, in the order of their ids."""
    page = references.page(query.search, query.kind, query.cursor, query.limit + 1)
    items = [_data(reference) for reference in page.references[: query.limit]]
    return ReferencePage(items, items[-1].id if len(page.references) > query.limit else None, page.total)


@routes(
    "POST",
    "/api/v1/references",
    role="operator",
    answers={200: Uploaded, 201: Uploaded},
    errors=(409,),
    upload="The recording, as audio or video.",
)
async def upload_reference(backend: Backend, author: str, upload: Upload, query: UploadQuery) -> web.Response:
    """Add a recording to the catalogue.

    Metadata that is given here overrides the file's tags. The same audio again only updates the metadata and kind,
    and is answered with 200. Other audio under a taken id is a conflict, unless `replace` is set.
    """
    name = upload.name or query.id
    if not name:
        raise Problem(400, "the reference needs a name: give 'id' or 'filename'")
    metadata = {field: getattr(query, field) for field in (*STANDARD_METADATA, *VALID_DAY_FIELDS)}
    encoding = checked_encoding(query.encoding) if query.encoding else None
    added = await backend.jobs.run(
        partial(
            tasks.add,
            backend.data_dir,
            author,
            upload.path,
            name,
            query.id or None,
            query.kind,
            metadata,
            query.replace,
            encoding,
        )
    )
    data, previous = _data(added.reference), _data(added.previous) if added.previous else None
    uploaded = Uploaded(data.id, data.kind, data.duration, data.metadata, added.change, added.warnings, previous)
    return json_response(uploaded, 201 if added.change == "added" else 200, url("/api/v1/references", data.id))


@routes("GET", "/api/v1/references/{id}/audio", role="customer", answers={200: ("audio/flac",)})
def get_reference_audio(references: References, id: str) -> web.StreamResponse:
    """Hear the catalogue's own copy of a reference, which is mono and of reduced quality."""
    path = references.copy_path(id)
    if not path.is_file():
        raise Problem(404, f"the catalogue's copy of {id!r} is missing")
    return web.FileResponse(path, headers={"Content-Type": "audio/flac"})


@routes("GET", "/api/v1/references/{id}", role="customer")
def get_reference(references: References, id: str) -> ReferenceData:
    """Get one reference."""
    return _data(references.get(id))


@routes("PATCH", "/api/v1/references/{id}", role="operator", errors=(422,))
async def edit_reference(backend: Backend, author: str, id: str, body: Edit) -> ReferenceData:
    """Change a reference's kind or metadata.

    A new advertiser or Ad-ID makes it a spot, unless `kind` is given. The kind, and a field that past plays lack, apply
    to those too, and raise `play.amended` for each. A changed value applies from `since`.
    """
    backend.catalogue.get(id)
    job = partial(tasks.edit, backend.data_dir, author, id, body.kind, body.metadata, moment_of(body.since))
    # A client that hangs up must not leave the plays half renamed.
    return _data(await asyncio.shield(backend.jobs.run(job)))


@routes("POST", "/api/v1/metadata-sheet", role="operator", errors=(422,), upload="The sheet, as CSV or a workbook.")
async def apply_sheet(backend: Backend, author: str, upload: Upload, query: SheetQuery) -> AppliedSheet:
    """Edit the references that a sheet's rows name by id, file, ISRC or Ad-ID.

    Past plays follow, as when one reference is edited. A row that cannot be used is named, and does not stop the rest.
    """
    sheet = upload.path, upload.name or "the sheet", query.encoding or None
    job = partial(tasks.apply_sheet, backend.data_dir, author, *sheet, moment_of(query.since))
    return await asyncio.shield(backend.jobs.run(job))


@routes("DELETE", "/api/v1/references/{id}", role="operator")
async def remove_reference(backend: Backend, id: str) -> None:
    """Stop listening for a reference.

    Its past plays stay in the journal, with their titles.
    """
    backend.catalogue.get(id)
    await backend.jobs.run(partial(tasks.remove, backend.data_dir, id))


@routes("POST", "/api/v1/identify", role="viewer", upload="The clip, as audio or video.")
async def identify_clip(backend: Backend, upload: Upload, query: FileQuery) -> Identified:
    """Find the known recordings in a clip.

    It gives what `airtally scan` would, and stores nothing.
    """
    name, threshold = upload.name or "clip", backend.daemon.config.threshold
    return Identified(await backend.jobs.run(partial(tasks.identify, backend.data_dir, upload.path, name, threshold)))


def _data(reference: Reference) -> ReferenceData:
    return ReferenceData(reference.id, reference.kind, round(reference.duration_s, 3), reference.metadata)
