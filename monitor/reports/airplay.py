"""Plays and seconds for each reference and stream, by day, week or month."""

from collections.abc import Iterator

import msgspec

from monitor.queries import Selection
from monitor.reports.coverage import Coverage
from monitor.reports.periods import periods
from monitor.reports.report import Report, Request
from monitor.reports.totals import Totals
from monitor.tabular import Row
from store.journal.tallies import CATEGORIES, sums_by_reference

_APART = CATEGORIES[1:]
_COUNTS = ("plays", "seconds", *(name for category in _APART for name in (category, f"{category}_seconds")))
_WHAT = ("period", "stream", "reference", "kind", "title", "artist", "advertiser")

_decode_metadata = msgspec.json.Decoder(dict[str, str]).decode


def airplay(request: Request) -> Report:
    options = request.options
    selection = Selection(request.journal, options.filter)
    coverage = Coverage(selection)
    totals = Totals(options.min_seconds)
    by = options.by or "day"

    def rows() -> Iterator[Row]:
        condition = selection.editions.of_edition if selection.editions else "1"
        for period, stream, window in periods(selection, selection.windows, by, selection.extent()):
            number = selection.stream_numbers[stream]
            found = sums_by_reference(
                request.journal.database,
                number,
                window.start,
                window.end,
                options.min_seconds,
                options.filter.kind,
                condition,
            )
            if not found:
                continue
            sums = [sum(column) for column in list(zip(*found, strict=True))[3:-1]]
            for category, plays, seconds in zip(CATEGORIES, sums[::2], sums[1::2], strict=True):
                totals.add(category, plays, seconds)
            unmonitored_s = coverage.unmonitored_s(stream, window)
            for row in found:
                metadata = _decode_metadata(row[2])
                yield {
                    "period": period,
                    "stream": stream,
                    "reference": row[0],
                    "kind": row[1],
                    "title": metadata.get("title"),
                    "artist": metadata.get("artist"),
                    "advertiser": metadata.get("advertiser"),
                    "plays": row[3],
                    "seconds": row[4],
                    "cut_short": row[5],
                    "cut_short_seconds": row[6],
                    "at_connect": row[7],
                    "at_connect_seconds": row[8],
                    "within_spot": row[9],
                    "within_spot_seconds": row[10],
                    "too_short": row[11],
                    "too_short_seconds": row[12],
                    "unmonitored_seconds": unmonitored_s,
                    "metadata": metadata,
                }

    what = _WHAT[1:] if by == "total" else _WHAT
    return Report(
        title="Airplay" if by == "total" else f"Airplay by {by}",
        columns=(*what, *_COUNTS, "unmonitored_seconds"),
        brief_columns=(*what, "plays", "seconds", *_APART),
        rows=rows(),
        statement=lambda: [coverage.scope(), *totals.statement(_APART), *coverage.statement()],
    )
