"""Finding the filter and the three thresholds that best tell weighted matching pairs of images from other pairs."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import kernel
from monitor.recognition.fingerprint.boosted import LEVELS
from monitor.training.viola_jones import corner_form, integral_images

# Thresholds are tried a quarter of a standard deviation apart, out to 1.75 on each side of a filter's mean.
_BINS = 16
_BIN_DEVIATIONS = 0.25
_CUTS = np.array([(0, *inner, _BINS) for inner in combinations(range(1, _BINS), LEVELS - 1)])
_BATCH_PAIRS = 1024  # Their integral images stay in the processor's cache while all filters read them.


@dataclass(frozen=True, slots=True)
class Quantiser:
    mask: NDArray[np.float32]
    thresholds: NDArray[np.float32]


class QuantiserSearch:
    """One pass over the pairs makes a joint histogram for each filter. All its quantisers are judged from that."""

    def __init__(
        self,
        masks: NDArray[np.float32],
        originals: NDArray[np.float32],
        copies: NDArray[np.float32],
        matching: NDArray[np.bool_],
    ) -> None:
        self._masks, self._matching = masks, matching
        self._corners, self._factors = corner_form(masks)
        self._batches = [slice(start, start + _BATCH_PAIRS) for start in range(0, len(originals), _BATCH_PAIRS)]
        self._integrals = [(integral_images(originals[b]), integral_images(copies[b])) for b in self._batches]
        pixels, flat = originals.reshape(len(originals), -1), masks.reshape(len(masks), -1)
        deviations = np.sqrt(np.maximum(((flat @ np.cov(pixels.T)) * flat).sum(axis=1), 1e-8))
        self._widths = (deviations * _BIN_DEVIATIONS).astype(np.float32)
        self._lowest = (flat @ pixels.mean(axis=0, dtype=np.float64) - self._widths * _BINS / 2).astype(np.float32)

    def best(self, weights: NDArray[np.float64], costs: NDArray[np.float64], multiply: bool) -> Quantiser:
        """Minimise the sum, or the product, of the weighted cost of the other pairs and that of the matching pairs.

        `costs[option, z, f, g]` is the cost of levels `f` and `g` in a pair that matches (`z` = 1) or does not (0).
        Each quantiser is judged under the option that suits it best.
        """
        histograms = np.zeros((len(self._masks), 2 * _BINS * _BINS))
        for batch, (originals, copies) in zip(self._batches, self._integrals, strict=True):
            filters = self._corners, self._factors, self._lowest, self._widths
            _add_to_histograms(histograms, originals, copies, self._matching[batch], weights[batch], *filters)
        sums = histograms.reshape(-1, 2, _BINS, _BINS).cumsum(axis=2).cumsum(axis=3)
        j, cut = _cheapest(np.pad(sums, [(0, 0), (0, 0), (1, 0), (1, 0)]), _CUTS, costs, multiply)
        return Quantiser(self._masks[j], (self._lowest[j] + self._widths[j] * _CUTS[cut, 1:-1]).astype(np.float32))


@kernel
def _add_to_histograms(
    histograms: NDArray[np.float64],
    originals: NDArray[np.float32],
    copies: NDArray[np.float32],
    matching: NDArray[np.bool_],
    weights: NDArray[np.float64],
    corners: NDArray[np.int64],
    factors: NDArray[np.float32],
    lowest: NDArray[np.float32],
    widths: NDArray[np.float32],
) -> None:
    count = len(weights)
    outputs, cells = np.empty(count, np.float32), np.empty(count, np.uint32)
    for j in range(len(histograms)):
        for pair in range(count):
            cells[pair] = matching[pair]
        for integrals in (originals, copies):
            outputs[:] = -lowest[j] / widths[j]
            for k in range(np.count_nonzero(factors[j])):
                row, factor = integrals[corners[j, k]], factors[j, k] / widths[j]
                for pair in range(count):
                    outputs[pair] += factor * row[pair]
            for pair in range(count):
                cells[pair] = cells[pair] * _BINS + min(max(np.int32(outputs[pair]), 0), _BINS - 1)
        histogram = histograms[j]
        for pair in range(count):
            histogram[cells[pair]] += weights[pair]


@kernel
def _cheapest(
    sums: NDArray[np.float64], cuts: NDArray[np.int64], costs: NDArray[np.float64], multiply: bool
) -> tuple[int, int]:
    least, best = np.inf, (0, 0)
    cells = np.empty((2, LEVELS, LEVELS))
    for j in range(len(sums)):
        for number in range(len(cuts)):
            for z in range(2):
                for f in range(LEVELS):
                    top, bottom = cuts[number, f], cuts[number, f + 1]
                    for g in range(LEVELS):
                        left, right = cuts[number, g], cuts[number, g + 1]
                        upper = sums[j, z, bottom, right] - sums[j, z, bottom, left]
                        cells[z, f, g] = upper - sums[j, z, top, right] + sums[j, z, top, left]
            for option in range(len(costs)):
                of_others = of_matching = 0.0
                for f in range(LEVELS):
                    for g in range(LEVELS):
                        of_others += costs[option, 0, f, g] * cells[0, f, g]
                        of_matching += costs[option, 1, f, g] * cells[1, f, g]
                cost = of_others * of_matching if multiply else of_others + of_matching
                if cost < least:
                    least, best = cost, (j, number)
    return best
