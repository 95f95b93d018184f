"""Carrying an edit of a reference into its past plays, as amendments."""

from collections.abc import Iterator

from monitor.ledger.naming import renamed
from monitor.ledger.play_writer import PlayWriter
from store.index.records import Reference
from store.journal import Journal
from store.journal.names import Renaming

_BATCH_PLAYS = 200
"""The plays of one transaction, for which a running daemon has to wait."""


def rename_plays(journal: Journal, id: str, renaming: Renaming, author: str) -> int:
    """Amend the final plays of the recording that has this id, and say how many changed.

    It goes by what each play has, so doing it again finishes what an interruption left, and changes nothing else.
    """
    writer, amended = PlayWriter(journal, author=author), 0
    ids = journal.plays.final_ids(id, list(_editions_to_look_at(journal, id, renaming)))
    for first in range(0, len(ids), _BATCH_PLAYS):
        with journal.transaction():
            for play in filter(None, map(journal.plays.get, ids[first : first + _BATCH_PLAYS])):
                if play.reference.id == id and (after := renamed(journal, play, renaming)) != play:
                    writer.amend(play, after, "renamed", "; ".join(differences(play.reference, after.reference)))
                    amended += 1
    return amended


def differences(before: Reference, after: Reference) -> list[str]:
    """A phrase for each field of the kind and the metadata that differs."""
    old, new = ({**reference.metadata, "kind": reference.kind} for reference in (before, after))
    return [difference(name, old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)]


def difference(name: str, old: object, new: object) -> str:
    if old is None or new is None:
        return f"{name} {new} was given" if old is None else f"{name} {old} was removed"
    return f"{name} changed from {old} to {new}"


def _editions_to_look_at(journal: Journal, id: str, renaming: Renaming) -> Iterator[int]:
    dated = renaming.earlier if renaming.since else {}
    for number, (kind, metadata) in journal.names.editions(id).items():
        outdated = any(metadata.get(name) != renaming.metadata.get(name) for name in dated)
        if outdated or renaming.kind not in (None, kind) or renaming.metadata.keys() - metadata.keys():
            yield number
