"""The report of what was found, amended or withdrawn on closed days since they were closed."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from monitor.base.instants import rfc3339
from monitor.ledger.play_data import PLAY_COLUMNS, PlayData
from monitor.ledger.renaming import difference, differences
from monitor.queries import Selection
from monitor.queries.changes import ChangeKind, LateChange, late_changes
from monitor.reports.coverage import Coverage
from monitor.reports.report import Report, Request
from monitor.reports.wording import counted
from monitor.sheets.tabular import Row
from store.index.records import STANDARD_METADATA
from store.journal.records import LEDGER_AUTHOR, Amendment
from store.journal.tallies import category

_UNCOMPARED = {*STANDARD_METADATA, "kind", "metadata", "revision"}
_WHY = ("change", "reason", "author", "changed_at", "differences", "category", "closed_category")


def changes(request: Request) -> Report:
    selection = Selection(request.journal, request.options.filter)
    totals: Counter[ChangeKind] = Counter()

    def rows() -> Iterator[Row]:
        for change in late_changes(selection):
            totals[change.kind] += 1
            yield _row(selection, change, request.options.min_seconds)

    def statement() -> list[str]:
        if not selection.journal.closings.any_in_force():
            return ["No day is closed, so every report already holds every change."]
        outcome = ", ".join(f"{totals[kind]:,} {kind}" for kind in get_args(ChangeKind))
        changed = f"Changed since their days were closed: {counted(totals.total(), 'play')}: {outcome}."
        return [Coverage(selection).scope(), changed]

    return Report(
        title="Changes to closed days",
        columns=(*PLAY_COLUMNS, *_WHY),
        brief_columns=("start", "stream", "reference", "title", "advertiser", "change", "reason", "author", "id"),
        rows=rows(),
        statement=statement,
    )


def _row(selection: Selection, change: LateChange, min_music_s: float) -> Row:
    play, closed = change.play, change.closed
    causes = _causes(selection.journal.plays.amendments(play.id), closed.revision if closed else 0)
    reasons, authors = [cause.reason for cause in causes], [cause.author for cause in causes]
    was_anothers = any(not cause.before.reference.id for cause in causes)  # It has come into the journal's scope.
    if closed is None and not play.manual and not was_anothers:
        reasons.insert(0, "it was found in recorded air" if play.found_later else "it was final only after the closing")
        authors.insert(0, LEDGER_AUTHOR)
    data, changed = selection.data(play), []
    if closed and change.kind == "amended":
        changed = [*differences(closed.reference, play.reference), *_other_differences(selection.data(closed), data)]
    return {
        **data,
        "change": change.kind,
        "reason": "; ".join(dict.fromkeys(reasons)),
        "author": ", ".join(dict.fromkeys(authors)),
        "changed_at": rfc3339(causes[-1].at, selection.zones[play.stream]) if causes else None,
        "differences": changed,
        "category": category(play, min_music_s) if play.status == "final" else None,
        "closed_category": category(closed, min_music_s) if closed and closed.status == "final" else None,
    }


def _causes(history: list[Amendment], closed_revision: int) -> list[Amendment]:
    """The amendments since the closing, without those that were undone, and without their undoing."""
    late = [entry for entry in history if entry.before.revision >= closed_revision]
    return [entry for entry in late if not entry.undone and entry.action != "undone"] or late[-1:]


def _other_differences(before: PlayData, after: PlayData) -> list[str]:
    pairs = zip(before.items(), after.values(), strict=True)
    return [difference(name, old, new) for (name, old), new in pairs if old != new and name not in _UNCOMPARED]
