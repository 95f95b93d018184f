"""Fitting the cell network to passages of about a second, each of which holds the reference, a relative or neither."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from monitor.recognition.fingerprint.waveform import SLOTS
from monitor.recognition.verification.cell_network import ITSELF, NEITHER, RELATIVE, SHAPES, SLOT_SHARE, CellNetwork
from monitor.recognition.verification.cues import CUES
from monitor.training.looks import Look
from monitor.training.network import AdamW, Matrix

_HOPS = 24
_MOST_A_LOOK = {ITSELF: 3, RELATIVE: 5, NEITHER: 1}
_TRIES_A_LOOK = 24
_LEAST_PURE, _LEAST_SOUNDING = 0.85, 0.4
_WITHOUT_PEAKS = 0.1
_CUE_STEPS = 32  # Cues are kept in bytes.
_BATCH, _STEPS_A_PASSAGE = 32, 0.45
_NOISE = 0.1  # It is the same all through a passage, or the network would know an episode by its signal chain.
_RATE, _DECAY = 5e-3, 0.02


def _passages(look: Look, rng: np.random.Generator) -> Iterator[tuple[NDArray[np.int8], NDArray[np.bool_], int]]:
    """The cues by hop and slot, the hops that sound, and the right answer."""
    cues, sounding = look.seen(rng.random() > _WITHOUT_PEAKS).cues()
    wanted = _MOST_A_LOOK | ({} if look.true else {ITSELF: 0})
    for start in rng.permutation(max(0, len(cues) - _HOPS + 1))[:_TRIES_A_LOOK]:
        hops, answer = slice(start, start + _HOPS), int(look.answers[start + _HOPS // 2])
        pure = np.mean(look.answers[hops] == answer) >= _LEAST_PURE
        if wanted.get(answer) and pure and sounding[hops].mean() >= _LEAST_SOUNDING:
            wanted[answer] -= 1
            steps = np.round(cues[hops].transpose(0, 2, 1) * _CUE_STEPS).clip(-127, 127)
            yield np.ascontiguousarray(steps, np.int8), sounding[hops], answer


def fit_cell_network(looks: Sequence[Look], rng: np.random.Generator) -> CellNetwork:
    passages = [passage for look in looks if look.last for passage in _passages(look, rng)]
    shapes = [(ins + 1, outs) for ins, outs in SHAPES.values()]
    network = CellNetwork(*(rng.normal(0, rows**-0.5, (rows, outs)).astype(np.float32) for rows, outs in shapes))
    steps = round(_STEPS_A_PASSAGE * len(passages))
    descent = AdamW(network, steps, _RATE, _DECAY)
    for batch in rng.integers(len(passages), size=(steps, _BATCH)):
        cues, sounding, answers = (np.array(part) for part in zip(*(passages[each] for each in batch), strict=True))
        shaken = np.multiply(cues, 1 / _CUE_STEPS, dtype=np.float32)
        shaken += _NOISE * rng.standard_normal((_BATCH, 1, SLOTS, CUES), np.float32)
        descent.step(gradients(network, shaken, sounding, answers))
    return network


def gradients(
    network: CellNetwork, cues: Matrix, sounding: NDArray[np.bool_], answers: NDArray[np.int64]
) -> list[Matrix]:
    """Those of the mean cross-entropy, for cues with shape (passages, hops, SLOTS, CUES)."""
    shares = (sounding / sounding.sum(axis=1, keepdims=True)).astype(np.float32)
    cells = cues.reshape(-1, CUES)
    inner = _rectified(cells, network.first)
    outer = _rectified(inner, network.second)
    by_hop = outer.reshape(-1, SLOTS, outer.shape[1])
    sums = np.full(SLOTS, SLOT_SHARE, np.float32) @ by_hop
    units = _rectified(sums, network.hop)
    means = (shares[:, None] @ units.reshape(*shares.shape, -1))[:, 0]
    errors = softmax(means @ network.odds[:-1] + network.odds[-1], axis=1)
    errors[np.arange(len(answers)), answers] -= 1
    errors /= len(answers)

    at_units = ((errors @ network.odds[:-1].T)[:, None] * shares[:, :, None]).reshape(units.shape) * (units > 0)
    at_outer = ((at_units @ network.hop[:-1].T * SLOT_SHARE)[:, None] * (by_hop > 0)).reshape(outer.shape)
    at_inner = at_outer @ network.second[:-1].T
    at_inner *= inner > 0
    layers = (cells, at_inner), (inner, at_outer), (sums, at_units), (means, errors)
    return [np.vstack([inputs.T @ at, np.ones(len(at), np.float32) @ at]) for inputs, at in layers]


def _rectified(inputs: Matrix, layer: Matrix) -> Matrix:
    outputs: Matrix = inputs @ layer[:-1]
    outputs += layer[-1]
    np.maximum(outputs, 0, out=outputs)
    return outputs
