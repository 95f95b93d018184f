"""Noticing that a new reference duplicates another, contains it or is part of it.

The new reference is looked up in the index as a stream would be, and the waveforms then decide.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ
from monitor.recognition.fingerprint import waveform
from monitor.recognition.fingerprint.method import Frames, Method
from monitor.recognition.fingerprint.waveform import Waveform
from monitor.recognition.search.candidates import score_leaders
from monitor.recognition.search.scoring import PackedWeights, pack_weights
from monitor.recognition.search.votes import Votes
from monitor.recognition.verification.shared_sound import SharedSound, is_all, shared_sound
from store.index import Snapshot
from store.index.records import Reference

_PROBES = 8  # A copy is far cleaner than the air, so the likeliest few find it.
_STEP_S = 3
_POSTINGS_A_STEP = 30_000
_LEADERS = 16
_VOTE_FLOOR = 0.8
_LEAST_SCORE = 8.0
_LEAST_MATCHED = 0.4  # Of the shorter reference, for the waveforms to be compared.
_MOST_COMPARED = 12
_OFFSETS_TRIED = 3  # Music that repeats matches at several.
_MOST = 0.7


@dataclass(frozen=True, slots=True)
class Query:
    """A reference's frames under one method, in the form that lookups take."""

    method: str
    frame_samples: int
    packed: PackedWeights
    probes: NDArray[np.int32]

    @classmethod
    def of(cls, method: Method, frames: Frames) -> Self:
        probes = np.ascontiguousarray(frames.probes[:, :_PROBES])
        return cls(method.name, method.hop_samples * method.stride, pack_weights(frames), probes)


@dataclass(frozen=True, slots=True)
class _Match:
    offset: int
    """The other reference's frame less the new one's."""
    first: int
    end: int


class Overlaps:
    """Compares the references of one snapshot, each with those that came before it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._votes = Votes(slots=4096, stride=1, floor=_VOTE_FLOOR)
        self._tick = 0

    def notes(self, reference_id: str, query: Query) -> Iterator[str]:
        entry = self._snapshot.find(reference_id)
        if entry is None:
            return
        number, frame_s = entry.number, query.frame_samples / RATE_HZ
        matches = self._matches(number, query)
        matched = Counter({other: sum(each.end - each.first for each in found) for other, found in matches.items()})
        for other, frames in matched.most_common(_MOST_COMPARED):
            shorter = min(len(query.packed), self._snapshot.reference(other).duration_s / frame_s)
            if frames >= _LEAST_MATCHED * shorter and (note := self._compare(number, other, matches[other], query)):
                yield note

    def _matches(self, number: int, query: Query) -> dict[int, list[_Match]]:
        step = _STEP_S * RATE_HZ // query.frame_samples
        matches = defaultdict(list)
        for segment in self._snapshot.segments:
            postings, earlier = segment.postings[query.method], segment.alive & (segment.numbers < number)
            references = postings.codes, postings.reference_starts, segment.numbers, earlier
            for first in range(0, len(query.packed) if earlier.any() else 0, step):
                packed = query.packed[first : first + step]
                self._tick += 64  # The votes of the last step have faded away by then.
                probes = query.probes[first : first + step]
                leaders = self._votes.cast(
                    postings, probes, packed, first, self._tick, budget=_POSTINGS_A_STEP, most=_LEADERS
                )
                found = score_leaders(leaders, packed, first, 1, *references, _LEAST_SCORE)
                for _, other, offset, start, end in found:
                    matches[other].append(_Match(offset, start, end))
        return matches

    def _compare(self, number: int, other: int, matches: Collection[_Match], query: Query) -> str | None:
        new, old = (Waveform.from_bytes(self._snapshot.waveform(each)) for each in (number, other))
        hops = query.frame_samples / waveform.HOP_SAMPLES
        best, best_offset = SharedSound(0, 0), 0
        for offset, _ in Counter(match.offset for match in matches).most_common(_OFFSETS_TRIED):
            match = max((match for match in matches if match.offset == offset), key=lambda each: each.end - each.first)
            shared = shared_sound(new, old, int(match.first * hops), int(match.end * hops), offset * hops)
            if shared and shared.share > best.share:
                best, best_offset = shared, offset
            if is_all(max(best.share, best.other_share), "spot"):
                break
        references = self._snapshot.reference(number), self._snapshot.reference(other)
        return _note(*references, best, abs(best_offset) * query.frame_samples / RATE_HZ)


def _note(new: Reference, old: Reference, shared: SharedSound, offset_s: float) -> str | None:
    all_new, all_old = is_all(shared.share, new.kind), is_all(shared.other_share, old.kind)
    place = "{}:{:02}".format(*divmod(round(offset_s), 60))
    if all_new:
        return f"duplicates {old.id}" if all_old else f"is part of {old.id}, at {place}"
    if all_old:
        return f"contains {old.id}, at {place}"
    if max(shared.share, shared.other_share) >= _MOST:
        return f"shares {shared.share * new.duration_s:.0f} s with {old.id}"
    return None
