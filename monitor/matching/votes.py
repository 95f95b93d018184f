"""Looking keys up in the inverted index, and rolling votes on the offsets that their postings imply."""

import numpy as np
from numpy.typing import NDArray

from monitor.jit import kernel, lean_kernel, prefetch, signed
from monitor.matching.scoring import Rulers, frame_score

VOTE = np.dtype([("offset", np.int64), ("votes", np.float32), ("tick", np.int32)])
"""A slot of the table of votes. A new offset takes a slot over once the old one's votes have faded below its own."""

_KEPT_A_TICK = 0.88  # Votes fade by half in two seconds.
_FADING = (_KEPT_A_TICK ** np.arange(64)).astype(np.float32)
_SECOND_VOTE = 1.25  # One vote, and another that has not faded away.
_CROWDED = 12  # A bucket with this many times its share says little, and costs much.
_NEVER_CROWDED = 64
_AHEAD = 6
_MOST_VOTED = 4096


@kernel
def buckets_to_read(
    probes: NDArray[np.int32], bucket_starts: NDArray[np.uint32], budget: int, effort: float
) -> NDArray[np.int64]:
    """Rows of (frame, first posting, end), the likeliest probes of all frames first, up to `budget` postings.

    `effort` is the share of each frame's probes to use.
    """
    buckets, count = np.empty((probes.size, 3), np.int64), 0
    cap = _NEVER_CROWDED + _CROWDED * signed(bucket_starts[-1]) // len(bucket_starts)
    for probe in range(signed(np.ceil(probes.shape[1] * effort))):
        for frame in range(len(probes)):
            if probe + 4 < probes.shape[1]:
                prefetch(bucket_starts, signed(probes[frame, probe + 4]))
            key = probes[frame, probe]
            if key >= 0:
                first, end = signed(bucket_starts[key]), signed(bucket_starts[key + 1])
                buckets[count, 0], buckets[count, 1], buckets[count, 2] = frame, first, end
                wanted = 0 < end - first <= cap
                count += wanted
                budget -= (end - first) * wanted
        if budget <= 0:
            break
    return buckets[:count]


@kernel
def cast_votes(
    buckets: NDArray[np.int64],
    posting_frames: NDArray[np.uint32],
    carried: NDArray[np.uint64],
    rulers: Rulers,
    floor: float,
    first_frame: int,
    stride: int,
    table: NDArray[np.void],
    salt: int,
    tick: int,
    leaders: NDArray[np.int64],
) -> int:
    """Vote for `posting's frame * stride - stream's frame`, and fill `leaders` with the offsets that lead after it.

    A posting that carries its code votes with its score above `floor`. Any other has one vote, and its offset needs
    two to lead. `salt` keeps the votes of different searches apart in one table. Returns the number of leaders.
    """
    voted = np.empty(_MOST_VOTED, np.int64)
    count = _vote(buckets, posting_frames, carried, rulers, floor, first_frame, stride, table, salt, tick, voted)
    return _leaders(table, voted[:count], salt, np.empty(len(leaders), np.float32), leaders)


@lean_kernel
def _vote(
    buckets: NDArray[np.int64],
    posting_frames: NDArray[np.uint32],
    carried: NDArray[np.uint64],
    rulers: Rulers,
    floor: float,
    first_frame: int,
    stride: int,
    table: NDArray[np.void],
    salt: int,
    tick: int,
    voted: NDArray[np.int64],
) -> int:
    count = 0
    for index in range(len(buckets)):
        if index + _AHEAD < len(buckets):
            ahead, ahead_end = buckets[index + _AHEAD, 1], buckets[index + _AHEAD, 2]
            prefetch(posting_frames, ahead)
            prefetch(carried, ahead)
            for posting in range(ahead + 4, min(ahead_end, ahead + 64) if len(carried) else 0, 4):
                prefetch(carried, posting)
        frame = buckets[index, 0]
        for posting in range(np.uint64(buckets[index, 1]), np.uint64(buckets[index, 2])):
            votes = frame_score(rulers, frame, carried, posting) - floor if len(carried) else 1.0
            if votes <= 0:
                continue
            offset = (signed(posting_frames[posting]) * stride - first_frame - frame) * 1024 + salt
            place = signed(np.uint64(offset) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) & (len(table) - 1)
            slot = table[place]
            held = slot["votes"] * _FADING[min(tick - slot["tick"], len(_FADING) - 1)]
            if slot["offset"] == offset:
                votes += held
            elif votes < held:
                continue
            slot["offset"], slot["votes"], slot["tick"] = offset, votes, tick
            if (len(carried) or votes > _SECOND_VOTE) and count < len(voted):
                voted[count] = place
                count += 1
    return count


@lean_kernel
def _leaders(
    table: NDArray[np.void], voted: NDArray[np.int64], salt: int, votes: NDArray[np.float32], leaders: NDArray[np.int64]
) -> int:
    count = 0
    for place in voted:
        slot = table[place]
        offset, rank = slot["offset"] >> 10, count
        while rank and votes[rank - 1] < slot["votes"]:
            rank -= 1
        if rank == len(leaders) or slot["offset"] & 1023 != salt or (rank and leaders[rank - 1] == offset):
            continue
        count = min(count + 1, len(leaders))
        for later in range(count - 1, rank, -1):
            votes[later], leaders[later] = votes[later - 1], leaders[later - 1]
        votes[rank], leaders[rank] = slot["votes"], offset
    return count
