"""Plays and seconds for each reference, stream and period."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.queries import Selection
from monitor.reports.chart import chart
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
    if options.group:
        return chart(request)
    selection = Selection(request.journal, options.filter)
    coverage = Coverage(selection)
    totals = Totals(options.min_seconds)
    by = options.by or "day"

    def batches() -> Iterator[Batch]:
        conditions = selection.editions_by_stream()
        windows = {stream: selection.windows[stream] for stream in conditions}
        for period, stream, window in periods(selection, windows, by, selection.extent(), options.dayparts):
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
    amounts = [name for pair in _COUNTS for name in pair]
    amounts.insert(amounts.index("outside_dates"), "unmonitored_seconds")  # Programs may read columns by position.
    return Report(
        title="Airplay" if by == "total" else f"Airplay by {by}",
        columns=(*what, *amounts),
        brief_columns=(*what, "plays", "seconds", *_APART),
        rows=ByColumn(batches()),
        statement=lambda: [coverage.scope(), *totals.statement(_APART), *selection.cautions(), *coverage.statement()],
    )


def _by_reference(
    selection: Selection, stream: str, window: Interval, min_music_s: float, condition: str
) -> Batch | None:
    """A row for each edition that played, the most played first. So a play is always shown under its own names."""
    journal, wanted, chosen = selection.journal, selection.filter.kind, selection.editions
    with journal.database.reading():
        editions, sums = sums_by_edition(
            journal.database,
            selection.stream_numbers[stream],
            [window],
            min_music_s,
            condition,
            as_closed=journal.plays.as_closed,
            by_edition=not (chosen and chosen.of_copies),
        )
    if not editions:
        return None
    ids, kinds, all_metadata = journal.plays.editions(editions)
    if len(set(ids)) < len(ids):
        _join_alike(sums, journal.plays.identities(editions))
    places = [place for place in np.flatnonzero(sums.any(axis=(1, 2))).tolist() if wanted in (None, kinds[place])]
    if not places:
        return None
    by_id = np.array(sorted(places, key=ids.__getitem__))
    order = by_id[np.argsort(-sums[by_id, 0, 0], kind="stable")].tolist()
    metadata = [all_metadata[place] for place in order]
    found: dict[str, list[Any]] = {
        "reference": [ids[place] for place in order],
        "kind": [kinds[place] for place in order],
    }
    found |= {name: [each.get(name) for each in metadata] for name in _METADATA}
    for (plays, seconds), (counts, milliseconds) in zip(_COUNTS, sums[order].transpose(1, 2, 0), strict=True):
        if counts.any():
            found |= {plays: counts.tolist(), seconds: (milliseconds / 1000).tolist()}
        else:  # Most categories are empty, and a list of one shared zero is quicker to make and to write.
            found |= {plays: [0] * len(order), seconds: [0.0] * len(order)}
    return found | {"metadata": metadata}


def _join_alike(sums: NDArray[np.int64], identities: Sequence[Hashable]) -> None:
    """Move the sums of editions that differ only in length, as after a master was trimmed, into the first of them."""
    firsts: dict[Hashable, int] = {}
    for place, identity in enumerate(identities):
        if (first := firsts.setdefault(identity, place)) != place:
            sums[first] += sums[place]
            sums[place] = 0
