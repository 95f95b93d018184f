"""Which kind and metadata a play has, given the edits that its reference has had.

The kind, and a field that a play lacks, hold for all time. A changed value holds for the plays that are entered from
then on or, if the user gave a date, for those that start from that date on.
"""

from collections.abc import Sequence
from dataclasses import replace

from monitor.base.instants import instant_of
from monitor.ledger.joining import EDGE_S
from store.journal import Journal
from store.journal.names import Renaming
from store.journal.records import Play
from store.journal.streams import Zone

AT_CONNECT_S = 30.0
"""Servers play their own advertisement to each new listener."""


def is_just_after_connecting(journal: Journal, stream: str, start: float) -> bool:
    return journal.air.connected_between(stream, start - AT_CONNECT_S, start + EDGE_S)


def renamed(journal: Journal, play: Play, renaming: Renaming) -> Play:
    """A stored play as an edit leaves it."""
    metadata = play.reference.metadata
    if renaming.since and play.start >= instant_of(renaming.since, journal.streams.zone(play.stream)):
        metadata = {name: value for name, value in metadata.items() if name not in renaming.earlier}
    return _completed(journal, play, metadata, renaming)


def with_due_names(journal: Journal, play: Play) -> Play:
    """A play that is about to be announced, with the edits that whoever heard it may have missed or anticipated.

    A worker's catalogue can be out of date, and a look-back's is newer than the air that it searches.
    """
    renamings = journal.names.renamings(play.reference.id)
    if not renamings or journal.plays.recording_of(play):
        return play
    metadata = play.reference.metadata
    if play.revision == 1:
        metadata = _as_of(play.start, journal.streams.zone(play.stream), metadata, renamings)
    return _completed(journal, play, metadata, renamings[0])


def _as_of(start: float, zone: Zone, metadata: dict[str, str], renamings: Sequence[Renaming]) -> dict[str, str]:
    """Undo the dated edits that came into force after an instant. `renamings` are the newest first."""
    metadata = dict(metadata)
    settled: set[str] = set()
    for renaming in renamings:
        if renaming.since and start >= instant_of(renaming.since, zone):
            settled.update(renaming.earlier)
        elif renaming.since:
            for name, value in renaming.earlier.items():
                if value and name not in settled and metadata.get(name) == renaming.metadata.get(name):
                    metadata[name] = value
    return metadata


def _completed(journal: Journal, play: Play, metadata: dict[str, str], renaming: Renaming) -> Play:
    """The play with this metadata, the fields that it lacks, and the edit's kind."""
    kind = renaming.kind or play.reference.kind
    if kind != play.reference.kind:
        at_connect = kind == "spot" and not play.manual and is_just_after_connecting(journal, play.stream, play.start)
        play = replace(play, at_connect=at_connect, within=None)
    return replace(play, reference=replace(play.reference, kind=kind, metadata=renaming.metadata | metadata))
