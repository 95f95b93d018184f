"""The reports that list single plays: proof of play for spots, and the cue sheet for music."""

from bisect import bisect_left, bisect_right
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
from monitor.reports.wording import BY_EAR, CHANGED_SINCE_CLOSING, counted, length
from store.index.records import Kind
from store.intervals import SEAM_S, Interval, seconds, within
from store.journal import Journal
from store.journal.records import Play
from store.journal.scoped import owns_air
from store.journal.tallies import CATEGORIES, Category, category

_AHEAD_S = 6 * 3600
_CLIP_SLACK_S = 0.5
"""A clip that lacks less than this of its airing passes for whole."""
_INTERRUPTED = "interrupted by an outage of the monitoring"


class _Listing:
    def __init__(self, request: Request, kind: Kind) -> None:
        self._min_seconds = request.options.min_seconds
        self._selection = Selection(request.journal, replace(request.options.filter, kind=kind, statuses=("final",)))
        self._coverage = Coverage(self._selection)
        self._totals = Totals(self._min_seconds)
        self._by_ear = 0
        self.advice = self._selection.cautions

    def rows(self, shown: Collection[Category]) -> Iterator[tuple[Play, dict[str, Any]]]:
        """The plays of the other categories are only totalled."""
        for play in self._selection:
            counts_as = category(play, self._min_seconds)
            self._totals.add(counts_as, 1, play.end - play.start)
            if counts_as not in shown:
                continue
            self._by_ear += play.manual
            row = cast("dict[str, Any]", self._selection.data(play))
            row["category"] = counts_as
            row["unmonitored_seconds"] = self._coverage.unmonitored_that_day_s(play.stream, play.start)
            row["remarks"] = BY_EAR if play.manual else _INTERRUPTED if play.interrupted else None
            yield play, row

    def statement(self, *apart: Category) -> list[str]:
        sentences = [self._coverage.scope(), *self._totals.statement(apart)]
        if self._by_ear:
            sentences.append(f"Entered by ear by an operator, and not recognised: {counted(self._by_ear, 'play')}.")
        return [*sentences, *self._coverage.statement()]


def _is_withheld(journal: Journal, play: Play) -> bool:
    """Whether a customer was billed for a play whose air has since proved not to be its own."""
    if not (journal.scope.owners and journal.plays.as_closed):
        return False
    now = journal.plays.get(play.id)
    return not (now and owns_air(now, play.start, play.end))


def _with_clips(listing: _Listing, archive: Archive, journal: Journal) -> Iterator[dict[str, Any]]:
    """The plays come in order, so one look at the archive serves a stream for some hours."""
    ahead: dict[str, tuple[float, list[Interval]]] = {}
    for play, row in listing.rows(CATEGORIES):
        until, spans = ahead.get(play.stream, (-inf, []))
        if play.end > until:
            until = play.end + _AHEAD_S
            spans = archive.spans(play.stream, play.start, until)
            ahead[play.stream] = until, spans
        first = bisect_right(spans, play.start + SEAM_S, key=itemgetter(1))
        last = bisect_left(spans, play.end - SEAM_S, first, key=itemgetter(0))
        if first < last and _is_withheld(journal, play):
            last = first
            row["remarks"] = "; ".join(filter(None, (row["remarks"], CHANGED_SINCE_CLOSING)))
        row["clip"] = first < last
        row["clip_seconds"] = round(seconds(within(spans[first:last], play.start, play.end)), 3) if first < last else 0
        if first < last and row["clip_seconds"] < row["seconds"] - _CLIP_SLACK_S:
            short = f"the clip holds only {length(row['clip_seconds'])} of it"
            row["remarks"] = "; ".join(filter(None, (row["remarks"], short)))
        yield row


def proof(request: Request) -> Report:
    listing = _Listing(request, "spot")
    filter = request.options.filter
    advertisers = filter.advertisers or request.journal.scope.advertisers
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
        title=" · ".join(part for part in ("Proof of play", *advertisers, *filter.campaigns) if part),
        columns=(*airing, *more, "category", "clip", "id", "unmonitored_seconds", "clip_seconds", "remarks"),
        brief_columns=(*airing, "coverage", "category", "clip", "remarks"),
        further_columns=PLAY_COLUMNS,
        advice=listing.advice,
        rows=_with_clips(listing, Archive(request.data_dir), request.journal),
        statement=lambda: listing.statement("cut_short", "at_connect", "outside_dates", "overlapped", "interrupted"),
    )


def cue_sheet(request: Request) -> Report:
    listing = _Listing(request, "music")
    cue = ("stream", "start", "end", "seconds", "reference", "title", "artist", "isrc")
    return Report(
        title="Cue sheet",
        columns=(*cue, "album", "label", "interrupted", "id", "unmonitored_seconds", "manual", "remarks"),
        brief_columns=(*cue, "remarks"),
        further_columns=PLAY_COLUMNS,
        advice=listing.advice,
        rows=(row for _, row in listing.rows(["counted"])),
        statement=lambda: listing.statement("within_spot", "too_short"),
    )
