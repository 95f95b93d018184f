"""Scoring a stream's frames against a reference's codes, for any method, by counting bits.

A frame's weights are packed: rounded to a sign and three bits of size, and laid out as bit planes. Its score
against a code is the best possible score, less the sizes of the bits on which the code disagrees.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel, lean_kernel
from monitor.kernels.lanes import LANES, Lanes, as_bits, as_integers, filled, load, magnitudes, popcount, total, where
from monitor.recognition.fingerprint.method import Frames

PACKED_WEIGHTS = np.dtype([("planes", np.uint64, (4, 2)), ("best", np.float32), ("step", np.float32)])

PackedWeights = NDArray[np.void]


def pack_weights(frames: Frames, out: PackedWeights | None = None) -> PackedWeights:
    packed = np.empty(len(frames.bias), PACKED_WEIGHTS) if out is None else out
    _round_weights(frames.weights, frames.bias, packed)
    return packed


@lean_kernel
def _round_weights(weights: NDArray[np.float32], bias: NDArray[np.float32], packed: PackedWeights) -> None:
    for frame in range(len(weights)):
        squares, count = filled(np.float32(0)), 0
        for first in range(0, weights.shape[1], LANES):
            weight = load(weights, (frame, first))
            squares += weight * weight
            count += LANES - popcount(as_bits(weight == 0))
        # A step of a third of the typical weight leaves equal weights exact, and clips few others.
        step = np.sqrt(total(squares) / np.float32(max(count, 1))) / np.float32(3)
        steps_a_nat, best_sizes = np.float32(1) / step if count else np.float32(0), filled(np.int32(0))
        packed_frame = packed[frame]
        for column in range(2):
            signs = ones = twos = fours = 0
            for bit in range(0, min(64, weights.shape[1] - 64 * column), LANES):
                weight = load(weights, (frame, 64 * column + bit))
                sizes = as_integers(min(magnitudes(weight) * steps_a_nat + 0.5, 7))
                signs, ones = signs | as_bits(weight > 0) << bit, ones | as_bits(sizes & 1 > 0) << bit
                twos, fours = twos | as_bits(sizes & 2 > 0) << bit, fours | as_bits(sizes & 4 > 0) << bit
                best_sizes += where(weight > 0, sizes, 0)
            planes = packed_frame["planes"]
            planes[0, column], planes[1, column], planes[2, column], planes[3, column] = signs, ones, twos, fours
        packed_frame["best"], packed_frame["step"] = bias[frame] + step * total(best_sizes), step


@inlined
def lost(wrong: Lanes, ones: Lanes, twos: Lanes, fours: Lanes) -> Lanes:
    """The sizes of the bits on which one column of a code disagrees with a packed frame: one, or one in each lane."""
    return popcount(wrong & ones) + (popcount(wrong & twos) << 1) + (popcount(wrong & fours) << 2)


@lean_kernel
def frame_score(packed: PackedWeights, frame: int, codes: NDArray[np.uint64], row: int) -> float:
    packed_frame = packed[frame]
    planes, steps = packed_frame["planes"], 0
    for column in range(2):
        wrong = codes[row, min(column, codes.shape[1] - 1)] ^ planes[0, column]
        steps += lost(wrong, planes[1, column], planes[2, column], planes[3, column])
    score: float = packed_frame["best"] - packed_frame["step"] * np.float32(steps)
    return score


@lean_kernel
def add_line_scores(
    packed: PackedWeights,
    codes: NDArray[np.uint64],
    stride: int,
    origin: float,
    speed: float,
    scores: NDArray[np.float32],
) -> None:
    """Score the stream along the line on which its frame `i` lies `origin + speed * i` frames into the reference.

    The frames are shared out evenly among `scores`.
    """
    first = max(0, int(np.ceil((origin - 0.5 * speed) / stride)))
    for row in range(first, len(codes)):
        frame = max(0, int((row * stride - origin) / speed + 0.5))
        if frame >= len(packed):
            break
        scores[frame * len(scores) // len(packed)] += frame_score(packed, frame, codes, row)


@lean_kernel
def best_span(gains: NDArray[np.float32]) -> tuple[float, int, int]:
    """The consecutive gains with the greatest sum: that sum, the first and the end."""
    best, best_first, best_end, run, first = 0.0, 0, 0, 0.0, 0
    for index in range(len(gains)):
        if run <= 0:
            run, first = 0.0, index
        run += gains[index]
        if run > best:
            best, best_first, best_end = run, first, index + 1
    return best, best_first, best_end


@lean_kernel
def add_lines_scores(
    packed: PackedWeights,
    codes: NDArray[np.uint64],
    stride: int,
    origins: NDArray[np.float64],
    speeds: NDArray[np.float64],
    scores: NDArray[np.float32],
) -> None:
    for line in range(len(origins)):
        add_line_scores(packed, codes, stride, origins[line], speeds[line], scores[line])


@kernel
def best_spans(gains: NDArray[np.float32]) -> NDArray[np.float64]:
    """The sum of each row's best span."""
    sums = np.empty(len(gains))
    for row in range(len(gains)):
        sums[row] = best_span(gains[row])[0]
    return sums
