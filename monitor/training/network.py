"""Fitting a small network to labelled records, and calibrating its odds on records that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Matrix = NDArray[np.float32]

_UNITS = 48
_STEPS, _BATCH = 9000, 256
_RATE, _DECAY = 3e-3, 0.25


@dataclass(frozen=True, slots=True)
class Network:
    """One layer of rectified units, whose weighted sum is the log odds."""

    weights: Matrix
    biases: Matrix
    outputs: Matrix
    constant: Matrix

    def log_odds(self, records: Matrix) -> Matrix:
        odds: Matrix = np.maximum(records @ self.weights.T + self.biases, 0) @ self.outputs + self.constant
        return odds


class AdamW:
    """Moves tables in place against their gradients, at a rate that rises at first and then sinks to nothing."""

    def __init__(self, tables: Sequence[Matrix], steps: int, rate: float, decay: float) -> None:
        self._states = [(table, np.zeros_like(table), np.zeros_like(table)) for table in tables]
        self._rates = (rate * min(step / 200, 1) * (1 - step / steps) for step in range(steps))
        self._decay = decay

    def step(self, gradients: Sequence[Matrix]) -> None:
        rate = next(self._rates)
        for (table, average, square), gradient in zip(self._states, gradients, strict=True):
            average += 0.1 * (gradient - average)
            square += 0.01 * (gradient**2 - square)
            table -= rate * (average / (np.sqrt(square) + 1e-8) + self._decay * table)


def fit(
    records: Matrix,
    true: NDArray[np.bool_],
    importance: Matrix,
    rng: np.random.Generator,
    input_noise: float = 0.2,
    steps: int | None = None,
) -> Network:
    """Minimise the cross-entropy with AdamW, on records that are drawn by their importance.

    `input_noise` is added to each feature, in its standard deviations.
    """
    mean, scale = records.mean(axis=0), records.std(axis=0) + np.float32(0.01)
    inputs, features = (records - mean) / scale, records.shape[1]
    shapes = {(_UNITS, features): features**-0.5, (_UNITS,): 0.0}
    weights, biases = (rng.normal(0, spread, shape).astype(np.float32) for shape, spread in shapes.items())
    network = Network(weights, biases, rng.normal(0, 0.1, _UNITS).astype(np.float32), np.zeros(1, np.float32))
    steps = steps or _STEPS
    descent = AdamW([network.weights, network.biases, network.outputs, network.constant], steps, _RATE, _DECAY)
    noise = input_noise * rng.standard_normal((steps + _BATCH, features), np.float32)
    chances = importance / importance.sum(dtype=np.float64)
    for step, batch in enumerate(rng.choice(len(inputs), (steps, _BATCH), p=chances / chances.sum(dtype=np.float64))):
        x = inputs[batch] + noise[step : step + _BATCH]
        hidden = np.maximum(x @ weights.T + biases, 0)
        errors = (expit(hidden @ network.outputs + network.constant) - true[batch]) / _BATCH
        back = np.outer(errors, network.outputs) * (hidden > 0)
        descent.step([back.T @ x, back.sum(axis=0), errors @ hidden, errors.sum(keepdims=True)])
    return Network(weights / scale, biases - weights @ (mean / scale), network.outputs, network.constant)


def calibration(log_odds: Matrix, true: NDArray[np.bool_], importance: Matrix) -> tuple[float, float]:
    """Platt's scaling: the slope and the shift that make these log odds the truest."""

    def loss(line: NDArray[np.float64]) -> float:
        scaled = line[0] * log_odds + line[1]
        # The last term keeps the slope finite where the records are too few to hold an error.
        return float(importance @ (np.logaddexp(0, scaled) - true * scaled) + (line[0] - 1) ** 2 + line[1] ** 2)

    slope, shift = minimize(loss, [1.0, 0.0], method="Nelder-Mead").x
    return float(slope), float(shift)


def averaged(networks: list[Network], slope: float, shift: float) -> Network:
    """One network that gives their mean log odds, scaled."""
    share = np.float32(slope / len(networks))
    return Network(
        np.concatenate([network.weights for network in networks]),
        np.concatenate([network.biases for network in networks]),
        np.concatenate([network.outputs for network in networks]) * share,
        np.sum([network.constant for network in networks], axis=0) * share + np.float32(shift),
    )
