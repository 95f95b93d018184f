"""Closing billed days, and holding air for a dispute."""

import asyncio
from dataclasses import replace
from datetime import time
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from monitor.base.instants import parse_day_start
from monitor.ledger.closing import close_days, parse_last_day, reopen_days
from monitor.queries.billing import ClosingData, HoldData, closing_data, hold_data, place_holds
from monitor.reports.wording import hold_shortfall
from monitor.web.backend import Backend
from monitor.web.filters import IntervalQuery
from monitor.web.problems import Problem
from monitor.web.routing import Input, Routes, json_response
from store.journal import Journal

routes = Routes()

Note = Annotated[str, Meta(max_length=2000, description="Why. It stays in the journal.")]


class ClosingList(Struct):
    items: list[ClosingData]


class HoldList(Struct):
    items: list[HoldData]


class PlacedHold(HoldData):
    """A new hold, with a warning if part of its air is not recorded."""

    warning: str | None


class Reopening(Input, frozen=True, kw_only=True):
    day: Annotated[str, Meta(description="A day, or a month, which stands for its last day.", examples=["2026-03"])]
    stream: Annotated[str, Meta(description="By default every stream.")] = ""
    reason: Note = ""

    @property
    def streams(self) -> list[str]:
        return [self.stream] if self.stream else []


class NewClosing(Reopening, frozen=True, kw_only=True):
    day_start: Annotated[str, Meta(description="When the broadcast day begins.", examples=["06:00"])] = ""


class NewHold(IntervalQuery, frozen=True, kw_only=True):
    stream: str
    reason: Note = ""


@routes("GET", "/api/v1/closings", role="viewer")
def list_closings(journal: Journal) -> ClosingList:
    """List the closings, oldest first, with those that were taken back."""
    return ClosingList([closing_data(closing) for closing in journal.closings.history()])


@routes("POST", "/api/v1/closings", role="operator")
async def close(backend: Backend, author: str, body: NewClosing) -> ClosingList:
    """Close all days up to and including one that is over, in each stream's zone.

    Plays and reports then give those days as they are now, unless `include_changes` is set. The answer holds the new
    closing, or none if those days were closed already.
    """
    day, day_start = parse_last_day(body.day), parse_day_start(body.day_start) if body.day_start else time()
    made = await backend.daemon.write(
        lambda journal: close_days(journal, day, day_start, body.streams, body.reason, author)
    )
    return ClosingList([closing_data(closing) for closing in made])


@routes("POST", "/api/v1/closings/reopen", role="operator")
async def reopen(backend: Backend, author: str, body: Reopening) -> ClosingList:
    """Take back every closing that includes a day.

    They stay on record, and the changes to their days count from now on.
    """
    day = parse_last_day(body.day)
    undone = await backend.daemon.write(lambda journal: reopen_days(journal, day, body.streams, body.reason, author))
    return ClosingList([closing_data(closing) for closing in undone])


@routes("GET", "/api/v1/holds", role="viewer")
def list_holds(journal: Journal) -> HoldList:
    """List the holds that are in force."""
    return HoldList([hold_data(journal, hold) for hold in journal.holds.in_force()])


@routes("POST", "/api/v1/holds", role="operator", answers={201: PlacedHold})
async def place_hold(backend: Backend, author: str, body: NewHold) -> web.Response:
    """Keep a stream's recorded air between `from` and `to` past its expiry, until the hold is released."""
    filter = replace(body.span(), streams=(body.stream,))
    (hold,) = await backend.daemon.write(lambda journal: place_holds(journal, filter, body.reason, author))
    data = await backend.readers.read(lambda journal: hold_data(journal, hold))
    recorded = await asyncio.to_thread(backend.air.held, hold.stream, hold.start, hold.end)
    return json_response(PlacedHold(**data, warning=hold_shortfall(hold, recorded)), 201)


@routes("DELETE", "/api/v1/holds/{id}", role="operator")
async def release_hold(backend: Backend, author: str, id: str) -> None:
    """Release a hold. Its air is dropped at once if it is past its expiry."""

    def release(journal: Journal) -> bool:
        numbers = [hold.number for hold in journal.holds.in_force() if str(hold.number) == id]
        journal.holds.release(numbers, author)
        return bool(numbers)

    if not await backend.daemon.write(release):
        raise Problem(404, f"no hold in force has the id {id!r}")
