"""Plays and seconds for each reference and stream, by day, week or month."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from monitor.queries import Selection
from monitor.reports.coverage import Coverage
from monitor.reports.periods import periods
from monitor.reports.report import Report, Request
from monitor.reports.totals import Totals
from monitor.sheets.tabular import Batch, ByColumn
from store.intervals import Interval
from store.journal.tallies import CATEGORIES, sums_by_edition

_APART = CATEGORIES[1:]
_COUNTS = (("plays", "seconds"), *((category, f"{category}_seconds") for category in _APART))
_METADATA = ("title", "artist", "advertiser")
_WHAT = ("period", "stream", "reference", "kind", *_METADATA)


def airplay(request: Request) -> Report:
    options = request.options
    selection = Selection(request.journal, options.filter)
    coverage = Coverage(selection)
    totals = Totals(options.min_seconds)
    by = options.by or "day"

    def batches() -> Iterator[Batch]:
        conditions = selection.editions_by_stream()
        windows = {stream: selection.windows[stream] for stream in conditions}
        for period, stream, window in periods(selection, windows, by, selection.extent()):
            if found := _by_reference(selection, stream, window, options.min_seconds, conditions[stream]):
                for category, (plays, seconds) in zip(CATEGORIES, _COUNTS, strict=True):
                    totals.add(category, sum(found[plays]), sum(found[seconds]))
                rows = len(found["reference"])
                unmonitored = [coverage.unmonitored_s(stream, window)] * rows
                yield {
                    "period": [period] * rows,
                    "stream": [stream] * rows,
                    **found,
                    "unmonitored_seconds": unmonitored,
                }

    what = _WHAT[1:] if by == "total" else _WHAT
    return Report(
        title="Airplay" if by == "total" else f"Airplay by {by}",
        columns=(*what, *(name for pair in _COUNTS for name in pair), "unmonitored_seconds"),
        brief_columns=(*what, "plays", "seconds", *_APART),
        rows=ByColumn(batches()),
        statement=lambda: [coverage.scope(), *totals.statement(_APART), *selection.cautions(), *coverage.statement()],
    )


def _by_reference(
    selection: Selection, stream: str, window: Interval, min_music_s: float, condition: str
) -> Batch | None:
    """The references that played, the most played first. Each one's newest edition speaks for all of them."""
    journal, wanted = selection.journal, selection.filter.kind
    number = selection.stream_numbers[stream]
    editions, sums = sums_by_edition(journal.database, number, window.start, window.end, min_music_s, condition)
    if not editions:
        return None
    ids, kinds, all_metadata = journal.plays.editions(editions)
    newest: dict[str, int] = {}
    for place, id in enumerate(ids):
        if wanted is None or kinds[place] == wanted:
            if id in newest:
                sums[place] += sums[newest[id]]
            newest[id] = place
    if not newest:
        return None
    by_id = np.array([newest[id] for id in sorted(newest)])
    order = by_id[np.argsort(-sums[by_id, 0, 0], kind="stable")].tolist()
    metadata = [all_metadata[place] for place in order]
    found: dict[str, list[Any]] = {
        "reference": [ids[place] for place in order],
        "kind": [kinds[place] for place in order],
    }
    found |= {name: [each.get(name) for each in metadata] for name in _METADATA}
    for (plays, seconds), (counts, milliseconds) in zip(_COUNTS, sums[order].transpose(1, 2, 0), strict=True):
        found |= {plays: counts.tolist(), seconds: (milliseconds / 1000).tolist()}
    return found | {"metadata": metadata}
