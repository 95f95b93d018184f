"""The parameters by which the API and the pages choose plays: the command line's filters."""

import re
from datetime import date, datetime, time
from typing import Annotated, Literal, get_args

from msgspec import Meta, field

from monitor.base.instants import parse_day_start, parse_moment
from monitor.queries import Filter
from monitor.queries.filter import not_blank, sole_kind
from monitor.web.routing import Input
from store.errors import UsageError
from store.index.records import Kind
from store.journal.records import PlayStatus

_WHEN = "A month, a date, or a date and time, which is in each stream's zone unless it has an offset."

Start = Annotated[str, Meta(description=_WHEN, examples=["2026-03-01"])]
End = Annotated[str, Meta(description=f"{_WHEN} A month or a bare date is included whole.", examples=["2026-03-31"])]
Columns = Annotated[str, Meta(description="The columns to give, between commas, from all the metadata.")]


class IntervalQuery(Input, frozen=True, kw_only=True):
    start: Start | None = field(default=None, name="from")
    end: End | None = field(default=None, name="to")

    def span(self) -> Filter:
        return Filter(start=moment_of(self.start), end=moment_of(self.end, as_end=True))


class Filters(IntervalQuery, frozen=True, kw_only=True):
    day_start: Annotated[str, Meta(description="When the broadcast day begins.", examples=["06:00"])] | None = None
    stream: Annotated[tuple[str, ...], Meta(description="Streams' names.")] = ()
    reference: Annotated[tuple[str, ...], Meta(description="References' ids.")] = ()
    kind: tuple[Kind, ...] = ()
    advertiser: tuple[str, ...] = ()
    campaign: tuple[str, ...] = ()
    search: Annotated[tuple[str, ...], Meta(description="Words that are all in the reference's id or metadata.")] = ()
    where: Annotated[tuple[str, ...], Meta(description="`FIELD=VALUE`, for any metadata or a stream's tag.")] = ()
    present_recording: Annotated[bool, Meta(description="Leave out other audio that once had a `reference`'s id.")] = (
        False
    )
    include_changes: Annotated[
        bool, Meta(description="Give closed days as they now stand, not as they were closed.")
    ] = False

    def filter(self, statuses: tuple[PlayStatus, ...] = ("final",)) -> Filter:
        return Filter(
            start=moment_of(self.start),
            end=moment_of(self.end, as_end=True),
            day_start=parse_day_start(self.day_start) if self.day_start else time(),
            streams=self.stream,
            references=self.reference,
            kind=sole_kind(self.kind),
            advertisers=not_blank(self.advertiser),
            campaigns=not_blank(self.campaign),
            searches=not_blank(self.search),
            where=not_blank(self.where),
            statuses=statuses,
            present_recordings=self.present_recording,
            include_changes=self.include_changes,
        )

    def named(self) -> list[str]:
        """The values of the filters that say whose plays these are, the most telling first."""
        values = (self.advertiser, self.campaign, self.reference, self.stream, self.kind, self.search, self.where)
        return [each for value in values for each in ([value] if isinstance(value, str) else value or ())]


class PlayFilters(Filters, frozen=True, kw_only=True):
    status: Annotated[
        tuple[Literal[PlayStatus, "all"], ...], Meta(description="By default `final`: the only plays that count.")
    ] = ()

    def statuses(self, default: tuple[PlayStatus, ...] = ("final",)) -> tuple[PlayStatus, ...]:
        return tuple(s for s in get_args(PlayStatus) if s in self.status or "all" in self.status) or default


def column_names(columns: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, columns.split(","))))


def day_named(text: str) -> date:
    moment = parse_moment(text)
    return moment.date() if isinstance(moment, datetime) else moment


def time_of(text: str) -> datetime:
    moment = moment_of(text)
    if not isinstance(moment, datetime):
        raise UsageError(f"{text!r} has no time of day: write it like 2026-03-29T06:00:00")
    return moment


def moment_of(text: str | None, *, as_end: bool = False) -> date | datetime | None:
    # In a URL, the plus sign of an offset arrives as a space unless it was encoded.
    return parse_moment(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text), as_end=as_end) if text else None
