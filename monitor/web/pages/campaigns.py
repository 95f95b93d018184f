"""A customer's view: an advertiser's or a label's airings by day, hour and station, to hear and to prove."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Annotated

import numpy as np
from aiohttp import web
from msgspec import Meta, field

from monitor.base.instants import day_of
from monitor.queries import Filter, Selection
from monitor.queries.airings import HOURS, Airings, airings
from monitor.queries.filter import is_among, not_blank
from monitor.reports.coverage import Coverage
from monitor.web.filters import day_named
from monitor.web.rendering import page
from monitor.web.routing import Input, Routes
from store.errors import UsageError
from store.journal import Journal
from store.journal.scope import name_key

routes = Routes()

_USUAL_DAYS = 14
_MOST_DAYS = 62
_FIRST_STATIONS = 25
_PAGE_ROWS = 20


class CampaignsQuery(Input, frozen=True, kw_only=True):
    start: str = field(default="", name="from")
    end: str = field(default="", name="to")
    advertiser: str = ""
    campaign: str = ""
    stream: str = ""
    all_stations: bool = False
    day: str = ""
    """This and the following choose only what the list under the pictures holds."""
    hour: Annotated[int, Meta(ge=0, le=23)] | None = None
    station: str = ""
    cursor: str = ""


@dataclass(frozen=True, slots=True)
class _Station:
    name: str
    by_day: list[int]
    unmonitored_s: float


@routes("GET", "/campaigns", role="customer")
def show_campaigns(journal: Journal, query: CampaignsQuery) -> web.Response:
    whose = Filter(advertisers=not_blank([query.advertiser]), streams=not_blank([query.stream]))
    everything = Selection(journal, whose)
    zones = journal.streams.zones()
    if not everything.editions:
        return page("campaigns.html", query=query, zones=zones, days=None, kept={})
    days = _days(everything, query)
    found = airings(everything, days)
    campaigns, editions = _campaigns(journal, found, query.campaign)
    found = found.of_editions(editions) if query.campaign else found
    filter = replace(whose, start=days[0], end=days[-1], campaigns=not_blank([query.campaign]))
    selection = Selection(journal, filter)
    chosen = {"advertiser": query.advertiser, "campaign": query.campaign, "stream": query.stream}
    return page(
        "campaigns.html",
        query=query,
        zones=zones,
        days=days,
        kept={"from": days[0], "to": days[-1], **chosen},
        campaigns=campaigns,
        by_hour=np.bincount(found.hours, minlength=HOURS * len(days)).reshape(-1, HOURS).tolist(),
        stations=_stations(selection, found, len(days), None if query.all_stations else _FIRST_STATIONS),
        station_count=len(np.unique(found.streams)),
        listed=Selection(journal, _listed(filter, query)).page(_PAGE_ROWS, query.cursor, newest_first=True),
    )


def _days(selection: Selection, query: CampaignsQuery) -> list[date]:
    """By default two weeks that end today, or with the latest airing if that is longer ago."""
    usual = timedelta(days=_USUAL_DAYS - 1)
    if query.end or query.start:
        last = day_named(query.end) if query.end else day_named(query.start) + usual
    else:
        last = max(day_of(time.time(), zone) for zone in {*selection.zones.values()} or [None])
        for latest in selection.page(1, newest_first=True).plays:
            if (its_day := day_of(latest.start, selection.zones[latest.stream])) < last - usual:
                last = its_day
    first = day_named(query.start) if query.start else last - usual
    if not 0 <= (last - first).days < _MOST_DAYS:
        raise UsageError(f"the pictures cover from 1 to {_MOST_DAYS} days: for a longer time, make a report")
    return [first + timedelta(days=later) for later in range((last - first).days + 1)]


def _campaigns(journal: Journal, found: Airings, wanted: str) -> tuple[list[tuple[str, int]], list[int]]:
    """Each campaign with its number of airings, the most aired first, and the editions of the wanted one."""
    numbers, counts = (array.tolist() for array in np.unique(found.editions, return_counts=True))
    names = [metadata.get("campaign", "") for metadata in journal.plays.editions(numbers)[2]]
    spellings = {name_key(name): name for name in names}
    totals: Counter[str] = Counter()
    for name, count in zip(names, counts, strict=True):
        if name:
            totals[spellings[name_key(name)]] += count
    return totals.most_common(), [n for n, name in zip(numbers, names, strict=True) if is_among(name, [wanted])]


def _stations(selection: Selection, found: Airings, days: int, most: int | None) -> list[_Station]:
    """Those with the most airings come first."""
    numbers, rows = np.unique(found.streams, return_inverse=True)
    counts = np.bincount(rows * days + found.hours // HOURS, minlength=len(numbers) * days).reshape(-1, days).tolist()
    names = {number: name for name, number in selection.stream_numbers.items()}
    by_name = dict(zip(map(names.__getitem__, numbers.tolist()), counts, strict=True))
    shown = sorted(by_name, key=lambda name: (-sum(by_name[name]), name))[:most]
    coverage = Coverage(selection, {name: selection.windows[name] for name in shown})
    return [_Station(name, by_name[name], coverage.unmonitored_s(name, selection.windows[name])) for name in shown]


def _listed(filter: Filter, query: CampaignsQuery) -> Filter:
    """The airings of the cell that was chosen in a picture, or else all."""
    if query.station:
        filter = replace(filter, streams=(query.station,))
    if not query.day:
        return filter
    day = day_named(query.day)
    if query.hour is None:
        return replace(filter, start=day, end=day)
    start = datetime(day.year, day.month, day.day, query.hour)
    return replace(filter, start=start, end=start + timedelta(hours=1))
