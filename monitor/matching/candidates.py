"""From the offsets that lead the vote to the few references that are worth a closer look."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.jit import kernel, prefetch
from monitor.matching.scoring import Rulers, frame_score

_TRIES_A_REFERENCE = 6  # Music that repeats leads the vote at many offsets.


@dataclass(frozen=True, slots=True)
class Candidate:
    """The stream from `first_sample` to `end_sample` resembles a reference."""

    score: float
    number: int
    offset_samples: int
    """The reference's sample less the stream's."""
    first_sample: int
    end_sample: int
    pitch: float


@kernel
def score_leaders(
    leaders: NDArray[np.int64],
    rulers: Rulers,
    first_frame: int,
    last_frame: int,
    stride: int,
    codes: NDArray[np.uint64],
    reference_starts: NDArray[np.uint32],
    numbers: NDArray[np.uint32],
    alive: NDArray[np.bool_],
    least: float,
) -> list[tuple[float, int, int, int, int]]:
    """Score each offset along the stream's recent past, and keep each reference's best if it reaches `least`.

    Returns (score, number, offset within the reference, first frame, end frame), in the stream's frames.
    """
    for offset in leaders:
        for row in range((first_frame + offset) // stride, (first_frame + len(rulers) + offset) // stride + 4, 4):
            prefetch(codes, row)
    indices, tries, seen = np.empty(len(leaders), np.int64), np.zeros(len(leaders), np.int64), 0
    scores, offsets = np.full(len(leaders), -1.0), np.empty(len(leaders), np.int64)
    for offset in leaders:
        index = _owner(reference_starts, (last_frame + offset) // stride)
        place = 0
        while place < seen and indices[place] != index:
            place += 1
        if not alive[index] or tries[place] == _TRIES_A_REFERENCE:
            continue
        indices[place], seen = index, max(seen, place + 1)
        tries[place] += 1
        within = first_frame + offset - np.int64(reference_starts[index]) * stride
        score = _along(rulers, codes[reference_starts[index] : reference_starts[index + 1]], stride, within)[0]
        if score > scores[place]:
            scores[place], offsets[place] = score, within

    found = []
    for place in range(seen):
        if scores[place] >= least * 0.6:
            index = indices[place]
            own = codes[reference_starts[index] : reference_starts[index + 1]]
            best, best_within = (0.0, 0, 0), 0
            for within in range(offsets[place] - 3, offsets[place] + 4):  # A held note votes beside the true offset.
                span = _along(rulers, own, stride, within)
                if span[0] > best[0]:
                    best, best_within = span, within
            if best[0] >= least:
                offset = best_within - first_frame
                found.append((best[0], np.int64(numbers[index]), offset, first_frame + best[1], first_frame + best[2]))
    return found


@kernel
def _owner(reference_starts: NDArray[np.uint32], row: int) -> int:
    low, high = 0, len(reference_starts) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if reference_starts[middle] <= row else (low, middle)
    return low


@kernel
def _along(rulers: Rulers, codes: NDArray[np.uint64], stride: int, origin: int) -> tuple[float, int, int]:
    """The best stretch of the diagonal on which ruler 0 lies `origin` stream frames into the reference."""
    best, best_first, best_end, run, first = 0.0, 0, 0, 0.0, 0
    for row in range(max(0, -(-origin // stride)), min(len(codes), -(-(origin + len(rulers)) // stride))):
        frame = row * stride - origin
        if run <= 0:
            run, first = 0.0, frame
        run += frame_score(rulers, frame, codes, row)
        if run > best:
            best, best_first, best_end = run, first, frame + 1
    return best, best_first, best_end
