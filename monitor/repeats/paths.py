"""Following a seed in both directions, to where the air and the query stop being copies of each other."""

import numpy as np
from numpy.typing import NDArray

from monitor.archive.words import Codes
from monitor.kernels.jit import inlined, kernel, lean_kernel
from monitor.kernels.lanes import popcount
from monitor.repeats.seeds import BITS, distance

_GIVE_UP_BITS = 1300.0  # Below the best score so far: two seconds of unrelated sound.
_STEP_FRAMES = 8
_MOST_SHIFT = 3  # Frames by which the offset may change in a step, for a drifting clock or a changed tempo.
_SHIFT_BITS = 12.0
_SAME_OFFSET_FRAMES = 4
_LOST = 1e6
# The contour counts for 80 of a frame's 128 bits, since it alone tells a copy from another voice on the same bed.
_CONTOUR_WEIGHT, _OTHER_WEIGHT = 80 / 16, 48 / 112


@inlined
def _gain(air: Codes, frame: int, codes: Codes, query_frame: int, even_bits: float) -> float:
    if not (0 <= frame < len(air) and 0 <= query_frame < len(codes)):
        return -_LOST
    if not (air[frame, 0] | air[frame, 1]) or not (codes[query_frame, 0] | codes[query_frame, 1]):
        return -12.0  # There are no words, as in an outage. A path crosses five seconds of that.
    if not air[frame, 0] or not codes[query_frame, 0]:
        return -2.0  # One is silent. The other may have only noise there.
    contour = popcount((air[frame, 1] ^ codes[query_frame, 1]) & np.uint64(0xFFFF))
    others = distance(air, frame, codes, query_frame) - contour
    return even_bits - _CONTOUR_WEIGHT * float(contour) - _OTHER_WEIGHT * float(others)


@lean_kernel
def _follow(
    air: Codes, codes: Codes, frame: int, offset: int, direction: int, even_bits: float
) -> tuple[int, int, float, float]:
    """The best place to stop: the count of frames up to it, the offset there, their score and the sum of offsets."""
    score = offsets = 0.0
    count, best = 0, (0, offset, 0.0, 0.0)
    while score > best[2] - _GIVE_UP_BITS:
        chosen, most = 0, 0.0
        for shift in range(-_MOST_SHIFT, _MOST_SHIFT + 1):
            gains = -_SHIFT_BITS * abs(shift)
            for step in range(_STEP_FRAMES):
                at = frame + direction * (count + step)
                gains += _gain(air, at, codes, at + offset + shift, even_bits)
            if gains > most:
                chosen, most = shift, gains
        offset += chosen
        for _ in range(_STEP_FRAMES):
            at = frame + direction * count
            score, offsets, count = score + _gain(air, at, codes, at + offset, even_bits), offsets + offset, count + 1
            if score > best[2]:
                best = count, offset, score, offsets
    return best


@kernel
def paths(air: Codes, codes: Codes, seeds: NDArray[np.int64], even_bits: float) -> NDArray[np.float64]:
    """Rows of the air's first frame and end, the query's, the mean offset and the share of differing bits.

    The offset is the air's frame less the query's. Seeds that lie on one path give one row.
    """
    found, count = np.empty((len(seeds), 6)), 0
    for frame, query_frame in seeds:
        known = False
        for row in range(count):
            first, end, query_first, query_end = found[row, 0], found[row, 1], found[row, 2], found[row, 3]
            if first <= frame < end:
                expected = query_first + (frame - first) * (query_end - query_first) / (end - first)
                known |= abs(expected - query_frame) <= _SAME_OFFSET_FRAMES
        if known:
            continue
        back, first_offset, back_score, back_offsets = _follow(
            air, codes, frame - 1, query_frame - frame, -1, even_bits
        )
        on, last_offset, score, offsets = _follow(air, codes, frame, query_frame - frame, 1, even_bits)
        if back + on:
            found[count, 0], found[count, 1] = frame - back, frame + on
            found[count, 2], found[count, 3] = frame - back + first_offset, frame + on + last_offset
            found[count, 4] = -(back_offsets + offsets) / (back + on)
            found[count, 5] = (even_bits - (back_score + score) / (back + on)) / BITS
            count += 1
    return found[:count]
