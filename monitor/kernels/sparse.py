"""Multiplying frames by a matrix that is mostly zeros.

BLAS would multiply the zeros too, and round a frame differently according to its neighbours in the batch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import lean_kernel
from monitor.kernels.lanes import LANES, filled, load, store


class SparseMatrix:
    """Of shape (inputs, outputs), with a multiple of `LANES` outputs. It is quick if neighbours share their inputs."""

    def __init__(self, matrix: NDArray[np.floating[Any]]) -> None:
        groups = matrix.reshape(len(matrix), -1, LANES).transpose(1, 0, 2)
        used = groups.any(axis=2)
        self._starts = np.concatenate([[0], used.sum(axis=1).cumsum()]).astype(np.uint64)
        self._inputs = np.nonzero(used)[1].astype(np.uint64)
        self._weights = groups[used].astype(np.float32)
        self._outputs = matrix.shape[1]

    def apply(self, frames: NDArray[np.float32]) -> NDArray[np.float32]:
        products = np.empty((len(frames), self._outputs), np.float32)
        _multiply(frames, self._starts, self._inputs, self._weights, products)
        return products


@lean_kernel
def _multiply(
    frames: NDArray[np.float32],
    starts: NDArray[np.uint64],
    inputs: NDArray[np.uint64],
    weights: NDArray[np.float32],
    products: NDArray[np.float32],
) -> None:
    """Six frames at a time keep the processor busy, and their sums still fit the registers of AVX2.

    The last frame stands in for those that are missing.
    """
    last = len(frames) - 1
    for group in range(len(starts) - 1):
        for first in range(0, len(frames), 6):
            a, b, c = first, min(first + 1, last), min(first + 2, last)
            d, e, f = min(first + 3, last), min(first + 4, last), min(first + 5, last)
            sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = filled(np.float32(0))
            for row in range(starts[group], starts[group + 1]):
                weight, k = load(weights, (row, 0)), inputs[row]
                sum_a, sum_b = sum_a + weight * frames[a, k], sum_b + weight * frames[b, k]
                sum_c, sum_d = sum_c + weight * frames[c, k], sum_d + weight * frames[d, k]
                sum_e, sum_f = sum_e + weight * frames[e, k], sum_f + weight * frames[f, k]
            store(products, (a, group * LANES), sum_a)
            store(products, (b, group * LANES), sum_b)
            store(products, (c, group * LANES), sum_c)
            store(products, (d, group * LANES), sum_d)
            store(products, (e, group * LANES), sum_e)
            store(products, (f, group * LANES), sum_f)
