"""The reports that list single plays: proof of play for spots, and the cue sheet for music."""

from collections.abc import Iterator
from dataclasses import replace

from monitor.archive import Archive
from monitor.play_data import PLAY_COLUMNS
from monitor.queries import Selection
from monitor.reports.coverage import Coverage
from monitor.reports.report import Report, Request
from monitor.reports.totals import Totals
from monitor.tabular import Row
from store.index.records import Kind
from store.journal.records import Play
from store.journal.tallies import Category, category


class _Listing:
    def __init__(self, request: Request, kind: Kind) -> None:
        self._min_seconds = request.options.min_seconds
        self._selection = Selection(request.journal, replace(request.options.filter, kind=kind, statuses=("final",)))
        self._coverage = Coverage(self._selection)
        self._totals = Totals(self._min_seconds)

    def __iter__(self) -> Iterator[tuple[Play, Row]]:
        for play in self._selection:
            counts_as = category(play, self._min_seconds)
            self._totals.add(counts_as, 1, play.end - play.start)
            unmonitored_s = self._coverage.unmonitored_that_day_s(play.stream, play.start)
            yield play, {**self._selection.data(play), "category": counts_as, "unmonitored_seconds": unmonitored_s}

    def statement(self, *apart: Category) -> list[str]:
        return [self._coverage.scope(), *self._totals.statement(apart), *self._coverage.statement()]


def proof(request: Request) -> Report:
    listing = _Listing(request, "spot")
    filter = request.options.filter
    archive = Archive(request.data_dir)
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
        title=" · ".join(part for part in ("Proof of play", filter.advertiser, filter.campaign) if part),
        columns=(*airing, *more, "category", "clip", "id", "unmonitored_seconds"),
        brief_columns=(*airing, "coverage", "category", "clip"),
        further_columns=PLAY_COLUMNS,
        rows=({**row, "clip": archive.holds(play.stream, play.start, play.end)} for play, row in listing),
        statement=lambda: listing.statement("cut_short", "at_connect"),
    )


def cue_sheet(request: Request) -> Report:
    listing = _Listing(request, "music")
    cue = ("stream", "start", "end", "seconds", "reference", "title", "artist", "isrc")
    return Report(
        title="Cue sheet",
        columns=(*cue, "album", "label", "interrupted", "id", "unmonitored_seconds"),
        brief_columns=cue,
        further_columns=PLAY_COLUMNS,
        rows=(row for _, row in listing if row["category"] == "counted"),
        statement=lambda: listing.statement("within_spot", "too_short"),
    )
