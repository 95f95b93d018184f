"""Airplay as a chart: plays summed by any fields, ranked, and compared with the period before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import isfinite
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.queries import Selection
from monitor.queries.fields import Field
from monitor.reports.coverage import Coverage
from monitor.reports.grouping import GroupValues, Spellings, StreamGroups, group_fields
from monitor.reports.periods import period_before, periods
from monitor.reports.report import By, Report, Request
from monitor.reports.totals import Totals
from monitor.reports.wording import length
from monitor.sheets.tabular import Batch, ByColumn
from store.errors import UsageError
from store.index.records import Kind
from store.intervals import SEAM_S, Interval
from store.journal import Journal
from store.journal.streams import Zone
from store.journal.tallies import CATEGORIES, sums_by_edition

Numbers = NDArray[np.int64]
Windows = dict[str, Interval]

_KIND_OF_FIELD: dict[str, Kind] = {
    **dict.fromkeys(("isrc", "artist", "album", "label"), "music"),
    **dict.fromkeys(("advertiser", "campaign", "ad_id"), "spot"),
}
_OF_THE_CLOCK: tuple[By, ...] = ("hour", "daypart")
_IDENTIFYING = (Field("own", "reference"), Field("metadata", "isrc"), Field("metadata", "ad_id"))
"""Fields that name one recording. They are compared exactly, and their rows also say what that recording is."""
_BRIEF = ("plays", "seconds", "stations", "share", "change", "previous_rank")
_FURTHER = ("previous_plays", "share_of_seconds", "unmonitored_seconds", "previous_unmonitored_seconds")
_BATCH_ROWS = 5000


def chart(request: Request) -> Report:
    fields = group_fields(request, ("period", "rank", *_BRIEF, *_FURTHER), _OF_THE_CLOCK)
    kinds = {_KIND_OF_FIELD[f.name] for f in fields.values() if f.source == "metadata" and f.name in _KIND_OF_FIELD}
    filter = request.options.filter
    if not filter.kind and len(kinds) == 1:  # Otherwise an advertiser's share would be one of all songs too.
        filter = replace(filter, kind=kinds.pop())
    maker = _Chart(request, Selection(request.journal, filter), fields)
    what = (*(["period"] if maker.by != "total" else []), "rank", *fields, *maker.described_by)
    return Report(
        title=f"Airplay by {', '.join([*fields, *([maker.by] if maker.by != 'total' else [])])}",
        columns=(*what, *_BRIEF, *_FURTHER),
        brief_columns=(*what, *_BRIEF),
        rows=ByColumn(maker.batches()),
        statement=maker.statement,
    )


@dataclass(frozen=True, slots=True)
class _Standings:
    """The groups that had counted plays in some air, in the order of their keys."""

    windows: Windows
    keys: Numbers
    """The number of a group's values among references, times 2 ** 32, plus that of its values among streams."""
    plays: Numbers
    milliseconds: Numbers
    stations: Numbers
    ranks: Numbers
    """Equal plays have equal ranks. A group that has no value in any field has none, which is 0."""
    totals: Numbers
    """Plays and milliseconds, for each of the `CATEGORIES`."""


class _ReferenceGroups:
    """Numbers the distinct values that editions have in those fields that are a reference's."""

    def __init__(self, journal: Journal, fields: dict[str, Field]) -> None:
        self._journal, self.fields = journal, fields
        self._spellings = {field: Spellings() for field in fields.values() if field not in _IDENTIFYING}
        self._group_of_edition = np.zeros(0, np.int64)
        self.numbers: dict[GroupValues, int] = {}
        self.metadata: list[dict[str, str]] = []
        """For each group, that of one of its editions: the newest in the first period that has any."""

    def of(self, editions: Numbers) -> Numbers:
        if (lacking := int(editions.max(initial=-1)) + 1 - len(self._group_of_edition)) > 0:
            self._group_of_edition = np.append(self._group_of_edition, np.full(lacking, -1))
        new = np.flatnonzero(np.bincount(editions[self._group_of_edition[editions] < 0]))[::-1]
        if len(new):
            self._group_of_edition[new] = self._numbered(new.tolist())
        return self._group_of_edition[editions]

    def _numbered(self, editions: list[int]) -> list[int]:
        ids, kinds, metadata = self._journal.plays.editions(editions)
        own: dict[str, Sequence[str | None]] = {"reference": ids, "kind": kinds}
        columns = []
        for field in self.fields.values():
            values = own[field.name] if field.source == "own" else [each.get(field.name) for each in metadata]
            columns.append(list(map(self._spellings[field].of, values)) if field in self._spellings else values)
        numbers = []
        for values, each in zip(zip(*columns, strict=True) if columns else [()] * len(ids), metadata, strict=True):
            numbers.append(number := self.numbers.setdefault(values, len(self.numbers)))
            if number == len(self.metadata):
                self.metadata.append(each)
        return numbers


class _Chart:
    def __init__(self, request: Request, selection: Selection, fields: dict[str, Field]) -> None:
        self._options, self._selection, self._fields = request.options, selection, fields
        self.by: By = request.options.by or "total"
        self._streams = StreamGroups(selection.journal, fields)
        clocks = [name for name in _OF_THE_CLOCK if fields.get(name) == ("own", name)]
        if len(clocks) > 1:
            raise UsageError("group by hour or by daypart, not by both")
        self._clock = clocks[0] if clocks else None
        self._air_columns = [*self._streams.fields, *clocks]
        self._air_numbers: dict[GroupValues, int] = {}
        of_references = {column: field for column, field in fields.items() if column not in self._air_columns}
        self._references = _ReferenceGroups(selection.journal, of_references)
        describing = ("title", "advertiser" if selection.filter.kind == "spot" else "artist")
        identifies = any(field in _IDENTIFYING for field in fields.values())
        self.described_by = [name for name in describing if identifies and name not in fields]
        self._conditions = selection.editions_by_stream()
        self._coverage = Coverage(selection)
        self._all_time = Coverage(selection, {name: Interval(0, w.end) for name, w in selection.windows.items()})
        self._totals = Totals(request.options.min_seconds)
        self._comparison: list[str] = []

    def batches(self) -> Iterator[Batch]:
        selection, last = self._selection, None
        extent = Interval(0, self._coverage.now) if self.by == "total" else selection.extent()
        slices = periods(selection, selection.windows, self.by, extent, self._options.dayparts)
        for period, its_slices in groupby(slices, itemgetter(0)):
            now = self._standings({stream: window for _, stream, window in its_slices})
            for category, (plays, milliseconds) in zip(CATEGORIES, now.totals.tolist(), strict=True):
                self._totals.add(category, plays, milliseconds / 1000)
            if len(now.keys):
                earlier = self._before(now.windows)
                yield from self._rows(
                    period, now, last if last and last.windows == earlier else self._standings(earlier, timed=False)
                )
            last = now

    def statement(self) -> list[str]:
        return [
            self._coverage.scope(),
            *self._totals.statement(CATEGORIES[1:]),
            *self._comparison,
            *self._selection.cautions(),
            *self._coverage.statement(),
        ]

    def _before(self, windows: Windows) -> Windows:
        """A period that is not over is compared with as much of the one before."""
        selection, earlier = self._selection, {}
        for stream, (start, end) in windows.items():
            so_far = Interval(start, max(start, min(end, self._coverage.now)))
            whole, zone = selection.windows[stream], selection.zones[stream]
            if window := period_before(so_far, whole, self.by, zone, selection.filter.day_start):
                earlier[stream] = window
        return earlier

    def _pieces(self, windows: Windows) -> Iterator[tuple[str, list[Interval], GroupValues]]:
        """For each stream, the pieces of its air that are alike in the fields of the stream and of the clock."""
        windows = {stream: window for stream, window in windows.items() if stream in self._conditions}
        if not self._clock:
            yield from ((stream, [window], self._streams.of(stream)) for stream, window in windows.items())
        elif windows:
            extent = Interval(min(w.start for w in windows.values()), max(w.end for w in windows.values()))
            bounded = extent if isfinite(extent.end - extent.start) else self._selection.extent()
            known: dict[tuple[Zone, Interval], dict[str, list[Interval]]] = {}
            for stream, window in windows.items():
                if (key := (self._selection.zones[stream], window)) not in known:
                    known[key] = self._by_the_clock(self._clock, {stream: window}, bounded)
                yield from ((stream, pieces, (*self._streams.of(stream), name)) for name, pieces in known[key].items())

    def _by_the_clock(self, clock: By, window: Windows, extent: Interval | None) -> dict[str, list[Interval]]:
        """The pieces of one stream's window, by the name of their hour or daypart."""
        pieces: dict[str, list[Interval]] = {}
        for name, _, piece in periods(self._selection, window, clock, extent, self._options.dayparts):
            assert name
            pieces.setdefault(name[len("2026-03-29 ") :], []).append(piece)
        return pieces

    def _standings(self, windows: Windows, *, timed: bool = True) -> _Standings:
        journal, chosen = self._selection.journal, self._selection.editions
        totals, parts = np.zeros((len(CATEGORIES), 2), np.int64), [np.zeros((5, 0), np.int64)]
        with journal.database.reading(), journal.database.scanning():
            for stream, pieces, values in self._pieces(windows):
                number = self._selection.stream_numbers[stream]
                editions, sums = sums_by_edition(
                    journal.database,
                    number,
                    pieces,
                    self._options.min_seconds,
                    self._conditions[stream],
                    as_closed=journal.plays.as_closed,
                    by_edition=not (chosen and chosen.of_copies),
                    kind=self._selection.filter.kind,
                    timed=timed,
                )
                if editions and not self._references.fields:  # All are of one group, so the first stands for them.
                    editions, sums = editions[:1], sums.sum(axis=0, keepdims=True)
                totals += sums.sum(axis=0)
                air = self._air_numbers.setdefault(values, len(self._air_numbers))
                part = np.empty((5, len(editions)), np.int64)
                part[0], part[1:3], part[3], part[4] = editions, sums[:, 0].T, number, air
                parts.append(part[:, part[1] > 0])
            edition, plays, milliseconds, streams, airs = np.concatenate(parts, axis=1)
            all_keys = self._references.of(edition) << 32 | airs
        order = np.lexsort((streams, all_keys))
        all_keys, streams = all_keys[order], streams[order]
        begins = np.diff(all_keys, prepend=-1) != 0
        another_station = begins | (np.diff(streams, prepend=-1) != 0)
        firsts = np.flatnonzero(begins)
        plays, milliseconds, stations = (
            np.add.reduceat(each, firsts)
            for each in (plays[order], milliseconds[order], another_station.astype(np.int64))
        )
        keys = all_keys[firsts]
        return _Standings(windows, keys, plays, milliseconds, stations, self._ranks(keys, plays), totals)

    def _ranks(self, keys: Numbers, plays: Numbers) -> Numbers:
        ranked = np.ones(len(keys), bool)
        if fields := self._references.fields:  # Songs that lack an ISRC are not one song, in whichever market.
            ranked = keys >> 32 != self._references.numbers.get((None,) * len(fields), -1)
        else:
            ranked = keys != self._air_numbers.get((None,) * len(self._air_columns), -1)
        return np.where(ranked, np.searchsorted(np.sort(-plays[ranked]), -plays) + 1, 0)

    def _rows(self, period: str | None, now: _Standings, before: _Standings) -> Iterator[Batch]:
        lost_s, lost_before_s = (self._unmonitored_s(each.windows) for each in (now, before))
        before_s = sum(end - start for start, end in before.windows.values())
        compared = bool(len(before.keys)) or before_s - lost_before_s > SEAM_S * len(before.windows)
        self._note_comparison(compared, before_s, lost_before_s)
        previous_plays, previous_ranks = np.zeros((2, len(now.keys)), np.int64)
        _, here, there = np.intersect1d(now.keys, before.keys, assume_unique=True, return_indices=True)
        previous_plays[here], previous_ranks[here] = before.plays[there], before.ranks[there]
        amounts: dict[str, NDArray[Any]] = {
            "plays": now.plays,
            "seconds": now.milliseconds / 1000,
            "stations": now.stations,
            "share": (now.plays / now.plays.sum()).round(6),
            "share_of_seconds": (now.milliseconds / max(1, now.milliseconds.sum())).round(6),
        }
        alike: dict[str, Any] = {"period": period, "unmonitored_seconds": lost_s}
        alike["previous_unmonitored_seconds"] = lost_before_s if before.windows else None
        if compared:
            amounts |= {"previous_plays": previous_plays, "change": now.plays - previous_plays}
        else:
            alike |= {"previous_plays": None, "change": None}
        order = np.lexsort((-now.milliseconds, -now.plays, now.ranks == 0))[: self._options.top]
        of_references, of_air = list(self._references.numbers), list(self._air_numbers)
        for first in range(0, len(order), _BATCH_ROWS):
            rows = order[first : first + _BATCH_ROWS]
            references, airs = (now.keys[rows] >> 32).tolist(), (now.keys[rows] & 0xFFFFFFFF).tolist()
            ranks = now.ranks[rows].tolist()
            described: list[dict[str, str]] = [
                self._references.metadata[at] if rank else {} for at, rank in zip(references, ranks, strict=True)
            ]
            yield {
                "rank": [rank or None for rank in ranks],
                **{name: [of_references[at][n] for at in references] for n, name in enumerate(self._references.fields)},
                **{name: [of_air[at][n] for at in airs] for n, name in enumerate(self._air_columns)},
                **{name: [each.get(name) for each in described] for name in self.described_by},
                **{name: values[rows].tolist() for name, values in amounts.items()},
                "previous_rank": [rank or None for rank in previous_ranks[rows].tolist()],
                **{name: [value] * len(rows) for name, value in alike.items()},
            }

    def _unmonitored_s(self, windows: Windows) -> float:
        return round(sum((self._all_time.unmonitored_s(*each) for each in windows.items()), 0.0), 3)

    def _note_comparison(self, compared: bool, before_s: float, lost_s: float) -> None:
        """The first period is compared with air that lies before the report's own, so the statement speaks of it."""
        if self._comparison:
            return
        if compared:
            lost = f"{length(lost_s)} of {length(before_s)}"
            self._comparison = [f"The change is from the period before, of which {lost} was not monitored."]
        elif before_s:
            self._comparison = ["No change is given for the first period: the one before it was not monitored."]
        else:
            self._comparison = ["No change is given, since the report has no start or no end."]
