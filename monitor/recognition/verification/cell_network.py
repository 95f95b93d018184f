"""The fitted network that reads the cues of each hop, and says whether the reference, a relative or neither sounds."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel
from monitor.kernels.lanes import LANES, filled, load, store, total
from monitor.recognition.fingerprint.method import Model
from monitor.recognition.fingerprint.model_file import table
from monitor.recognition.fingerprint.waveform import SLOTS
from monitor.recognition.verification.cues import CUES, Cues

ITSELF, RELATIVE, NEITHER = range(3)
"""What a passage of air may hold."""
UNITS = LANES
SLOT_SHARE = 2 / SLOTS
"""With this weight the slots of a hop are added up."""
SHAPES = {"first": (CUES, 24), "second": (24, 16), "hop": (16, UNITS), "odds": (UNITS, 3)}
"""The inputs and outputs of each layer."""

Layer = NDArray[np.float32]
"""A row of weights for each input, and last the biases."""


class CellNetwork(NamedTuple):
    """Two layers of rectified units on each cell, and one on their sums over a hop.

    `odds` turns the mean units of a passage into the log odds of what it holds.
    """

    first: Layer
    second: Layer
    hop: Layer
    odds: Layer

    @classmethod
    def of(cls, tables: Model) -> Self:
        return cls(
            *(table(tables, f"cells.{name}", np.float32, (ins + 1, outs)) for name, (ins, outs) in SHAPES.items())
        )

    def tables(self) -> Model:
        return {f"cells.{name}": layer for name, layer in zip(SHAPES, self, strict=True)}


@kernel
def units_of(
    cues: Cues, sounding: NDArray[np.bool_], first: Layer, second: Layer, hop_layer: Layer
) -> NDArray[np.float32]:
    """Shape (hops, UNITS). They are zero in a hop that is not sounding."""
    units = np.zeros((len(cues), UNITS), np.float32)
    inner, outer = np.empty((1, first.shape[1], SLOTS), np.float32), np.empty((1, second.shape[1], SLOTS), np.float32)
    for hop in range(len(cues)):
        if sounding[hop]:
            _on_each_slot(cues, hop, first, inner)
            _on_each_slot(inner, 0, second, outer)
            sums = load(hop_layer, (second.shape[1], 0))
            for unit in range(second.shape[1]):
                sums += load(hop_layer, (unit, 0)) * (total(load(outer, (0, unit, 0))) * np.float32(SLOT_SHARE))
            store(units, (hop, 0), max(sums, 0))
    return units


@inlined
def _on_each_slot(inputs: NDArray[np.float32], row: int, layer: Layer, out: NDArray[np.float32]) -> None:
    """Eight units are summed at once, since the processor would otherwise wait for each sum."""
    ins = len(layer) - 1
    for unit in range(0, layer.shape[1], 8):
        w = layer[ins]
        a, b, c, d = filled(w[unit]), filled(w[unit + 1]), filled(w[unit + 2]), filled(w[unit + 3])
        e, f, g, h = filled(w[unit + 4]), filled(w[unit + 5]), filled(w[unit + 6]), filled(w[unit + 7])
        for each in range(ins):
            x, w = load(inputs, (row, each, 0)), layer[each, unit:]
            a, b, c, d = a + x * w[0], b + x * w[1], c + x * w[2], d + x * w[3]
            e, f, g, h = e + x * w[4], f + x * w[5], g + x * w[6], h + x * w[7]
        for step, sums in enumerate((a, b, c, d, e, f, g, h)):
            store(out, (0, unit + step, 0), max(sums, 0))
