"""Searching the sparse index, which finds a reference once it is heard clearly for some seconds.

A posting is judged by the bits that it carries. Only the few references that lead the vote have their codes read.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel, prefetch, signed
from monitor.kernels.lanes import popcount
from monitor.recognition.fingerprint.learned import REGIONS
from monitor.recognition.fingerprint.sparse_words import HIGH_REGION, LOW_REGION, STEP_FRAMES, carried_of, key_of
from monitor.recognition.search.candidates import Scored, score_leaders
from monitor.recognition.search.scoring import PackedWeights
from monitor.recognition.search.votes import Lookup, Votes, first_from
from store.index.records import CARRIED_BITS, TAG_BITS, SparseSegment

# Pairs of the ranks of the two words' probes, the likeliest first.
_RANKS: NDArray[np.int64] = np.array(sorted(np.ndindex(8, 8), key=lambda pair: (pair[0] + 1) * (pair[1] + 1))[:12])
_LEAST_PROBES = 3
_MOST_LOST = 0.2  # Of the weight of the carried bits. A copy loses about 0.04, and unrelated music about 0.45.
_LEAST_VOTES = 0.6  # One posting that fits well has so many. A perfect one has 1.
_CROWDED = 512  # A key with more postings than this says too little to be worth reading.
_SCANNED = 32  # A longer bucket is searched by bisection.
_MOST_HITS = 1024
_SLOTS = 1024
_LEADERS, _MOST_READ = 8, 2
_REMEMBERED, _REMEMBERED_TICKS = 4, 26
_DRIFTS = -7, 7  # In frames. A changed speed moves the offset between two searches at one pitch.

_ALIVE = np.ones(1, np.bool_)
_ALIVE.flags.writeable = False


class _Lead(NamedTuple):
    """A reference that has scored well. Its next posting may be long in coming, so it is scored again without one."""

    tick: int
    offset: int
    codes: NDArray[np.uint64]


class SparseSearch:
    """One stream's votes in the sparse index. A reference keeps one frame in `stride` of the stream's.

    `codes_of` reads a reference's codes, by its number.
    """

    def __init__(
        self, segments: Sequence[SparseSegment], codes_of: Callable[[int], NDArray[np.uint64]], stride: int
    ) -> None:
        self._segments, self._codes_of, self._stride = segments, codes_of, stride
        self._votes = Votes(_SLOTS, stride * STEP_FRAMES)
        self._leads: dict[tuple[int, int], _Lead] = {}
        """By the search's salt and the reference's number, the latest last."""

    def search(self, lookup: Lookup, least: float, below: int = 1 << 32) -> list[Scored]:
        """The references with a number `below` this that score the `least` or more."""
        keys = _keys(lookup.probes, _RANKS[: max(_LEAST_PROBES, round(lookup.effort * len(_RANKS)))])
        for place, segment in enumerate(self._segments):
            hits, votes = _hits(keys, lookup.probed, segment.bucket_starts, segment.bucket_bits, segment.carried)
            self._votes.enter(lookup, hits, votes, segment.rows, place, _LEAST_VOTES)
        offsets = self._leading_offsets(below)
        codes = {}
        for (salt, number), lead in self._leads.items():
            if salt == lookup.salt and lookup.tick - lead.tick <= _REMEMBERED_TICKS:
                offsets[number] = [lead.offset, *offsets.get(number, ()), *(lead.offset + by for by in _DRIFTS)]
                codes[number] = lead.codes
        found = []
        for number, own_offsets in offsets.items():
            own = codes[number] if number in codes else self._codes_of(number)
            if scored := self._score(lookup, number, own, own_offsets, least):
                self._leads.pop((lookup.salt, number), None)
                self._leads[lookup.salt, number] = _Lead(lookup.tick, max(scored)[2], own)
                found += scored
        while len(self._leads) > _REMEMBERED:
            del self._leads[next(iter(self._leads))]
        return found

    def _leading_offsets(self, below: int) -> dict[int, list[int]]:
        """The few references that lead the vote, by number, each with its offsets."""
        offsets: dict[int, list[int]] = {}
        for offset, row, place in self._votes.leaders(_LEADERS).tolist():
            segment = self._segments[place]
            position = segment.reference_starts.searchsorted(np.uint32(row), "right") - 1
            number = int(segment.numbers[position])
            if segment.alive[position] and number < below and (number in offsets or len(offsets) < _MOST_READ):
                start = int(segment.reference_starts[position]) * STEP_FRAMES * self._stride
                offsets.setdefault(number, []).append(offset - start)
        return offsets

    def _score(
        self, lookup: Lookup, number: int, codes: NDArray[np.uint64], offsets: list[int], least: float
    ) -> list[Scored]:
        """It is scored as the only reference of a segment would be."""
        leaders, table = np.array([(offset, 0, 0) for offset in offsets]), np.array([0, len(codes), number], np.uint32)
        table.flags.writeable = False  # As a segment's arrays are, so that the kernel is not compiled again.
        reference = codes, table[:2], table[2:], _ALIVE
        return score_leaders(leaders, lookup.packed, lookup.first_frame, self._stride, *reference, least)


@kernel
def _keys(probes: NDArray[np.int32], ranks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Rows of a frame and a key to look up for it. A region that is silent has the word 0, as it has in the index."""
    keys, count = np.empty((len(probes) * len(ranks), 2), np.int64), 0
    for frame in range(len(probes)):
        for pair in range(len(ranks)):
            if REGIONS * max(ranks[pair, 0], ranks[pair, 1]) < probes.shape[1]:
                low = signed(probes[frame, REGIONS * ranks[pair, 0] + LOW_REGION])
                high = signed(probes[frame, REGIONS * ranks[pair, 1] + HIGH_REGION])
                keys[count, 0], keys[count, 1] = frame, key_of(max(low, 0), max(high, 0))
                count += (low >= 0 or not ranks[pair, 0]) and (high >= 0 or not ranks[pair, 1]) and max(low, high) >= 0
    return keys[:count]


@kernel
def _hits(
    keys: NDArray[np.int64],
    packed: PackedWeights,
    bucket_starts: NDArray[np.uint32],
    bucket_bits: int,
    carried: NDArray[np.uint64],
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The postings that vote, each with its stream's frame in the high half, and their votes."""
    spans = np.empty((len(keys), 2), np.int64)
    for probe in range(len(keys)):  # In loops of their own, these reads wait for memory together.
        bucket = keys[probe, 1] >> 32 - bucket_bits
        spans[probe, 0], spans[probe, 1] = bucket_starts[bucket], bucket_starts[bucket + 1]
    for probe in range(len(keys)):
        for posting in range(spans[probe, 0], min(spans[probe, 1], spans[probe, 0] + _SCANNED) + 7, 8):
            prefetch(carried, posting)
    hits, votes, count = np.empty(_MOST_HITS, np.int64), np.empty(_MOST_HITS), 0
    for probe in range(len(keys)):
        frame, tag = keys[probe, 0], np.uint64(keys[probe, 1] & (1 << TAG_BITS) - 1)
        first, end = spans[probe, 0], spans[probe, 1]
        if end - first > _SCANNED:
            first = first_from(carried, first, end, tag << np.uint64(CARRIED_BITS))
            if first + _CROWDED < end and carried[first + _CROWDED] >> np.uint64(CARRIED_BITS) == tag:
                continue
        while first < end and carried[first] >> np.uint64(CARRIED_BITS) < tag:
            first += 1
        while first < end and carried[first] >> np.uint64(CARRIED_BITS) == tag and count < _MOST_HITS:
            hits[count], votes[count] = first | frame << 32, _vote(packed, frame, signed(carried[first]))
            count += votes[count] > 0
            first += 1
    return hits[:count], votes[:count]


@inlined
def _vote(packed: PackedWeights, frame: int, carried: int) -> float:
    planes = packed[frame]["planes"]
    wrong, lost, weight = carried ^ carried_of(signed(planes[0, 0]), signed(planes[0, 1])), 0, 0
    for plane in range(1, 4):
        sizes = carried_of(signed(planes[plane, 0]), signed(planes[plane, 1]))
        lost += popcount(wrong & sizes) << plane - 1
        weight += popcount(sizes) << plane - 1
    return 1 - lost / (_MOST_LOST * weight) if weight else 0.0
