"""Choosing `ce-edf`'s weights, and its relations by conditional entropy (algorithm 1 of the copy-detection paper)."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from monitor.base.samples import RATE_HZ
from monitor.recognition.fingerprint.bands import HOP_SAMPLES, band_energies
from monitor.recognition.fingerprint.block import PAST_SAMPLES, Block
from monitor.recognition.fingerprint.ce_edf import BANDS_BY_SCALE, MULTISCALE_FILTERS
from monitor.recognition.fingerprint.ordinal import WORD_BITS
from monitor.training.material import Material, require_audio
from monitor.training.trainers import Trained

_MOST_FRAMES = 1_700_000  # As in the paper.
_LEAST_S = 30
_PIECE_SAMPLES = 1 << 18
_BAND_NAMES = [f"E[{scale},{band + 1}]" for scale, count in enumerate(BANDS_BY_SCALE, 1) for band in range(count)]


def train(material: Material) -> Trained:
    energies = _sounding_frames(material)
    require_audio(len(energies) * HOP_SAMPLES / RATE_HZ, _LEAST_S)
    weights = band_weights(energies)
    by_band = np.ascontiguousarray((energies * weights).T)
    candidates = np.array(list(combinations(range(len(weights)), 2)))
    truths = np.array([by_band[first] > by_band[second] for first, second in candidates])
    relations = candidates[select_informative(truths, WORD_BITS)]
    named = [f"{_BAND_NAMES[first]} > {_BAND_NAMES[second]}" for first, second in relations]
    return Trained({"band_weights": weights, "relations": relations}, {"frames": len(energies), "relations": named})


def _sounding_frames(material: Material) -> NDArray[np.float32]:
    """The band energies of a uniform sample of the frames that are not silent."""
    rng = np.random.default_rng(material.seed)
    parts = [np.empty((0, len(MULTISCALE_FILTERS)), np.float32)]
    share = 1.0
    for track in material.tracks():
        for start in range(0, len(track), _PIECE_SAMPLES):
            piece = np.pad(track[start : start + _PIECE_SAMPLES], (PAST_SAMPLES, 0))
            energies = band_energies(Block(piece), MULTISCALE_FILTERS)
            parts.append(energies[energies.any(axis=1) & (rng.random(len(energies)) < share)])
        while sum(map(len, parts)) > 2 * _MOST_FRAMES:
            parts, share = [part[rng.random(len(part)) < 0.5] for part in parts], share / 2
    return rng.permutation(np.concatenate(parts))[:_MOST_FRAMES]


def band_weights(energies: NDArray[np.float32]) -> NDArray[np.float32]:
    """Weights that give all bands the same median energy relative to the last, which spans the whole frame."""
    typical = np.median(energies / np.maximum(energies[:, -1:], 1e-30), axis=0)
    weights: NDArray[np.float32] = (1 / np.maximum(typical, 1e-12)).astype(np.float32)
    return weights


def conditional_entropy(truths: NDArray[np.bool_], given: NDArray[np.bool_]) -> NDArray[np.float64]:
    """H(row | given) in bits, for each row of `truths` (equation 6)."""
    count, given_count = len(given), np.count_nonzero(given)
    ones, both = np.array([(np.count_nonzero(row), np.count_nonzero(row & given)) for row in truths]).T
    joint = np.array([both, ones - both, given_count - both, count - given_count - ones + both]) / count
    nats = entr(joint).sum(axis=0) - entr(np.array([given_count, count - given_count]) / count).sum()
    bits: NDArray[np.float64] = nats / np.log(2)
    return bits


def select_informative(truths: NDArray[np.bool_], count: int) -> list[int]:
    """Pick rows one by one, each with the most entropy left given any single earlier pick (equations 3 to 5)."""
    entropy_left = conditional_entropy(truths, np.zeros(truths.shape[1], np.bool_))
    picks = []
    for _ in range(count):
        picks.append(int(np.argmax(entropy_left)))
        entropy_left = np.minimum(entropy_left, conditional_entropy(truths, truths[picks[-1]]))
        entropy_left[picks[-1]] = -np.inf
    return picks
