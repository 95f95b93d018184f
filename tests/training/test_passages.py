import numpy as np
import pytest
from scipy.special import log_softmax

from monitor.recognition.fingerprint.waveform import SLOTS
from monitor.recognition.verification.cell_network import SHAPES, CellNetwork, units_of
from monitor.recognition.verification.cues import CUES
from monitor.training.passages import gradients


def loss_in_the_recogniser(network, cues, sounding, answers):
    losses = []
    for own, heard, answer in zip(cues, sounding, answers, strict=True):
        by_cue = np.ascontiguousarray(own.transpose(0, 2, 1))
        mean = units_of(by_cue, heard, *network[:3])[heard].mean(axis=0, dtype=np.float64)
        losses.append(-log_softmax(mean @ network.odds[:-1] + network.odds[-1])[answer])
    return np.mean(losses)


@pytest.mark.parametrize("layer", range(len(SHAPES)))
def test_training_descends_the_network_that_the_recogniser_runs(layer):
    rng = np.random.default_rng(layer)
    network = CellNetwork(*(rng.normal(0, 0.2, (ins + 1, outs)).astype(np.float32) for ins, outs in SHAPES.values()))
    batch = rng.standard_normal((6, 12, SLOTS, CUES), np.float32), rng.random((6, 12)) < 0.8, np.arange(6) % 3
    gradient = gradients(network, *batch)[layer]
    step = np.float32(2e-3) * gradient / np.linalg.norm(gradient)
    moved = [network._replace(**{network._fields[layer]: network[layer] + sign * step}) for sign in (1, -1)]
    above, below = (loss_in_the_recogniser(each, *batch) for each in moved)
    assert (above - below) / 2 == pytest.approx((gradient * step).sum(), rel=0.03)
