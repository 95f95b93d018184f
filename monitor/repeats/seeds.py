"""One pass over the air's words, which finds the moments that resemble a moment of a query.

The query is indexed and the air is not: the air changes all the time, and reading a thousand hours of it takes less
than a second.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.archive.words import Codes
from monitor.kernels.jit import inlined, kernel, signed
from monitor.kernels.lanes import popcount
from monitor.repeats.query import Query

BITS = 128

_KEYS = 4 << 16
_REACH_FRAMES = 24  # On each side of a seed: about a second.
_LEAST_COMPARED = 6
_QUIET_FRAMES = 64  # One offset gives at most one seed in this many frames.
_OFFSETS = 1 << 12


class SeedTable:
    """A query's postings, by key."""

    def __init__(self, query: Query) -> None:
        self.codes, keys, frames = query.arrays()
        self._frames = frames[np.argsort(keys, kind="stable")]
        self._carried = self.codes[self._frames]
        self._starts = np.concatenate(([0], np.cumsum(np.bincount(keys, minlength=_KEYS)))).astype(np.int32)

    def seeds(self, air: Codes, step: int, most_difference: float) -> NDArray[np.int64]:
        """Rows of a frame of the air and one of the query, around which at most this share of the bits differ.

        One frame of the air in `step` is looked up, under each of its four steady words in turn.
        """
        found = _seeds(air, step, most_difference * BITS, self.codes, self._starts, self._frames, self._carried)
        return np.array(found, np.int64).reshape(-1, 2)


@inlined
def distance(one: Codes, frame: int, other: Codes, other_frame: int) -> int:
    bits: int = popcount(one[frame, 0] ^ other[other_frame, 0]) + popcount(one[frame, 1] ^ other[other_frame, 1])
    return bits


@kernel
def _seeds(
    air: Codes,
    step: int,
    most_bits: float,
    codes: Codes,
    starts: NDArray[np.int32],
    frames: NDArray[np.int32],
    carried: Codes,
) -> list[tuple[int, int]]:
    found = []
    latest = np.full((_OFFSETS, 2), -(1 << 40), np.int64)
    for turn in range(len(air) // step):
        frame, region = turn * step, turn & 3
        key = region << 16 | signed(air[frame, 0] >> np.uint64(16 * region)) & 0xFFFF
        for posting in range(starts[key], starts[key + 1]):
            if distance(air, frame, carried, posting) > most_bits:
                continue
            offset = frames[posting] - frame
            slot = offset & _OFFSETS - 1
            if latest[slot, 0] == offset and frame - latest[slot, 1] < _QUIET_FRAMES:
                continue
            bits = compared = 0
            for near in range(frame - _REACH_FRAMES, frame + _REACH_FRAMES + 1, 2):
                if 0 <= near < len(air) and 0 <= near + offset < len(codes) and codes[near + offset, 0]:
                    bits += distance(air, near, codes, near + offset)
                    compared += 1
            if compared >= _LEAST_COMPARED and bits <= most_bits * compared:
                latest[slot, 0], latest[slot, 1] = offset, frame
                found.append((frame, frame + offset))
    return found
