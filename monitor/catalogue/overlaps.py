"""Noticing that a new reference duplicates another, contains it or is part of it.

The new reference is looked up in the index as a stream would be, and the waveforms then decide.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ
from monitor.recognition.fingerprint import waveform
from monitor.recognition.fingerprint.method import Frames, Method
from monitor.recognition.fingerprint.waveform import Waveform
from monitor.recognition.search.candidates import Scored, score_leaders
from monitor.recognition.search.scoring import PackedWeights, pack_weights
from monitor.recognition.search.sparse_search import SparseSearch
from monitor.recognition.search.votes import Lookup, Votes
from monitor.recognition.verification.shared_sound import SharedSound, is_all, shared_sound
from store.index.records import IndexEntry, Reference, Segment, SparseSegment

_PROBES = 8  # A copy is far cleaner than the air, so the likeliest few find it.
_STEP_S = 3
_POSTINGS_A_STEP = 30_000
_LEADERS = 16
_VOTE_FLOOR = 0.8
_LEAST_SCORE = 8.0
_LEAST_MATCHED = 0.4  # Of the shorter reference, for the waveforms to be compared.
_MOST_COMPARED = 12
_MOST_NOTES = 4
_OFFSETS_TRIED = 3  # Music that repeats matches at several.
_MOSTLY_SHARED = 0.7


class Searchable(Protocol):
    """A snapshot of the index, or the index that is being rebuilt."""

    @property
    def segments(self) -> Sequence[Segment]: ...

    @property
    def sparse_segments(self) -> Sequence[SparseSegment]: ...

    def entry(self, number: int) -> IndexEntry: ...

    def codes(self, number: int) -> Mapping[str, NDArray[np.uint64]]: ...

    def waveform(self, number: int) -> bytes | memoryview: ...


@dataclass(frozen=True, slots=True)
class OverlapQuery:
    """A reference's frames under one method, in the form that lookups take."""

    method: str
    frame_samples: int
    packed: PackedWeights
    probes: NDArray[np.int32]

    @classmethod
    def of(cls, methods: Sequence[Method], kept: Sequence[Frames]) -> Self:
        """Under a method whose postings carry their codes, if there is one, since its lookups are the cheapest."""
        method, frames = max(zip(methods, kept, strict=True), key=lambda pair: pair[0].layout.carries_codes)
        probes = np.ascontiguousarray(frames.probes[:, :_PROBES])
        return cls(method.name, method.hop_samples * method.stride, pack_weights(frames), probes)


@dataclass(frozen=True, slots=True)
class _Match:
    offset: int
    """The other reference's frame less the new one's."""
    first: int
    end: int


@dataclass(frozen=True, slots=True)
class Resemblances:
    """What the lookup of one reference has found among the earlier ones."""

    matches: Mapping[int, Sequence[_Match]]
    """By number."""
    likeliest: Sequence[int]
    """The references that fitted best somewhere. A copy is among them, however many versions share the rest."""


class Overlaps:
    """Compares the references of one state of the index, each with those that came before it."""

    def __init__(self, index: Searchable) -> None:
        self._index = index
        self._votes = Votes(slots=4096, stride=1)
        self._tick = 0

    @cached_property
    def _segments(self) -> Sequence[Segment]:
        return self._index.segments

    @cached_property
    def _sparse_segments(self) -> Sequence[SparseSegment]:
        return self._index.sparse_segments

    def look_up(self, number: int, query: OverlapQuery) -> Resemblances:
        matches: dict[int, list[_Match]] = defaultdict(list)
        best: dict[int, tuple[float, int]] = {}  # The score and the number of each step's best.
        for first, found in chain(self._in_deep_index(number, query), self._in_sparse_index(number, query)):
            for score, other, offset, start, end in found:
                matches[other].append(_Match(offset, start, end))
                best[first] = max(best.get(first, (0, 0)), (score, other))
        wins = Counter(other for _, other in best.values())
        return Resemblances(matches, [other for other, _ in wins.most_common(_MOST_COMPARED)])

    def _in_deep_index(self, number: int, query: OverlapQuery) -> Iterator[tuple[int, list[Scored]]]:
        """The first frame of each step, with what it resembles in one segment."""
        for segment in self._segments:
            postings, earlier = segment.postings[query.method], segment.alive & (segment.numbers < number)
            if not earlier.any():
                continue
            end_row = -1 if earlier[-1] else int(postings.reference_starts[np.flatnonzero(earlier)[-1] + 1])
            references = postings.codes, postings.reference_starts, segment.numbers, earlier
            for step in self._steps(query):
                self._votes.cast(postings, step, _POSTINGS_A_STEP, _VOTE_FLOOR, end_row=end_row)
                leaders, first = self._votes.leaders(_LEADERS), step.first_frame
                yield first, score_leaders(leaders, step.packed, first, 1, *references, _LEAST_SCORE)

    def _in_sparse_index(self, number: int, query: OverlapQuery) -> Iterator[tuple[int, list[Scored]]]:
        if self._sparse_segments:
            search = SparseSearch(self._sparse_segments, lambda other: self._index.codes(other)[query.method], 1)
            for step in self._steps(query):
                yield step.first_frame, search.search(step, _LEAST_SCORE, below=number)

    def _steps(self, query: OverlapQuery) -> Iterator[Lookup]:
        step = _STEP_S * RATE_HZ // query.frame_samples
        for first in range(0, len(query.packed), step):
            self._tick += 64  # The votes of the last step have faded away by then.
            yield Lookup(query.packed[first : first + step], query.probes[first : first + step], first, self._tick)

    def notes(self, number: int, query: OverlapQuery, found: Resemblances, copies: Collection[int]) -> list[str]:
        """What to tell the user of a reference's overlaps. Those with `copies` would only repeat others."""
        frame_s = query.frame_samples / RATE_HZ
        matched = Counter(
            {
                other: sum(each.end - each.first for each in matches)
                for other, matches in found.matches.items()
                if other not in copies
            }
        )
        notes = (
            self._compare(number, other, found.matches[other], query)
            for other, frames in matched.most_common(_MOST_COMPARED)
            if frames >= _LEAST_MATCHED * min(len(query.packed), self._reference(other).duration_s / frame_s)
        )
        return list(islice(filter(None, notes), _MOST_NOTES))

    def _reference(self, number: int) -> Reference:
        return self._index.entry(number).reference

    def _compare(self, number: int, other: int, matches: Collection[_Match], query: OverlapQuery) -> str | None:
        new, old = (Waveform.from_bytes(self._index.waveform(each)) for each in (number, other))
        hops = query.frame_samples / waveform.HOP_SAMPLES
        best, best_offset = SharedSound(0, 0), 0
        for offset, _ in Counter(match.offset for match in matches).most_common(_OFFSETS_TRIED):
            match = max((match for match in matches if match.offset == offset), key=lambda each: each.end - each.first)
            shared = shared_sound(new, old, int(match.first * hops), int(match.end * hops), offset * hops)
            if shared and shared.share > best.share:
                best, best_offset = shared, offset
            if is_all(max(best.share, best.other_share), "spot"):
                break
        references = self._reference(number), self._reference(other)
        return _note(*references, best, abs(best_offset) * query.frame_samples / RATE_HZ)


def _note(new: Reference, old: Reference, shared: SharedSound, offset_s: float) -> str | None:
    all_new, all_old = is_all(shared.share, new.kind), is_all(shared.other_share, old.kind)
    place = "{}:{:02}".format(*divmod(round(offset_s), 60))
    if all_new:
        return f"duplicates {old.id}" if all_old else f"is part of {old.id}, at {place}"
    if all_old:
        return f"contains {old.id}, at {place}"
    if max(shared.share, shared.other_share) >= _MOSTLY_SHARED:
        return f"shares {shared.share * new.duration_s:.0f} s with {old.id}"
    return None
