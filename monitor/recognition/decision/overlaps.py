"""Airings that claim the same air: which one is billed, which are its copies, and which music is a spot's bed."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from monitor.recognition.decision.airing import Airing, overlap
from monitor.recognition.verification.presence import Presence
from monitor.recognition.verification.shared_sound import SharedSound, is_all, shared_sound

_WITHIN_SHARE = 0.8


class OverlapResolver:
    def __init__(self) -> None:
        self._tested: WeakKeyDictionary[Airing, WeakKeyDictionary[Airing, tuple[int, SharedSound | None]]]
        self._tested = WeakKeyDictionary()

    def eclipsed_by(self, airing: Airing, others: Sequence[Airing]) -> Airing | None:
        """The best rival that covers at least half of the airing and explains the air better."""
        rivals = [
            other
            for other in others
            if other is not airing
            and 2 * overlap(airing, other) >= airing.end - airing.first
            and _rank(other) > _rank(airing)
            and self._are_rivals(airing, other)
        ]
        return max(rivals, key=_rank, default=None)

    def copies(self, airing: Airing, others: Sequence[Airing]) -> tuple[str, ...]:
        ids = {
            name
            for other in others
            if other.reference.id != airing.reference.id
            and other.presence is Presence.WHOLE
            and 2 * overlap(airing, other) >= other.end - other.first
            and (shared := self._shared_sound(other, airing))
            and is_all(min(shared.share, shared.other_share), airing.reference.kind)
            for name in (other.reference.id, *other.loaded.copies)
        }
        return tuple(sorted(ids.union(airing.loaded.copies)))

    def within(self, airing: Airing, billed: Sequence[Airing]) -> str | None:
        """The spot whose bed this music is. One play of the music can lie under several spots in a row."""
        if airing.reference.kind == "spot":
            return None
        spots = [
            o for o in billed if o.reference.kind == "spot" and overlap(airing, o) > 0 and self._shared_sound(o, airing)
        ]
        if sum(overlap(airing, spot) for spot in spots) < _WITHIN_SHARE * max(1, airing.end - airing.first):
            return None
        return max(spots, key=lambda spot: overlap(airing, spot)).reference.id

    def _are_rivals(self, weaker: Airing, stronger: Airing) -> bool:
        if weaker.reference.kind != stronger.reference.kind:
            spot, music = (weaker, stronger) if weaker.reference.kind == "spot" else (stronger, weaker)
            shared = self._shared_sound(spot, music)
            return shared is not None and is_all(shared.share, "music")  # The spot adds nothing to the music.
        return (
            weaker.loaded.number == stronger.loaded.number
            or not weaker.main.identified
            or self._shared_sound(weaker, stronger) is not None
        )

    def _shared_sound(self, one: Airing, other: Airing) -> SharedSound | None:
        """Tested again whenever the two have sounded together for twice as long, until they prove related."""
        tested = self._tested.setdefault(one, WeakKeyDictionary())
        hops, shared = tested.get(other, (0, None))
        if shared is None and overlap(one, other) > 2 * hops:
            a, b = max(((a, b) for a in one.pieces for b in other.pieces), key=lambda pair: overlap(*pair))
            first, end = max(a.first, b.first), min(a.end, b.end)
            shift = b.reference_at(end) - a.reference_at(end)
            span = round(a.reference_at(first)), round(a.reference_at(end))
            shared = shared_sound(one.loaded.waveform, other.loaded.waveform, *span, shift)
            tested[other] = overlap(one, other), shared
        return shared


def _rank(airing: Airing) -> tuple[float, int]:
    """Of identical copies, the one that was added first."""
    return airing.standing, -airing.loaded.number
