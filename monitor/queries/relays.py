"""Which of the stretches that two streams shared are relays."""

from monitor.queries.content import content_seconds
from store.journal import Journal
from store.journal.comparisons import SharedAir
from store.journal.discoveries import LONGEST_DISCOVERY_S, Repeat
from store.journal.records import Play

SHORTEST_RELAY_S = 180.0
LONGEST_DELAY_S = 121.0
LEAST_PROGRAMME_S = 62.0
"""Less may be a spot that two streams happen to air at about the same time."""

_OTHER_SOUND_S = 20.0  # Less may be an intro that a reference lacks, or a spoken part of a song.


def is_relay(journal: Journal, shared: SharedAir) -> bool:
    """Whether it spans more than one recording, and so is no song that two stations happened to play together."""
    stream, start, end = shared.stream, shared.start, shared.end
    plays = [play for play in journal.plays.overlapping(stream, start, end) if play.status in ("open", "final")]
    recordings: list[Play | Repeat] = [*plays, *journal.discoveries.repeats_on(stream, start, end)]
    longest_s = max((min(each.end, end) - max(each.start, start) for each in recordings), default=0)
    if longest_s > end - start - _OTHER_SOUND_S:
        return False
    if longest_s > 5 or end - start > LONGEST_DISCOVERY_S:
        return True
    heard = content_seconds(journal, stream, start, end)
    return heard["speech"] + heard["both"] > max(_OTHER_SOUND_S, 0.2 * (end - start))
