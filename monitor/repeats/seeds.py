"""One pass over the air's words, which finds the moments that resemble a moment of a query.

The query is indexed and the air is not: the air changes all the time, and reading a thousand hours of it takes less
than a second.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.archive.words import CONTOUR_WORD, Codes
from monitor.kernels.jit import inlined, kernel, signed
from monitor.kernels.lanes import LANES, as_bits, first_bit, load, popcount
from monitor.repeats.query import Query

BITS = 128

_KEYS = (CONTOUR_WORD + 1) << 16
_REACH_FRAMES = 24  # On each side of a seed: about a second.
_LEAST_COMPARED = 6
_QUIET_FRAMES = 64  # One offset gives at most one seed in this many frames.
_OFFSETS = 1 << 12
_POSTINGS = LANES // 2  # So many are compared with a frame at once.


class SeedTable:
    """A query's postings by key, which carry the two halves of their frames' codes in two rows."""

    def __init__(self, query: Query) -> None:
        self.codes, keys, frames = query.arrays()
        self._frames = frames[np.argsort(keys, kind="stable")]
        self._carried = np.pad(self.codes[self._frames].T, ((0, 0), (0, _POSTINGS))).copy()
        self._starts = np.concatenate(([0], np.cumsum(np.bincount(keys, minlength=_KEYS)))).astype(np.int32)
        self._words = np.flatnonzero(np.diff(self._starts[:: 1 << 16]))

    def seeds(self, air: Codes, step: int, most_difference: float) -> NDArray[np.int64]:
        """Rows of a frame of the air and one of the query, around which at most this share of the bits differ.

        One frame of the air in `step` is looked up, under each in turn of the words that the query has keys for.
        """
        postings = self._words, self._starts, self._frames, self._carried
        found = _seeds(air, step, int(most_difference * BITS), self.codes, *postings) if len(self._words) else []
        return np.array(found, np.int64).reshape(-1, 2)


@inlined
def distance(one: Codes, frame: int, other: Codes, other_frame: int) -> int:
    bits: int = popcount(one[frame, 0] ^ other[other_frame, 0]) + popcount(one[frame, 1] ^ other[other_frame, 1])
    return bits


@inlined
def _is_alike_around(air: Codes, frame: int, codes: Codes, offset: int, most_bits: int) -> bool:
    bits = compared = 0
    for near in range(frame - _REACH_FRAMES, frame + _REACH_FRAMES + 1, 2):
        if 0 <= near < len(air) and 0 <= near + offset < len(codes) and codes[near + offset, 0]:
            bits += distance(air, near, codes, near + offset)
            compared += 1
    return compared >= _LEAST_COMPARED and bits <= most_bits * compared


@kernel
def _seeds(
    air: Codes,
    step: int,
    most_bits: int,
    codes: Codes,
    words: NDArray[np.int64],
    starts: NDArray[np.int32],
    frames: NDArray[np.int32],
    carried: NDArray[np.uint64],
) -> list[tuple[int, int]]:
    found, turn, air_words = [], 0, air.view(np.uint16)
    latest = np.full((_OFFSETS, 2), -(1 << 40), np.int64)
    for frame in range(0, len(air), step):
        key = words[turn] << 16 | air_words[frame, words[turn]]
        turn = turn + 1 if turn + 1 < len(words) else 0
        first, end = signed(starts[key]), signed(starts[key + 1])
        while first < end:
            steady, moving = load(carried, (0, first)) ^ air[frame, 0], load(carried, (1, first)) ^ air[frame, 1]
            alike = (
                as_bits(popcount(steady) + popcount(moving) < most_bits + 1) & (1 << min(end - first, _POSTINGS)) - 1
            )
            while alike:
                offset, alike = frames[first + first_bit(alike)] - frame, alike & alike - 1
                slot = offset & _OFFSETS - 1
                quiet = latest[slot, 0] == offset and frame - latest[slot, 1] < _QUIET_FRAMES
                if not quiet and _is_alike_around(air, frame, codes, offset, most_bits):
                    latest[slot, 0], latest[slot, 1] = offset, frame
                    found.append((frame, frame + offset))
            first += _POSTINGS
    return found
