"""Scoring a stream's frames against a reference's codes, for any method, by counting bits.

A frame's weights are rounded to a sign and three bits of size, and laid out as bit planes: a *ruler*. Its score
against a code is the best possible score, less the sizes of the bits on which the code disagrees.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint.method import Frames
from monitor.jit import kernel, lean_kernel, popcount

RULER = np.dtype([("planes", np.uint64, (4, 2)), ("best", np.float32), ("step", np.float32)])

Rulers = NDArray[np.void]


def rulers_of(frames: Frames, out: Rulers | None = None) -> Rulers:
    rulers = np.empty(len(frames.bias), RULER) if out is None else out
    _round_weights(frames.weights, frames.bias, rulers)
    return rulers


@lean_kernel
def _round_weights(weights: NDArray[np.float32], bias: NDArray[np.float32], rulers: Rulers) -> None:
    for frame in range(len(weights)):
        row, ruler = weights[frame], rulers[frame]
        power, count = np.float32(0), 0
        for bit in range(len(row)):
            power += row[bit] * row[bit]
            count += row[bit] != 0
        # A step of a third of the typical weight leaves equal weights exact, and clips few others.
        step = np.float32(np.sqrt(power / max(count, 1)) / 3)
        steps_a_nat, sizes = np.float32(1) / step if count else np.float32(0), 0
        for column in range(2):
            part = row[64 * column : 64 * column + 64]
            signs = ones = twos = fours = np.uint64(0)
            for bit in range(len(part)):
                size = np.uint64(np.int32(min(abs(part[bit]) * steps_a_nat + np.float32(0.5), np.float32(7))))
                signs |= np.uint64(part[bit] > 0) << np.uint64(bit)
                ones |= (size & np.uint64(1)) << np.uint64(bit)
                twos |= (size >> np.uint64(1) & np.uint64(1)) << np.uint64(bit)
                fours |= (size >> np.uint64(2)) << np.uint64(bit)
            planes = ruler["planes"]
            planes[0, column], planes[1, column], planes[2, column], planes[3, column] = signs, ones, twos, fours
            sizes += popcount(ones & signs) + 2 * popcount(twos & signs) + 4 * popcount(fours & signs)
        ruler["best"], ruler["step"] = bias[frame] + step * sizes, step


@lean_kernel
def frame_score(rulers: Rulers, frame: int, codes: NDArray[np.uint64], row: int) -> float:
    ruler = rulers[frame]
    planes, lost = ruler["planes"], 0
    for column in range(2):
        wrong = codes[row, min(column, codes.shape[1] - 1)] ^ planes[0, column]
        lost += popcount(wrong & planes[1, column])
        lost += 2 * popcount(wrong & planes[2, column]) + 4 * popcount(wrong & planes[3, column])
    score: float = ruler["best"] - ruler["step"] * np.float32(lost)
    return score


@lean_kernel
def add_line_scores(
    rulers: Rulers, codes: NDArray[np.uint64], stride: int, origin: float, speed: float, scores: NDArray[np.float32]
) -> None:
    """Score the stream along the line on which ruler `i` lies at `origin + speed * i` stream frames of the reference.

    The rulers are shared out evenly among `scores`.
    """
    first = max(0, int(np.ceil((origin - 0.5 * speed) / stride)))
    for row in range(first, len(codes)):
        frame = max(0, int((row * stride - origin) / speed + 0.5))
        if frame >= len(rulers):
            break
        scores[frame * len(scores) // len(rulers)] += frame_score(rulers, frame, codes, row)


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
    rulers: Rulers,
    codes: NDArray[np.uint64],
    stride: int,
    origins: NDArray[np.float64],
    speeds: NDArray[np.float64],
    scores: NDArray[np.float32],
) -> None:
    for line in range(len(origins)):
        add_line_scores(rulers, codes, stride, origins[line], speeds[line], scores[line])


@kernel
def best_spans(gains: NDArray[np.float32]) -> NDArray[np.float64]:
    """The sum of each row's best span."""
    sums = np.empty(len(gains))
    for row in range(len(gains)):
        sums[row] = best_span(gains[row])[0]
    return sums
