"""Monitored time, outages and dead air for each stream."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter

from monitor.base.instants import rfc3339
from monitor.config.reports import Dayparts
from monitor.queries import Selection
from monitor.reports.coverage import Coverage
from monitor.reports.grouping import StreamGroups, in_order
from monitor.reports.periods import periods
from monitor.reports.report import By, Report, Request
from monitor.reports.wording import length
from monitor.sheets.tabular import Row
from store.intervals import Interval

_DETAIL_COLUMNS = ("stream", "type", "start", "end", "seconds", "cause")
_AMOUNTS = ("monitored_seconds", "monitored_percent", "outages", "outage_seconds", "silences", "dead_air_seconds")


def uptime(request: Request) -> Report:
    selection = Selection(request.journal, request.options.filter)
    air = _Air(selection)
    by, dayparts = request.options.by or "total", request.options.dayparts
    if request.options.detail:
        return Report(
            title="Outages and dead air",
            columns=_DETAIL_COLUMNS,
            brief_columns=_DETAIL_COLUMNS,
            rows=air.details(),
            statement=air.statement,
        )
    if request.options.group:
        groups = StreamGroups.alone(request, ("period", "stations", "seconds", *_AMOUNTS))
        columns = (*(["period"] if by != "total" else []), *groups.fields, "stations", "seconds", *_AMOUNTS)
        rows = _summed(air.summaries(by, dayparts), groups)
        title = f"Uptime by {', '.join([*groups.fields, *([by] if by != 'total' else [])])}"
        return Report(title=title, columns=columns, brief_columns=columns, rows=rows, statement=air.statement)
    which = ("stream",) if by == "total" else ("period", "stream")
    return Report(
        title="Uptime" if by == "total" else f"Uptime by {by}",
        columns=(*which, "start", "end", *_AMOUNTS, "causes"),
        brief_columns=(*which, *_AMOUNTS, "causes"),
        rows=air.summaries(by, dayparts),
        statement=air.statement,
    )


def _summed(summaries: Iterator[Row], groups: StreamGroups) -> Iterator[Row]:
    for period, its_rows in groupby(summaries, itemgetter("period")):
        by_group = defaultdict(list)
        for row in its_rows:
            by_group[groups.of(row["stream"])].append(row)
        for values in sorted(by_group, key=in_order):
            summed = (name for name in ("seconds", *_AMOUNTS) if name != "monitored_percent")
            sums = {name: round(sum(row[name] for row in by_group[values]), 3) for name in summed}
            yield {
                "period": period,
                **dict(zip(groups.fields, values, strict=True)),
                "stations": len(by_group[values]),
                **sums,
                "monitored_percent": _monitored_percent(sums["outage_seconds"], sums["seconds"]),
            }


def _monitored_percent(lost_s: float, whole_s: float) -> float | None:
    """Rounded down, so that 100 means that nothing was lost."""
    return int(max(0.0, 1 - lost_s / whole_s) * 100_000) / 1000 if whole_s else None


class _Air:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._coverage = Coverage(selection)

    def summaries(self, by: By, dayparts: Dayparts) -> Iterator[Row]:
        spans, extent = self._coverage.spans, self._coverage.extent
        for period, stream, window in periods(self._selection, spans, by, extent, dayparts):
            outages, silences = self._coverage.outages(stream, window), self._silences(stream, window)
            whole_s, lost_s = window.end - window.start, self._coverage.unmonitored_s(stream, window)
            changes_of_cause = sum(earlier.end == later.start for earlier, later in pairwise(outages))
            yield {
                "period": period,
                "stream": stream,
                **self._times(stream, window.start, window.end),
                "monitored_seconds": round(max(0.0, whole_s - lost_s), 3),
                "monitored_percent": _monitored_percent(lost_s, whole_s),
                "outages": len(outages) - changes_of_cause,
                "outage_seconds": lost_s,
                "silences": len(silences),
                "dead_air_seconds": round(sum((silence.end - silence.start for silence in silences), 0.0), 3),
                "causes": list(dict.fromkeys(outage.cause for outage in outages)),
            }

    def details(self) -> Iterator[Row]:
        for stream, span in self._coverage.spans.items():
            outages = [(o.start, o.end, "outage", o.cause) for o in self._coverage.outages(stream, span)]
            silences = [(s.start, s.end, "dead_air", "") for s in self._silences(stream, span)]
            for start, end, type, cause in sorted(outages + silences):
                yield {"stream": stream, "type": type, **self._times(stream, start, end), "cause": cause or None}

    def statement(self) -> list[str]:
        spans = self._coverage.spans
        dead_s = sum(s.end - s.start for stream, span in spans.items() for s in self._silences(stream, span))
        return [
            self._coverage.scope(),
            f"Counted: every second, as either monitored or an outage. Dead air is monitored time: {length(dead_s)}.",
            *self._coverage.statement(),
        ]

    def _silences(self, stream: str, window: Interval) -> list[Interval]:
        air = self._selection.journal.air
        heard_until = air.monitored_until(stream) or window.start
        clipped = (
            Interval(max(silence.start, window.start), min(silence.end or heard_until, window.end))
            for silence in air.silences(stream, window.start, window.end)
        )
        return [silence for silence in clipped if silence.start < silence.end]

    def _times(self, stream: str, start: float, end: float) -> Row:
        zone = self._selection.zones[stream]
        return {"start": rfc3339(start, zone), "end": rfc3339(end, zone), "seconds": round(end - start, 3)}
