"""Plays and seconds for each reference and stream, by day, week or month."""

from collections.abc import Iterator
from operator import add, itemgetter

import msgspec

from monitor.queries import Selection, Window
from monitor.reports.coverage import Coverage
from monitor.reports.periods import periods
from monitor.reports.report import Report, Request
from monitor.reports.totals import Totals
from monitor.tabular import Row
from store.index.records import Kind
from store.journal.tallies import CATEGORIES, sums_by_edition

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
        for period, stream, window in periods(selection, selection.windows, by, selection.extent()):
            found = _by_reference(selection, stream, window, options.min_seconds)
            if not found:
                continue
            whole = [sum(column) for column in zip(*(sums for _, _, _, sums in found), strict=True)]
            for category, plays, milliseconds in zip(CATEGORIES, whole[::2], whole[1::2], strict=True):
                totals.add(category, plays, milliseconds / 1000)
            unmonitored_s = coverage.unmonitored_s(stream, window)
            for reference, kind, metadata_json, sums in found:
                metadata = _decode_metadata(metadata_json)
                yield {
                    "period": period,
                    "stream": stream,
                    "reference": reference,
                    "kind": kind,
                    "title": metadata.get("title"),
                    "artist": metadata.get("artist"),
                    "advertiser": metadata.get("advertiser"),
                    "plays": sums[0],
                    "seconds": sums[1] / 1000,
                    "cut_short": sums[2],
                    "cut_short_seconds": sums[3] / 1000,
                    "at_connect": sums[4],
                    "at_connect_seconds": sums[5] / 1000,
                    "within_spot": sums[6],
                    "within_spot_seconds": sums[7] / 1000,
                    "too_short": sums[8],
                    "too_short_seconds": sums[9] / 1000,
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


def _by_reference(
    selection: Selection, stream: str, window: Window, min_music_s: float
) -> list[tuple[str, Kind, str, list[int]]]:
    """Each reference's id, kind, metadata and sums, the most played first. Its newest edition speaks for all."""
    journal, wanted = selection.journal, selection.filter.kind
    condition = selection.editions.of_edition if selection.editions else "1"
    number = selection.stream_numbers[stream]
    sums = sums_by_edition(journal.database, number, window.start, window.end, min_music_s, condition)
    found: dict[str, tuple[str, Kind, str, list[int]]] = {}
    for edition, reference, kind, metadata in journal.plays.editions(sorted(sums)) if sums else ():
        if wanted is None or kind == wanted:
            numbers = list(map(add, sums[edition], found[reference][3])) if reference in found else sums[edition]
            found[reference] = reference, kind, metadata, numbers
    return sorted(sorted(found.values(), key=itemgetter(0)), key=lambda entry: -entry[3][0])
