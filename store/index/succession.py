"""Who holds a recording after a change that removes its holder, or that gives one of its names another kind."""

from collections.abc import Sequence
from dataclasses import replace

from store.index.records import IndexEntry, Kind
from store.index.snapshot import Snapshot


def succession(
    snapshot: Snapshot, gone: Sequence[IndexEntry], updated: Sequence[IndexEntry]
) -> tuple[list[IndexEntry], dict[int, int]]:
    """The entries to write, and the former holder of each heir: a copy that becomes a holder itself.

    Of a recording's names, the oldest of each kind holds it. An heir takes over the fingerprints as they are, and so
    the duration too, which may differ from its own by some silence.
    """
    leaving, entries, heirs = {entry.number for entry in gone}, {entry.number: entry for entry in updated}, {}
    other_kind = [entry for entry in updated if entry.reference.kind != snapshot.reference(entry.number).kind]
    for number in {entry.number if entry.holder is None else entry.holder for entry in (*gone, *other_kind)}:
        former = snapshot.entry(number)
        holders: dict[Kind, int] = {} if number in leaving else {entries.get(number, former).reference.kind: number}
        for copy in sorted(snapshot.copies(number).keys() - leaving):
            entry = entries.get(copy) or snapshot.entry(copy)
            holder = holders.setdefault(entry.reference.kind, copy)
            if holder == copy:
                heirs[copy] = number
                reference = replace(entry.reference, duration_s=former.reference.duration_s)
                entries[copy] = replace(former, number=copy, reference=reference, origin=entry.origin)
            elif holder != number:
                entries[copy] = entry.as_copy_of(holder)
    return list(entries.values()), heirs
