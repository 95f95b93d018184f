"""What each stream's air held, and how much of its music no play identifies."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from monitor.base.instants import rfc3339
from monitor.config.reports import Dayparts
from monitor.queries import Selection
from monitor.queries.content import ContentItem, content_items, unlabelled
from monitor.queries.fields import Field
from monitor.reports.coverage import Coverage
from monitor.reports.grouping import GroupValues, StreamGroups
from monitor.reports.periods import periods
from monitor.reports.report import By, Report, Request
from monitor.reports.wording import length
from monitor.sheets.tabular import Row
from store.intervals import Interval, seconds
from store.journal.records import CONTENTS, AirContent

_DETAIL_COLUMNS = ("stream", "start", "end", "seconds", "content", "identified")
_AMOUNTS = ("content", "seconds", "percent", "identified_seconds", "unidentified_seconds")

_Seconds = dict[tuple[AirContent, bool], float]
"""By content, and by whether a play identifies it."""


def content(request: Request) -> Report:
    air, by = _Air(Selection(request.journal, request.options.filter)), request.options.by or "total"
    by_stream = StreamGroups(request.journal, {"stream": Field("own", "stream")})
    groups = StreamGroups.alone(request, ("period", *_AMOUNTS)) if request.options.group else by_stream
    columns = (*(["period"] if by != "total" else []), *groups.fields, *_AMOUNTS)
    title, rows = (
        "Content" if by == "total" else f"Content by {by}",
        air.summaries(by, request.options.dayparts, groups),
    )
    if request.options.detail:
        title, columns, rows = "Stretches of air", _DETAIL_COLUMNS, air.details()
    return Report(title=title, columns=columns, brief_columns=columns, rows=rows, statement=air.statement)


class _Air:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._coverage = Coverage(selection)
        self._totals: _Seconds = defaultdict(float)
        self._unlabelled_s = 0.0

    def summaries(self, by: By, dayparts: Dayparts, groups: StreamGroups) -> Iterator[Row]:
        for period, values, sums in self._sums(by, dayparts, groups):
            for kind in CONTENTS if (labelled_s := sum(sums.values())) else ():
                known_s, unknown_s = sums[kind, True], sums[kind, False]
                yield {
                    "period": period,
                    **dict(zip(groups.fields, values, strict=True)),
                    "content": kind,
                    "seconds": round(known_s + unknown_s, 3),
                    "percent": round(100 * (known_s + unknown_s) / labelled_s, 1),
                    "identified_seconds": round(known_s, 3),
                    "unidentified_seconds": round(unknown_s, 3),
                }

    def details(self) -> Iterator[Row]:
        for stream, span in self._coverage.spans.items():
            zone = self._selection.zones[stream]
            for item in self._items(stream, span):
                yield {
                    "stream": stream,
                    "start": rfc3339(item.start, zone),
                    "end": rfc3339(item.end, zone),
                    "seconds": round(item.end - item.start, 3),
                    "content": item.content,
                    "identified": item.identified,
                }

    def statement(self) -> list[str]:
        totals = self._totals
        music, both = (
            f"{length(totals[kind, False])} of {length(totals[kind, False] + totals[kind, True])}"
            for kind in CONTENTS
            if kind in ("music", "both")
        )
        return [
            self._coverage.scope(),
            f"Counted: {length(sum(totals.values()))} of air, as a model labelled it by its sound.",
            f"Unidentified: {music} of music, and {both} of speech over music.",
            *([f"Monitored, but not labelled: {length(self._unlabelled_s)}."] if self._unlabelled_s else []),
            *self._coverage.statement(),
        ]

    def _sums(
        self, by: By, dayparts: Dayparts, groups: StreamGroups
    ) -> Iterator[tuple[str | None, GroupValues, _Seconds]]:
        slices = periods(self._selection, self._coverage.spans, by, self._coverage.extent, dayparts)
        for period, its_slices in groupby(slices, itemgetter(0)):
            sums: dict[GroupValues, _Seconds] = {}
            for _, stream, window in its_slices:
                its_sums = sums.setdefault(groups.of(stream), defaultdict(float))
                for item in self._items(stream, window):
                    its_sums[item.content, item.identified] += item.end - item.start
            yield from ((period, values, its_sums) for values, its_sums in sums.items())

    def _items(self, stream: str, window: Interval) -> Iterator[ContentItem]:
        journal = self._selection.journal
        self._unlabelled_s += seconds(unlabelled(journal, stream, *window))
        for item in content_items(journal, stream, *window):
            self._totals[item.content, item.identified] += item.end - item.start
            yield item
