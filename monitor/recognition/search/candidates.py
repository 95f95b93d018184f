"""From the offsets that lead the vote to the few references that are worth a closer look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import kernel, lean_kernel, prefetch, signed
from monitor.kernels.lanes import LANES, as_floats, filled, load, store
from monitor.recognition.search.scoring import PackedWeights, frame_score, lost

_TRIES_A_REFERENCE = 6  # Music that repeats leads the vote at many offsets,
_NEARLY = 0.8  # and only the waveform can choose among those that score within this share of the best.
_BESIDE_FRAMES = 3  # A held note votes beside the true offset.
_SHIFTS = LANES // 2


class Candidate(NamedTuple):
    """The stream from `first_sample` to `end_sample` resembles a reference."""

    score: float
    number: int
    offset_samples: int
    """The reference's sample less the stream's."""
    first_sample: int
    end_sample: int
    pitch: float


Scored = tuple[float, int, int, int, int]
"""A score, a reference's number, the offset within it, and the first and the end frame, in the stream's frames."""


@kernel
def score_leaders(
    leaders: NDArray[np.int64],
    packed: PackedWeights,
    first_frame: int,
    stride: int,
    codes: NDArray[np.uint64],
    reference_starts: NDArray[np.uint32],
    numbers: NDArray[np.uint32],
    alive: NDArray[np.bool_],
    least: float,
) -> list[Scored]:
    """Score each leader along the stream's recent past, and keep each reference's best ones if they reach `least`."""
    for offset in leaders[:, 0]:
        for row in range((first_frame + offset) // stride, (first_frame + len(packed) + offset) // stride + 4, 4):
            prefetch(codes, row)
    indices, origins = np.empty(len(leaders), np.int64), np.empty(len(leaders), np.int64)
    scores, count, shifted = np.empty(len(leaders)), 0, np.empty(_SHIFTS)
    planes, scales = _by_plane(packed)
    for leader in range(len(leaders)):
        offset, index = leaders[leader, 0], _owner(reference_starts, leaders[leader, 1])
        origin, tries, beside = first_frame + offset - signed(reference_starts[index]) * stride, 0, False
        for other in range(count):
            tries += indices[other] == index
            beside |= indices[other] == index and abs(origins[other] - origin) <= _BESIDE_FRAMES
        if beside or tries == _TRIES_A_REFERENCE or not alive[index]:
            continue
        rows = signed(reference_starts[index]), signed(reference_starts[index + 1])
        indices[count] = index
        scores[count], shift = _best_beside(planes, scales, codes, *rows, stride, first_frame + offset, shifted)
        origins[count] = origin + shift
        count += 1

    found = []
    for place in range(count):
        index = indices[place]
        frames = signed(reference_starts[index + 1] - reference_starts[index]) * stride
        wanted = scores[place] >= _needed(least, frames, len(packed))
        for other in range(count if wanted else 0):
            if indices[other] == index and other != place:
                wanted &= scores[place] >= _NEARLY * scores[other]
                beaten = scores[other] > scores[place] or (scores[other] == scores[place] and other < place)
                wanted &= not (beaten and abs(origins[other] - origins[place]) <= 2 * _BESIDE_FRAMES)
        if wanted:
            own = codes[reference_starts[index] : reference_starts[index + 1]]
            score, first, end = _along(packed, own, stride, origins[place])
            offset = origins[place] - first_frame
            found.append((score, signed(numbers[index]), offset, first_frame + first, first_frame + end))
    return found


@lean_kernel
def _needed(least: float, reference_frames: int, stream_frames: int) -> float:
    """A reference shorter than the stretch that is scored has less to score with."""
    return least * min(1.0, reference_frames / stream_frames)


@kernel
def _by_plane(packed: PackedWeights) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    """The packed weights with their frames side by side, between margins of `_SHIFTS` frames that score nothing."""
    planes, scales = np.zeros((4, 2, len(packed) + 2 * _SHIFTS), np.uint64), np.zeros((2, len(packed) + 2 * _SHIFTS))
    for frame in range(len(packed)):
        packed_frame = packed[frame]
        for plane in range(4):
            for column in range(2):
                planes[plane, column, _SHIFTS + frame] = packed_frame["planes"][plane, column]
        scales[0, _SHIFTS + frame], scales[1, _SHIFTS + frame] = packed_frame["best"], packed_frame["step"]
    return planes, scales


@lean_kernel
def _best_beside(
    planes: NDArray[np.uint64],
    scales: NDArray[np.float64],
    codes: NDArray[np.uint64],
    first_row: int,
    end_row: int,
    stride: int,
    origin: int,
    shifted: NDArray[np.float64],
) -> tuple[float, int]:
    """Score neighbouring diagonals as `_along` would, one in each lane. Returns the best, and its origin's shift."""
    best = run = nothing = filled(0.0)
    start = origin + _BESIDE_FRAMES - _SHIFTS
    for row in range(max(first_row, start // stride + 1), end_row):
        frame = row * stride - start
        if frame + _SHIFTS > scales.shape[1]:
            break
        steps = filled(np.uint64(0))
        for column in range(2):
            wrong = load(planes, (0, column, frame)) ^ codes[row, min(column, codes.shape[1] - 1)]
            ones, twos = load(planes, (1, column, frame)), load(planes, (2, column, frame))
            steps += lost(wrong, ones, twos, load(planes, (3, column, frame)))
        run = max(run, nothing) + (load(scales, (0, frame)) - load(scales, (1, frame)) * as_floats(steps))
        best = max(best, run)
    store(shifted, 0, best)
    chosen = _BESIDE_FRAMES
    for lane in range(2 * _BESIDE_FRAMES + 1):
        chosen = lane if shifted[lane] > shifted[chosen] else chosen
    return shifted[chosen], _BESIDE_FRAMES - chosen


@lean_kernel
def _owner(reference_starts: NDArray[np.uint32], row: int) -> int:
    low, high = 0, len(reference_starts) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if reference_starts[middle] <= row else (low, middle)
    return low


@lean_kernel
def _along(packed: PackedWeights, codes: NDArray[np.uint64], stride: int, origin: int) -> tuple[float, int, int]:
    """The best stretch of the diagonal on which packed frame 0 lies `origin` stream frames into the reference."""
    best, best_first, best_end, run, first = 0.0, 0, 0, 0.0, 0
    for row in range(max(0, -(-origin // stride)), min(len(codes), -(-(origin + len(packed)) // stride))):
        frame = row * stride - origin
        if run <= 0:
            run, first = 0.0, frame
        run += frame_score(packed, frame, codes, row)
        if run > best:
            best, best_first, best_end = run, first, frame + 1
    return best, best_first, best_end
