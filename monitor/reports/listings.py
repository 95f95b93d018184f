"""The reports that list single plays: proof of play for spots, and the cue sheet for music."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import replace
from math import inf
from operator import itemgetter
from typing import Any, cast

from monitor.archive import Archive
from monitor.ledger.play_data import PLAY_COLUMNS
from monitor.queries import Selection
from monitor.reports.coverage import Coverage
from monitor.reports.report import Report, Request
from monitor.reports.totals import Totals
from store.index.records import Kind
from store.intervals import SEAM_S, Interval
from store.journal.records import Play
from store.journal.tallies import CATEGORIES, Category, category

_AHEAD_S = 6 * 3600


class _Listing:
    def __init__(self, request: Request, kind: Kind) -> None:
        self._min_seconds = request.options.min_seconds
        self._selection = Selection(request.journal, replace(request.options.filter, kind=kind, statuses=("final",)))
        self._coverage = Coverage(self._selection)
        self._totals = Totals(self._min_seconds)

    def rows(self, shown: Collection[Category]) -> Iterator[tuple[Play, dict[str, Any]]]:
        """The plays of the other categories are only totalled."""
        for play in self._selection:
            counts_as = category(play, self._min_seconds)
            self._totals.add(counts_as, 1, play.end - play.start)
            if counts_as not in shown:
                continue
            row = cast("dict[str, Any]", self._selection.data(play))
            row["category"] = counts_as
            row["unmonitored_seconds"] = self._coverage.unmonitored_that_day_s(play.stream, play.start)
            yield play, row

    def statement(self, *apart: Category) -> list[str]:
        counted = [*self._totals.statement(apart), *self._selection.cautions()]
        return [self._coverage.scope(), *counted, *self._coverage.statement()]


def _with_clips(listing: _Listing, archive: Archive) -> Iterator[dict[str, Any]]:
    """The plays come in order, so one look at the archive serves a stream for some hours."""
    ahead: dict[str, tuple[float, list[Interval]]] = {}
    for play, row in listing.rows(CATEGORIES):
        until, spans = ahead.get(play.stream, (-inf, []))
        if play.end > until:
            until = play.end + _AHEAD_S
            spans = archive.spans(play.stream, play.start, until)
            ahead[play.stream] = until, spans
        place = bisect_right(spans, play.start + SEAM_S, key=itemgetter(1))
        row["clip"] = place < len(spans) and spans[place][0] < play.end - SEAM_S
        yield row


def proof(request: Request) -> Report:
    listing = _Listing(request, "spot")
    filter = request.options.filter
    airing = ("stream", "start", "seconds", "reference", "title", "ad_id")
    more = (
        "end",
        "advertiser",
        "campaign",
        "complete",
        "coverage",
        "interrupted",
        "at_connect",
        "found_later",
        "manual",
    )
    return Report(
        title=" · ".join(part for part in ("Proof of play", *filter.advertisers, *filter.campaigns) if part),
        columns=(*airing, *more, "category", "clip", "id", "unmonitored_seconds"),
        brief_columns=(*airing, "coverage", "category", "clip"),
        further_columns=PLAY_COLUMNS,
        rows=_with_clips(listing, Archive(request.data_dir)),
        statement=lambda: listing.statement("cut_short", "at_connect", "outside_dates"),
    )


def cue_sheet(request: Request) -> Report:
    listing = _Listing(request, "music")
    cue = ("stream", "start", "end", "seconds", "reference", "title", "artist", "isrc")
    return Report(
        title="Cue sheet",
        columns=(*cue, "album", "label", "interrupted", "id", "unmonitored_seconds"),
        brief_columns=cue,
        further_columns=PLAY_COLUMNS,
        rows=(row for _, row in listing.rows(["counted"])),
        statement=lambda: listing.statement("within_spot", "too_short"),
    )
