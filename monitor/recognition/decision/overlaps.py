"""Airings that claim the same air: which one is billed, which are its copies, and which lies within another."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from monitor.recognition.decision.airing import Airing, overlap
from monitor.recognition.decision.assessment import LIKELY
from monitor.recognition.decision.rules import RULES
from monitor.recognition.tracking.track import HOPS_A_SECOND, Track
from monitor.recognition.verification.shared_sound import SharedSound, is_all, shared_sound, shares_changed_sound


def is_repeat(airing: Airing | Track, whole: Airing) -> bool:
    """Whether an airing only matches a later part of a whole airing of its own spot, as a loop does."""
    same_spot = airing.loaded.number == whole.loaded.number and airing.reference.kind == "spot"
    return same_spot and airing.first > whole.first and overlap(airing, whole) > HOPS_A_SECOND and whole.complete


def _could_be_part(song: Airing, mix: Airing) -> bool:
    """Whether so much of a song is heard that it counts by itself, and the other is long enough to be a mix."""
    hops = song.end - song.first
    return (
        song.reference.kind == mix.reference.kind == "music"
        and mix.loaded.audible_hops >= RULES.mix_ratio * max(song.loaded.audible_hops, hops)
        and hops >= min(RULES.least_part_s * HOPS_A_SECOND, RULES.bed_share * song.loaded.audible_hops)
    )


def _outlasts(mix: Airing, song: Airing) -> bool:
    hops = mix.end - mix.first - overlap(mix, song)
    return mix.confidence >= LIKELY and hops >= RULES.mix_beyond_s * HOPS_A_SECOND


def _beats(one: Airing, other: Airing) -> bool:
    """Whether `one` has the better claim to the air that two rivals share."""
    if _could_be_part(other, one) and other.confidence >= LIKELY:
        return False
    if _could_be_part(one, other) and one.confidence >= LIKELY:
        return not _outlasts(other, one)
    return is_repeat(other, one) or (_rank(one) > _rank(other) and not is_repeat(one, other))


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
            and _beats(other, airing)
            and self._are_rivals(airing, other)
        ]
        return max(rivals, key=_rank, default=None)

    def copies(self, airing: Airing, others: Sequence[Airing]) -> tuple[str, ...]:
        ids = {
            name
            for other in others
            if other.reference.id != airing.reference.id
            and other.confidence >= LIKELY
            and 2 * overlap(airing, other) >= other.end - other.first
            and (shared := self._shared_sound(other, airing))
            and is_all(min(shared.share, shared.other_share), airing.reference.kind)
            for name in (other.reference.id, *other.loaded.copies)
        }
        return tuple(sorted(ids.union(airing.loaded.copies)))

    def within(self, airing: Airing, billed: Sequence[Airing]) -> str | None:
        """The spot whose bed this music is, or else the mix that holds it. One bed can lie under several spots."""
        if airing.reference.kind == "spot":
            return None
        around = [other for other in billed if other is not airing and overlap(airing, other) > 0]
        spots = [other for other in around if other.reference.kind == "spot"]
        mixes = [other for other in around if _could_be_part(airing, other) and _outlasts(other, airing)]
        for holders in spots, mixes:
            shares = {other: overlap(airing, other) for other in holders if self._shared_sound(other, airing)}
            if sum(shares.values()) >= RULES.bed_share * max(1, airing.end - airing.first):
                return max(shares, key=shares.__getitem__).reference.id
        return None

    def overlapped(self, airing: Airing, billed: Sequence[Airing]) -> bool:
        """Whether this is a spot with another on top of it."""
        most_hops = min(RULES.spots_overlap_s * HOPS_A_SECOND, (airing.end - airing.first) / 2)
        spots = (other for other in billed if other is not airing and other.reference.kind == "spot")
        return airing.reference.kind == "spot" and any(overlap(airing, other) > most_hops for other in spots)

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
            if shared is None and (a.warped or b.warped):
                change = b.reference_at(first), b.speed / a.speed, a.pitch / b.pitch
                if shares_changed_sound(one.loaded.waveform, other.loaded.waveform, *span, *change):
                    shared = SharedSound(0.0, 0.0)
            tested[other] = overlap(one, other), shared
        return shared


def _rank(airing: Airing) -> tuple[float, int]:
    """Of identical copies, the one that was added first."""
    return airing.standing, -airing.loaded.number
