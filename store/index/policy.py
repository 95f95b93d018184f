"""Which segments to merge. Every segment adds to the cost of every lookup, so the policy is eager."""

from collections.abc import Sequence
from dataclasses import dataclass

# Sizes count postings and codes together.
MAX_SIZE = 56_000_000  # Writing a segment of this size takes about 1.3 GB of memory.
MAX_SPARSE_SIZE = 1 << 30  # Three million tracks. Such a segment is written a piece at a time.
_ALWAYS_AFFORDABLE = 2_000_000  # Merged in about a fifth of a second.
_EFFORT = 32  # Merging this many times what was added takes a tenth of the time that decoding it took.
_STEP = 4  # Segments that are left apart differ by this factor, which bounds their number.
_MAX_DEAD_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class Load:
    """The size of a segment's living references, and of its removed ones."""

    living: int
    dead: int = 0


def next_merge(loads: Sequence[Load], added: int = 0, max_size: int = MAX_SIZE) -> list[int]:
    """The positions of the segments to rewrite as one, or none when all is well.

    `added` is the size of what the caller has just added. The more that is, the longer a merge it will not notice.
    """
    affordable = max(_ALWAYS_AFFORDABLE, _EFFORT * added)
    by_size = sorted(range(len(loads)), key=lambda position: loads[position].living)
    for first in range(len(by_size)):
        chosen, total = [by_size[first]], loads[by_size[first]].living
        for position in by_size[first + 1 :]:
            size = loads[position].living
            if total + size > max_size or (total + size > affordable and size > _STEP * total):
                break
            chosen.append(position)
            total += size
        if len(chosen) > 1:
            return sorted(chosen)
    for position, load in enumerate(loads):
        if load.dead > _MAX_DEAD_SHARE * (load.living + load.dead):
            return [position]
    return []
