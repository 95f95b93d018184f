"""Listing, exporting and correcting plays."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from aiohttp import web
from msgspec import Meta, Struct

from monitor.base.instants import rfc3339, sole_instant_of
from monitor.ledger import CorrectionError, Corrections, UnknownPlayError
from monitor.ledger.play_data import PlayData, play_data
from monitor.queries import Selection
from monitor.web import tasks
from monitor.web.backend import Backend
from monitor.web.downloads import MEDIA_TYPES, download
from monitor.web.file_names import listing_name
from monitor.web.filters import Columns, PlayFilters, column_names, time_of
from monitor.web.routing import Cursor, Input, Instant, Limit, Routes, json_response
from store.journal import Journal
from store.journal.records import Action, Play

routes = Routes()

Reason = Annotated[str, Meta(min_length=1, max_length=2000, description="Why. It stays in the journal.")]
Revision = Annotated[
    int, Meta(description="The play's `revision` as you saw it. If it has another, the answer is 409.")
]
TypedTime = Annotated[
    str, Meta(description="In the stream's zone unless it has an offset.", examples=["2026-03-01T08:15:00"])
]


class PlayQuery(PlayFilters, frozen=True, kw_only=True):
    order: Annotated[Literal["newest", "oldest"], Meta(description="Which come first, by their starts.")] = "newest"
    limit: Limit = 100
    cursor: Cursor | None = None


class ExportQuery(PlayFilters, frozen=True, kw_only=True):
    format: Literal["csv", "jsonl"] = "csv"
    columns: Columns = ""


class PlayPage(Struct):
    items: list[PlayData]
    next_cursor: str | None


class Correction(Struct):
    """`improved` is not an operator's: a later search of the recorded air found a better version.

    `renamed` followed an edit of the reference. Neither can be undone.
    """

    at: Instant
    action: Action
    reason: str
    author: str
    undone: bool
    before: PlayData


class History(Struct):
    items: list[Correction]


class Entry(Input, frozen=True, kw_only=True):
    stream: str
    reference: str
    start: TypedTime
    end: TypedTime
    reason: Reason


class _Correcting(Input, frozen=True, kw_only=True, tag_field="action"):
    reason: Reason
    revision: Revision | None = None


class MarkFalse(_Correcting, frozen=True, kw_only=True, tag="mark_false"):
    """It was no play. It stays in the journal, and no longer counts."""


class Reassign(_Correcting, frozen=True, kw_only=True, tag="reassign"):
    """It was a play of another reference."""

    reference: str


class Undo(_Correcting, frozen=True, kw_only=True, tag="undo"):
    """Take back the latest correction that is still in force."""


@routes("GET", "/api/v1/plays", role="customer")
def list_plays(journal: Journal, query: PlayQuery) -> PlayPage:
    """List plays, a page at a time.

    A play belongs to the day on which it starts, in its stream's zone.
    """
    selection = Selection(journal, query.filter(query.statuses()))
    page = selection.page(query.limit, query.cursor, newest_first=query.order == "newest")
    return PlayPage([selection.data(play) for play in page.plays], page.next_cursor)


@routes("GET", "/api/v1/plays/export", role="customer", answers={200: (MEDIA_TYPES["csv"], MEDIA_TYPES["jsonl"])})
async def export_plays(request: web.Request, backend: Backend, query: ExportQuery) -> web.StreamResponse:
    """Download all the plays that match, oldest first."""
    filter = query.filter(query.statuses())
    job = partial(tasks.export_plays, backend.data, filter, column_names(query.columns), query.format)
    return await download(request, backend, job, listing_name("plays", query), query.format)


@routes("POST", "/api/v1/plays", role="operator", answers={201: PlayData}, errors=(404, 409))
async def enter_play(backend: Backend, author: str, body: Entry) -> web.Response:
    """Enter a play that was heard by ear.

    It raises `play.amended`, and can be undone like any correction.
    """
    reference, start, end = backend.catalogue.get(body.reference), time_of(body.start), time_of(body.end)

    def enter(journal: Journal) -> Play:
        zone = journal.streams.zone(body.stream)
        span = sole_instant_of(start, zone), sole_instant_of(end, zone)
        return Corrections(journal, author).enter(body.stream, reference, *span, body.reason)

    play = await _write(backend, enter)
    return json_response(play, 201, f"/api/v1/plays/{play['id']}")


@routes("GET", "/api/v1/plays/{id}/corrections", role="customer")
def list_corrections(journal: Journal, id: str) -> History:
    """List a play's corrections, oldest first."""
    zone = journal.streams.zone(known_play(journal, id).stream)
    return History(
        [
            Correction(
                rfc3339(entry.at, zone),
                entry.action,
                entry.reason,
                entry.author,
                entry.undone,
                play_data(entry.before, zone),
            )
            for entry in journal.plays.amendments(id)
        ]
    )


@routes("POST", "/api/v1/plays/{id}/corrections", role="operator", errors=(409,))
async def correct_play(backend: Backend, author: str, id: str, body: MarkFalse | Reassign | Undo) -> PlayData:
    """Mark a play false, give it another reference, or undo.

    The correction is journalled with its time and reason, and raises `play.amended`. The answer is the play as it
    now stands. Give `revision` to say which state of the play you mean, so that an `undo` that is sent twice, or
    after somebody else's correction, cannot take back another correction than the one you saw.
    """
    correct: Callable[[Corrections], Play]
    match body:
        case MarkFalse():
            correct = partial(Corrections.mark_false, id=id, reason=body.reason)
        case Reassign():
            reference = backend.catalogue.get(body.reference)
            correct = partial(Corrections.reassign, id=id, reference=reference, reason=body.reason)
        case Undo():
            correct = partial(Corrections.undo, id=id, reason=body.reason)

    def unless_stale(journal: Journal) -> Play:
        with journal.transaction():
            if body.revision not in (None, revision := known_play(journal, id).revision):
                raise CorrectionError(
                    f"the play has changed since you saw it, from revision {body.revision} to {revision}, "
                    "so this was not done: look at it again"
                )
            return correct(Corrections(journal, author))

    return await _write(backend, unless_stale)


@routes("GET", "/api/v1/plays/{id}", role="customer")
def get_play(journal: Journal, id: str) -> PlayData:
    """Get one play, of any status."""
    return _data(journal, known_play(journal, id))


def known_play(journal: Journal, id: str) -> Play:
    if play := journal.plays.get(id):
        return play
    raise UnknownPlayError(f"no play has the id {id!r}")


def _data(journal: Journal, play: Play) -> PlayData:
    return play_data(play, journal.streams.zone(play.stream))


async def _write(backend: Backend, change: Callable[[Journal], Play]) -> PlayData:
    # A client that hangs up must not keep the event of its correction from being delivered.
    return await asyncio.shield(backend.daemon.write(lambda journal: _data(journal, change(journal))))
