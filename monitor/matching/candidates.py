"""From the offsets that lead the vote to the few references that are worth a closer look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.jit import kernel, lean_kernel, prefetch, signed
from monitor.matching.scoring import Rulers, frame_score

_TRIES_A_REFERENCE = 6  # Music that repeats leads the vote at many offsets,
_NEARLY = 0.8  # and only the waveform can choose among those that score within this share of the best.
_BESIDE_FRAMES = 3  # A held note votes beside the true offset.


class Candidate(NamedTuple):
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
    """Score each offset along the stream's recent past, and keep each reference's best ones if they reach `least`.

    Returns (score, number, offset within the reference, first frame, end frame), in the stream's frames.
    """
    for offset in leaders:
        for row in range((first_frame + offset) // stride, (first_frame + len(rulers) + offset) // stride + 4, 4):
            prefetch(codes, row)
    indices, origins = np.empty(len(leaders), np.int64), np.empty(len(leaders), np.int64)
    scores, count = np.empty(len(leaders)), 0
    for offset in leaders:
        index = _owner(reference_starts, (last_frame + offset) // stride)
        origin, tries, beside = first_frame + offset - signed(reference_starts[index]) * stride, 0, False
        for other in range(count):
            tries += indices[other] == index
            beside |= indices[other] == index and abs(origins[other] - origin) <= _BESIDE_FRAMES
        if beside or tries == _TRIES_A_REFERENCE or not alive[index]:
            continue
        own = codes[reference_starts[index] : reference_starts[index + 1]]
        indices[count] = index
        scores[count], origins[count] = _best_beside(
            rulers, own, stride, origin, _needed(least, len(own) * stride, len(rulers)) / 2
        )
        count += 1

    found = []
    for place in range(count):
        index = indices[place]
        frames = signed(reference_starts[index + 1] - reference_starts[index]) * stride
        wanted = scores[place] >= _needed(least, frames, len(rulers))
        for other in range(count if wanted else 0):
            if indices[other] == index and other != place:
                wanted &= scores[place] >= _NEARLY * scores[other]
                beaten = scores[other] > scores[place] or (scores[other] == scores[place] and other < place)
                wanted &= not (beaten and abs(origins[other] - origins[place]) <= 2 * _BESIDE_FRAMES)
        if wanted:
            own = codes[reference_starts[index] : reference_starts[index + 1]]
            score, first, end = _along(rulers, own, stride, origins[place])
            offset = origins[place] - first_frame
            found.append((score, signed(numbers[index]), offset, first_frame + first, first_frame + end))
    return found


@lean_kernel
def _needed(least: float, reference_frames: int, stream_frames: int) -> float:
    """A reference shorter than the stretch that is scored has less to score with."""
    return least * min(1.0, reference_frames / stream_frames)


@lean_kernel
def _best_beside(
    rulers: Rulers, codes: NDArray[np.uint64], stride: int, origin: int, least: float
) -> tuple[float, int]:
    best, best_origin = _along(rulers, codes, stride, origin)[0], origin
    if best >= least:
        for shifted in range(origin - _BESIDE_FRAMES, origin + _BESIDE_FRAMES + 1):
            score = _along(rulers, codes, stride, shifted)[0]
            if score > best:
                best, best_origin = score, shifted
    return best, best_origin


@lean_kernel
def _owner(reference_starts: NDArray[np.uint32], row: int) -> int:
    low, high = 0, len(reference_starts) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if reference_starts[middle] <= row else (low, middle)
    return low


@lean_kernel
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
