"""What each stream's air held, and how much of its music no play identifies."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from monitor.base.instants import rfc3339
from monitor.config.reports import Dayparts
from monitor.queries import Selection
from monitor.queries.content import LabelledAir, labelled_air, unlabelled_seconds
from monitor.queries.fields import Field
from monitor.reports.coverage import Coverage
from monitor.reports.grouping import GroupValues, StreamGroups
from monitor.reports.periods import periods
from monitor.reports.report import By, Report, Request
from monitor.reports.wording import length
from monitor.sheets.tabular import Row
from store.intervals import Interval
from store.journal.records import CONTENTS

_DETAIL_COLUMNS = ("stream", "start", "end", "seconds", "content", "identified")
_AMOUNTS = ("content", "seconds", "percent", "identified_seconds", "unidentified_seconds")

_Seconds = NDArray[np.float64]
"""Shape (`CONTENTS`, 2): the seconds that are unidentified, and those that are identified."""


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
        self._totals: _Seconds = np.zeros((len(CONTENTS), 2))
        self._unlabelled_s = 0.0

    def summaries(self, by: By, dayparts: Dayparts, groups: StreamGroups) -> Iterator[Row]:
        for period, values, sums in self._sums(by, dayparts, groups):
            if not (labelled_s := float(sums.sum())):
                continue
            for kind, (unknown_s, known_s) in zip(CONTENTS, sums.tolist(), strict=True):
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
            zone, air = self._selection.zones[stream], self._labelled(stream, span)
            columns = air.starts, air.ends, air.contents, air.identified
            for start, end, content, identified in zip(*(column.tolist() for column in columns), strict=True):
                yield {
                    "stream": stream,
                    "start": rfc3339(start, zone),
                    "end": rfc3339(end, zone),
                    "seconds": round(end - start, 3),
                    "content": CONTENTS[content],
                    "identified": identified,
                }

    def statement(self) -> list[str]:
        music, both = (
            f"{length(unknown_s)} of {length(unknown_s + known_s)}"
            for kind, (unknown_s, known_s) in zip(CONTENTS, self._totals.tolist(), strict=True)
            if kind in ("music", "both")
        )
        return [
            self._coverage.scope(),
            f"Counted: {length(float(self._totals.sum()))} of air, as a model labelled it by its sound.",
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
                values = groups.of(stream)
                sums[values] = sums.get(values, 0) + self._labelled(stream, window).seconds()
            yield from ((period, values, its_sums) for values, its_sums in sums.items())

    def _labelled(self, stream: str, window: Interval) -> LabelledAir:
        """The labelled air of a window, which is added to the statement's totals."""
        journal = self._selection.journal
        air = labelled_air(journal, stream, *window)
        self._unlabelled_s += unlabelled_seconds(journal, stream, *window, air)
        self._totals += air.seconds()
        return air
