"""The plays of closed days that were found, amended or withdrawn after the closing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from monitor.queries.plays import Selection
from store.journal.plays import play_id
from store.journal.records import Play

ChangeKind = Literal["found", "amended", "withdrawn"]


@dataclass(frozen=True, slots=True)
class LateChange:
    kind: ChangeKind
    play: Play
    """As it now stands."""
    closed: Play | None
    """As it stood when its day was closed, if it was on record then."""


def late_changes(selection: Selection) -> Iterator[LateChange]:
    """The changes to plays that the filter lets through, as they stand or as they were closed, by stream and time.

    A change that was undone is none.
    """
    journal, filter = selection.journal, selection.filter
    if not journal.closings.any_in_force():
        return
    chosen = selection.editions.of_play if selection.editions else "1"
    wanted = f"+p.status = 'final' AND +p.kind = coalesce(?4, p.kind) AND +{chosen}"
    sql = (
        f"SELECT id FROM (SELECT p.start, p.id FROM changes c CROSS JOIN plays p ON p.id = c.play "
        f"WHERE c.stream = ?1 AND c.start >= ?2 AND c.start < ?3 AND {wanted} UNION ALL "
        f"SELECT p.start, p.id FROM closed_plays p WHERE p.stream = ?1 AND p.start >= ?2 AND p.start < ?3 AND {wanted}"
        ") GROUP BY id ORDER BY min(start), id"
    )
    for stream, window in selection.windows.items():
        for (key,) in journal.database.rows(sql, selection.stream_numbers[stream], *window, filter.kind):
            play, closed = journal.plays.get(play_id(key)), journal.plays.as_it_was_closed(play_id(key))
            if closed and not play:  # It has become a play that the journal's scope does not hold.
                play = replace(closed, status="false")
            if play and (kind := _kind_of_change(closed, play)):
                yield LateChange(kind, play, closed)


def _kind_of_change(closed: Play | None, play: Play) -> ChangeKind | None:
    if closed is None or closed.status != "final":
        return "found"
    if play.status != "final":
        return "withdrawn"
    bookkeeping = replace(
        closed, revision=play.revision, corrected=play.corrected, run=play.run, sighting=play.sighting
    )
    counts_alike = (closed.within_music, closed.outside_dates) == (play.within_music, play.outside_dates)
    return None if bookkeeping == play and counts_alike else "amended"


def closing_cautions(selection: Selection) -> list[str]:
    """A sentence, if the chosen plays have changes that came after their days were closed."""
    if not any(late_changes(selection)):
        return []
    how = "Included" if selection.filter.include_changes else "Not included"
    return [f"{how}: changes that were made to closed days after they were closed."]
