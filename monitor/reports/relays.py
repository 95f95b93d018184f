"""The stretches in which two streams carried one programme."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from monitor.base.instants import rfc3339
from monitor.queries import Selection
from monitor.queries.relays import LONGEST_DELAY_S, SHORTEST_RELAY_S, is_relay
from monitor.reports.report import Report, Request
from monitor.sheets.tabular import Row
from store.intervals import Interval, seconds, within
from store.journal import Journal
from store.journal.comparisons import SharedAir

_COLUMNS = ("stream", "other", "start", "end", "seconds", "delay_s")
_STATEMENT = (
    "Counted: each stretch of three minutes or more, and of more than one recording, that another stream carried up to "
    "two minutes later. Only air that was recorded can be compared."
)


def relays(request: Request) -> Report:
    rows = _rows(Selection(request.journal, request.options.filter))
    return Report(title="Relays", columns=_COLUMNS, brief_columns=_COLUMNS, rows=rows, statement=lambda: [_STATEMENT])


def _rows(selection: Selection) -> Iterator[Row]:
    """A relay is listed whole if it reaches into the chosen time on either of its streams."""
    journal, zones, windows = selection.journal, selection.journal.streams.zones(), selection.windows
    start, end = (
        min((w.start for w in windows.values()), default=inf),
        max((w.end for w in windows.values()), default=0),
    )
    found = journal.comparisons.all_shared(SHORTEST_RELAY_S, start - LONGEST_DELAY_S, end + LONGEST_DELAY_S)
    for relay in sorted(_distinct(journal, found), key=lambda each: (each.start, each.stream, each.other)):
        if any(within([(s.start, s.end)], *windows[s.stream]) for s in (relay, relay.swapped()) if s.stream in windows):
            yield {
                "stream": relay.stream,
                "other": relay.other,
                "start": rfc3339(relay.start, zones[relay.stream]),
                "end": rfc3339(relay.end, zones[relay.stream]),
                "seconds": round(relay.end - relay.start, 3),
                "delay_s": round(relay.delay_s, 2),
            }


def _distinct(journal: Journal, found: list[SharedAir]) -> Iterator[SharedAir]:
    """A programme that repeats itself is shared at several delays, of which the longest stretch has the true one."""
    listed = defaultdict[frozenset[str], list[Interval]](list)
    for each in sorted(found, key=lambda each: each.start - each.end):
        longer = listed[frozenset((each.stream, each.other))]
        if 2 * seconds(within(longer, each.start, each.end)) < each.end - each.start and is_relay(journal, each):
            longer.append(Interval(each.start, each.end))
            yield each
