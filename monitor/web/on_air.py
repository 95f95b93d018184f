"""What each stream is doing now, from its status and the journal together."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from monitor.queries.timeline import silent_since
from monitor.recognition.sighting import Sighting
from monitor.runtime.status import StreamStatus
from store.journal import Journal
from store.journal.records import Play


def plays_on_air(journal: Journal, statuses: Iterable[StreamStatus]) -> dict[str, list[Play]]:
    """By stream, the latest first: the open plays, and the final ones that are heard again.

    A restart or a long outage ends a play as interrupted, and the ledger amends it only when the rest of it is over.
    Until then it is given here as far as it has been heard.
    """
    plays = defaultdict(list)
    for play in reversed(journal.plays.open()):
        plays[play.stream].append(play)
    for status in statuses:
        for sighting in status.sounding.values():
            ids = {sighting.reference.id, *sighting.copies}
            is_listed = any(play.reference.id in ids for play in plays.get(status.name, ()))
            if not is_listed and (resumed := _resumed(journal, status.name, ids, sighting)):
                plays[status.name].append(resumed)
    return plays


def state_since(journal: Journal, status: StreamStatus) -> float:
    return silent_since(journal, status.name, status.since) if status.state == "silent" else status.since


def _resumed(journal: Journal, stream: str, ids: set[str], sighting: Sighting) -> Play | None:
    earliest = sighting.start_s - sighting.reference.duration_s
    for play in reversed(journal.plays.overlapping(stream, earliest, sighting.end_s)):
        if play.reference.id in ids and play.status == "final" and play.interrupted:
            return replace(play, end=round(sighting.end_s, 3), reference_end=round(sighting.reference_end_s, 3))
    return None
