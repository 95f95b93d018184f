"""What the model is shown of one step of air: its own texture, and that of two seconds on either side."""

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ, TICK_SAMPLES
from monitor.content.texture import HIGHEST, LEVEL, LOWEST, MEASURES, WHOLE, Texture
from monitor.kernels.jit import kernel, lean_kernel

STEP_TICKS = 2
STEP_S = STEP_TICKS * TICK_SAMPLES / RATE_HZ
SIDE_TICKS = 6
FEATURES = 3 * MEASURES * (WHOLE + 1)

_SPANS = np.cumsum([0, SIDE_TICKS, STEP_TICKS, SIDE_TICKS])
_LEVEL_DB, _RANGE_DB = 20.0, 45.0  # Beyond this range a pause is a pause, whether it holds faint noise or none.


@kernel
def features(texture: Texture) -> NDArray[np.float32]:
    """Shape (steps, `FEATURES`). The first and the last `SIDE_TICKS` only lie beside the steps."""
    steps = max(0, (len(texture) - 2 * SIDE_TICKS) // STEP_TICKS)
    pooled = np.zeros((steps, 3, MEASURES, WHOLE + 1), np.float32)
    ticks, sums = texture.reshape(len(texture), -1), pooled.reshape(steps, 3, MEASURES * (WHOLE + 1))
    for step in range(steps):
        for part in range(3):
            first, end = step * STEP_TICKS + _SPANS[part], step * STEP_TICKS + _SPANS[part + 1]
            share = np.float32(1 / (end - first))
            for tick in range(first, end):
                for k in range(ticks.shape[1]):
                    sums[step, part, k] += share * ticks[tick, k]
            for region in range(WHOLE + 1):
                lowest, highest = texture[first, LOWEST, region], texture[first, HIGHEST, region]
                for tick in range(first + 1, end):
                    lowest = min(lowest, texture[tick, LOWEST, region])
                    highest = max(highest, texture[tick, HIGHEST, region])
                _make_relative(pooled[step, part], region, lowest, highest)
            for region in range(WHOLE):  # The level of a region counts against that of the whole.
                above_db = pooled[step, part, HIGHEST, region] - pooled[step, part, HIGHEST, WHOLE]
                pooled[step, part, HIGHEST, region] = max(above_db, -_RANGE_DB) / _LEVEL_DB
        loudest = max(pooled[step, 0, HIGHEST, WHOLE], pooled[step, 1, HIGHEST, WHOLE], pooled[step, 2, HIGHEST, WHOLE])
        for part in range(3):
            pooled[step, part, HIGHEST, WHOLE] = (
                max(pooled[step, part, HIGHEST, WHOLE] - loudest, -_RANGE_DB) / _LEVEL_DB
            )
    return pooled.reshape(steps, FEATURES)


@lean_kernel
def _make_relative(pooled: NDArray[np.float32], region: int, lowest: float, highest: float) -> None:
    """Turn the mean and the lowest level into depths under the highest, so that a stream's own level plays no part."""
    pooled[LEVEL, region] = min(highest - pooled[LEVEL, region], _RANGE_DB) / _LEVEL_DB
    pooled[LOWEST, region] = min(highest - lowest, _RANGE_DB) / _LEVEL_DB
    pooled[HIGHEST, region] = highest
