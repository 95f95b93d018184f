"""What each stream's air held, and how much of its music no play identifies."""

from collections import defaultdict
from collections.abc import Iterator

from monitor.base.instants import rfc3339
from monitor.queries import Selection
from monitor.queries.content import ContentItem, content_items, unlabelled
from monitor.reports.coverage import Coverage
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
    columns: tuple[str, ...] = ("stream", *_AMOUNTS) if by == "total" else ("period", "stream", *_AMOUNTS)
    title, rows = "Content" if by == "total" else f"Content by {by}", air.summaries(by)
    if request.options.detail:
        title, columns, rows = "Stretches of air", _DETAIL_COLUMNS, air.details()
    return Report(title=title, columns=columns, brief_columns=columns, rows=rows, statement=air.statement)


class _Air:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._coverage = Coverage(selection)
        self._totals: _Seconds = defaultdict(float)
        self._unlabelled_s = 0.0

    def summaries(self, by: By) -> Iterator[Row]:
        for period, stream, window in periods(self._selection, self._coverage.spans, by, self._coverage.extent):
            sums: _Seconds = defaultdict(float)
            for item in self._items(stream, window):
                sums[item.content, item.identified] += item.end - item.start
            for kind in CONTENTS if (labelled_s := sum(sums.values())) else ():
                known_s, unknown_s = sums[kind, True], sums[kind, False]
                yield {
                    "period": period,
                    "stream": stream,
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

    def _items(self, stream: str, window: Interval) -> Iterator[ContentItem]:
        journal = self._selection.journal
        self._unlabelled_s += seconds(unlabelled(journal, stream, *window))
        for item in content_items(journal, stream, *window):
            self._totals[item.content, item.identified] += item.end - item.start
            yield item
