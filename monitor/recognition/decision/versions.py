"""A version of a spot that shows only in its last seconds, when its start is no longer remembered."""

from collections.abc import Iterable

from monitor.recognition.decision.airing import Airing
from monitor.recognition.tracking.track import HOPS_A_SECOND, Track
from monitor.recognition.verification.shared_sound import begin_alike


def inherit_start(track: Track, others: Iterable[Airing]) -> None:
    """Give a spot's track the start of another version that was heard up to there, and that begins as it does."""
    unheard = round(track.reference_first)
    if track.reference.kind != "spot" or unheard < track.loaded.audible_edges[0] + HOPS_A_SECOND:
        return
    for other in others:
        if other.loaded is track.loaded or not other.first + HOPS_A_SECOND < track.first <= other.likely_until:
            continue
        shift = other.main.reference_at(track.end) - track.reference_at(track.end)
        if begin_alike(track.loaded.waveform, other.loaded.waveform, unheard, shift):
            hops = min(track.first - other.first, round(unheard / track.speed))
            track.explained += hops * track.clarity
            track.first, track.reference_first = track.first - hops, max(0.0, unheard - hops * other.main.speed)
            return
