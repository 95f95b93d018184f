"""Now: every stream with its state, level and what it is playing, trouble first."""

import time
from collections import Counter
from typing import get_args

from aiohttp import web

from monitor.queries import Filter, Selection
from monitor.queries.references import References
from monitor.runtime.status import DaemonSnapshot, StreamState, StreamStatus
from monitor.web.on_air import plays_on_air, state_since
from monitor.web.pages.campaigns import CampaignsQuery, show_campaigns
from monitor.web.rendering import page
from monitor.web.routing import Input, Routes
from store.index.manifest import folded
from store.journal import Journal

routes = Routes()

_MOST_ROWS = 500
_LATE_S = 10  # Recognition normally runs about a second behind.


class NowQuery(Input, frozen=True, kw_only=True):
    search: str = ""


@routes("GET", "/", role="customer")
def show_start(references: References, journal: Journal, live: DaemonSnapshot, query: NowQuery) -> web.Response:
    """An advertiser or a label lands on its own airings, and everybody else on Now."""
    if journal.scope.owners:
        return show_campaigns(journal, CampaignsQuery())
    return show_now(references, journal, live, query)


@routes("GET", "/now", role="customer")
def show_now(references: References, journal: Journal, live: DaemonSnapshot, query: NowQuery) -> web.Response:
    wanted = folded(query.search)
    impaired = journal.impairments.lasting()
    found = [status for status in live.streams.values() if wanted in folded(status.name)]
    found.sort(key=lambda status: _urgency(status, status.name in impaired))
    return page(
        "now.html",
        live=live,
        search=query.search,
        streams=found[:_MOST_ROWS],
        since={status.name: state_since(journal, status) for status in found[:_MOST_ROWS]},
        impaired=impaired,
        found=len(found),
        states=Counter(status.state for status in live.streams.values()),
        playing=plays_on_air(journal, live.streams.values()),
        latest=Selection(journal, Filter()).page(6, newest_first=True).plays,
        backlogs={hook.name: journal.outbox.backlog(hook.name) for hook in live.config.receivers},
        references=None if journal.scope else references.count(),
        late_s=_LATE_S,
        now=time.time(),
    )


def _urgency(status: StreamStatus, impaired: bool) -> tuple[int, bool, str]:
    is_well = not impaired and (status.lag_s or 0) < _LATE_S
    return get_args(StreamState).index(status.state), is_well, status.name.casefold()
