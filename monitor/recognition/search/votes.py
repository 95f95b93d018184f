"""Looking keys up in the inverted index, and rolling votes on the offsets that their postings imply."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import kernel, lean_kernel, prefetch, signed
from monitor.kernels.lanes import (
    LANES,
    as_bits,
    as_floats,
    evens,
    filled,
    first_bit,
    highest,
    load,
    load_first,
    odds,
    store,
    where,
)
from monitor.recognition.search.scoring import PackedWeights, lost
from store.index.records import Postings

_SLOT = np.dtype([("offset", np.int64), ("votes", np.float32), ("tick", np.int32), ("row", np.uint32)])
"""A new offset takes a slot over once the old one's votes have faded below its own.

`row` is the frame of the last posting that voted for it, which says whose offset it is.
"""
_PLACE_BITS = 14
_SALT_BITS, _SEGMENT_BIT = 10, 40  # A slot's offset has the salt below it, and its segment's place far above it.

_KEPT_A_TICK = 0.88  # Votes fade by half in two seconds.
_FADING = (_KEPT_A_TICK ** np.arange(64)).astype(np.float32)
_SECOND_VOTE = 1.25  # One vote, and another that has not faded away.
_CROWDED = 12  # A bucket with this many times its share would cost much, so only a sample of it votes.
_NEVER_CROWDED = 64
_SAMPLED = 8  # Neighbours in a bucket, so that the buckets of a sound with many versions vote for the same few.
_TICKS_A_SAMPLE = 8  # Then the sample moves on, since it may hold only removed references, or those of another sound.
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples spread most evenly between 0 and 1.
# Where the budget is short, a bucket's price is its size, times its probe's rank. A frame between two others has much
# the same keys as they, so it pays more. On faint training plays, that finds as much with half the postings.
_VISIT_POSTINGS = 16  # Going to a bucket costs as much as reading so many.
_PROBES_A_RANK = 4
_BETWEEN = 4
_WEIGHED = 6  # Buckets of this many times the budget are compared.
_PRICE_SHIFT = 20  # The high bits of a float are nearly its logarithm. This leaves eight steps an octave.
_AHEAD = 6
_CODES = LANES // 2
_NO_LEADERS = np.empty((0, 3), np.int64)


class Lookup(NamedTuple):
    """Some recent frames of a stream. The last of them are looked up, and the leaders are scored along all."""

    packed: PackedWeights
    probes: NDArray[np.int32]
    first_frame: int
    tick: int
    effort: float = 1.0
    """The share of the probes that may be tried."""
    salt: int = 0
    """Under 1,024. It keeps the votes of different searches apart."""

    @property
    def probed(self) -> PackedWeights:
        return self.packed[len(self.packed) - len(self.probes) :]

    def last(self, frames: int) -> "Lookup":
        """The same of only so many frames."""
        first_frame = self.first_frame + len(self.packed) - frames
        return Lookup(self.packed[-frames:], self.probes[-frames:], first_frame, self.tick, self.effort, self.salt)


class Votes:
    """The recent votes of one stream under one method.

    `slots` is a power of two, at most 16,384.
    """

    def __init__(self, slots: int, stride: int) -> None:
        self._table = np.zeros(slots, _SLOT)
        self._stride = stride
        self._voted: list[NDArray[np.int32]] = []

    def cast(
        self, postings: Postings, lookup: Lookup, budget: int, floor: float, segment: int = 0, end_row: int = -1
    ) -> None:
        """Look the probes up in one deep segment, and vote for `posting's frame * stride - stream's frame`.

        It reads the buckets that promise most for their size, up to `budget` postings. `segment` is the segment's place
        among those that are searched. If `end_row` is given, only the postings of the frames before it vote.

        A posting that carries its code votes with its score above `floor`. Any other has one vote, and its offset needs
        two to lead.
        """
        probes, starts, effort = lookup.probes, postings.bucket_starts, lookup.effort
        buckets = np.empty((probes.size, 4), np.int64)
        place = (0.5 + lookup.tick // _TICKS_A_SAMPLE * _GOLDEN_RATIO) % 1
        count, size = _buckets(probes, starts, postings.frames, end_row, budget, effort, place, buckets)
        hits, votes = np.empty(size + _CODES, np.int64), np.empty(size + _CODES)
        count = _hits(buckets[:count], postings.carried, lookup.probed, floor, hits, votes)
        least = 0.0 if len(postings.carried) else _SECOND_VOTE
        self.enter(lookup, hits[:count], votes, postings.frames, segment, least)

    def enter(
        self,
        lookup: Lookup,
        hits: NDArray[np.int64],
        votes: NDArray[np.float64],
        rows: NDArray[np.uint32],
        segment: int,
        least: float,
    ) -> None:
        """Count the votes of some postings, each with its probed frame in the high half. `rows` has their frames.

        An offset can lead once it has more than the `least` votes.
        """
        if len(hits):
            origin = lookup.first_frame + len(lookup.packed) - len(lookup.probes) - (segment << _SEGMENT_BIT)
            vote = origin, self._stride, lookup.salt, lookup.tick, least
            self._voted.append(_enter(hits, votes, rows, *vote, self._table))

    def leaders(self, most: int) -> NDArray[np.int64]:
        """Of the offsets that got a vote since the last call, those with the most: rows of (offset, row, segment)."""
        voted, self._voted = self._voted, []
        if not voted:
            return _NO_LEADERS
        return _leaders(voted[0] if len(voted) == 1 else np.concatenate(voted), self._table, most)


@kernel
def _buckets(
    probes: NDArray[np.int32],
    starts: NDArray[np.uint32],
    rows: NDArray[np.uint32],
    end_row: int,
    budget: int,
    effort: float,
    place: float,
    buckets: NDArray[np.int64],
) -> tuple[int, int]:
    """Fill in rows of (frame, first posting, end, price). Returns their number, and that of their postings.

    `place`, from 0 to 1, says where in a crowded bucket the sample lies.
    """
    count = size = 0
    cap = _NEVER_CROWDED + _CROWDED * signed(starts[-1]) // len(starts)
    for probe in range(signed(np.ceil(probes.shape[1] * effort))):
        for frame in range(len(probes)):
            if probe + 4 < probes.shape[1]:
                prefetch(starts, signed(probes[frame, probe + 4]))
            key = probes[frame, probe]
            if key >= 0:
                first, end = signed(starts[key]), signed(starts[key + 1])
                if end_row >= 0:
                    end = first_from(rows, first, end, end_row)
                if end - first > cap:
                    first += signed(place * (end - first - _SAMPLED))
                    end = first + _SAMPLED
                buckets[count, 0], buckets[count, 1], buckets[count, 2] = frame, first, end
                price = (end - first + _VISIT_POSTINGS) * (probe // _PROBES_A_RANK + 1) * (_BETWEEN if frame & 1 else 1)
                buckets[count, 3] = np.float32(price).view(np.int32) - np.float32(1).view(np.int32) >> _PRICE_SHIFT
                count += end > first
                size += end - first
        if size >= _WEIGHED * budget:
            break
    return (count, size) if size <= budget else _cheapest(buckets[:count], budget)


@kernel
def _cheapest(buckets: NDArray[np.int64], budget: int) -> tuple[int, int]:
    """Move the cheapest buckets that fill the budget to the front. Returns their number, and that of their postings."""
    sizes = np.zeros(buckets[:, 3].max() + 1, np.int64)
    for index in range(len(buckets)):
        sizes[buckets[index, 3]] += buckets[index, 2] - buckets[index, 1]
    limit, left = 0, budget
    while sizes[limit] < left:
        limit, left = limit + 1, left - sizes[limit]
    count = size = 0
    for index in range(len(buckets)):
        frame, first, end, price = buckets[index, 0], buckets[index, 1], buckets[index, 2], buckets[index, 3]
        taken = (price < limit) | ((price == limit) & (left > 0))
        buckets[count, 0], buckets[count, 1], buckets[count, 2] = frame, first, end
        count, size, left = count + taken, size + taken * (end - first), left - (price == limit) * (end - first)
    return count, size


@lean_kernel
def first_from(rows: NDArray[Any], first: int, end: int, row: Any) -> int:
    """The first place in a sorted stretch of an array whose value is `row` or more, or else the stretch's end."""
    while first < end:
        middle = (first + end) // 2
        first, end = (middle + 1, end) if rows[middle] < row else (first, middle)
    return first


@lean_kernel
def _hits(
    buckets: NDArray[np.int64],
    carried: NDArray[np.uint64],
    packed: PackedWeights,
    floor: float,
    hits: NDArray[np.int64],
    votes: NDArray[np.float64],
) -> int:
    """Fill in the postings that vote, each with its stream's frame in the high half, and their votes."""
    count = 0
    for index in range(len(buckets)):
        if index + _AHEAD < len(buckets) and len(carried):
            for posting in range(buckets[index + _AHEAD, 1], buckets[index + _AHEAD, 2] + 3, 4):
                prefetch(carried, posting)
        frame, end = buckets[index, 0], buckets[index, 2]
        packed_frame = packed[frame]
        planes = packed_frame["planes"]
        for first in range(buckets[index, 1], end, _CODES):
            above = filled(1.0)
            if len(carried):
                a = load_first(carried, (first, 0), 2 * (end - first))
                b = load_first(carried, (first + _CODES // 2, 0), 2 * (end - first) - _CODES)
                steps = lost(evens(a, b) ^ planes[0, 0], planes[1, 0], planes[2, 0], planes[3, 0])
                steps += lost(odds(a, b) ^ planes[0, 1], planes[1, 1], planes[2, 1], planes[3, 1])
                above = filled(packed_frame["best"] - floor) - as_floats(steps) * packed_frame["step"]
            voting, held = as_bits(above > 0) & (1 << min(end - first, _CODES)) - 1, count
            store(votes, held, above)
            while voting:
                lane = first_bit(voting)
                hits[count], votes[count] = first + lane | frame << 32, votes[held + lane]
                count, voting = count + 1, voting & voting - 1
    return count


@kernel
def _enter(
    hits: NDArray[np.int64],
    votes: NDArray[np.float64],
    posting_frames: NDArray[np.uint32],
    first_frame: int,
    stride: int,
    salt: int,
    tick: int,
    least: float,
    table: NDArray[np.void],
) -> NDArray[np.int32]:
    """Returns the slots that got a vote and can lead."""
    rows = np.empty(len(hits), np.uint32)
    for hit in range(len(hits)):  # In a loop of their own, these reads wait for memory together.
        rows[hit] = posting_frames[hits[hit] & 0xFFFFFFFF]
    voted, count = np.empty(len(hits), np.int32), 0
    for hit in range(len(hits)):
        offset = (signed(rows[hit]) * stride - first_frame - (hits[hit] >> 32)) * (1 << _SALT_BITS) + salt
        place = signed(np.uint64(offset) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) & (len(table) - 1)
        slot = table[place]
        held = slot["votes"] * _FADING[min(tick - slot["tick"], len(_FADING) - 1)]
        total = np.float32(votes[hit]) + held * (slot["offset"] == offset)
        if total >= held:
            slot["offset"], slot["votes"], slot["tick"], slot["row"] = offset, total, tick, rows[hit]
            voted[count] = place
            count += total > least
    return voted[:count]


@kernel
def _leaders(voted: NDArray[np.int32], table: NDArray[np.void], most: int) -> NDArray[np.int64]:
    count, last = len(voted), 0x7FFFFFFF
    ranks, leaders = np.zeros(count + LANES, np.int32), np.empty((most, 3), np.int64)
    for each in range(count):  # The bits of a positive float sort as it does.
        ranks[each] = voted[each] | np.float32(table[voted[each]]["votes"]).view(np.int32) >> _PLACE_BITS << _PLACE_BITS
    for leader in range(most):
        best = filled(np.int32(0))
        for first in range(0, count, LANES):
            best = max(best, where(load(ranks, first) < last, load(ranks, first), 0))
        last = highest(best)
        if not last:
            return leaders[:leader]
        slot = table[last & (1 << _PLACE_BITS) - 1]
        offset = slot["offset"] >> _SALT_BITS
        segment = offset + (1 << _SEGMENT_BIT - 1) >> _SEGMENT_BIT
        leaders[leader, 0], leaders[leader, 1], leaders[leader, 2] = (
            offset - (segment << _SEGMENT_BIT),
            slot["row"],
            segment,
        )
    return leaders
