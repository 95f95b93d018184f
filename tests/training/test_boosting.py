"""The Real AdaBoost paper's training formulas, each on a case that is worked out here or found by brute force."""

from itertools import combinations
from math import log, sqrt

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from monitor.training.boosting import Code, Discrete, Real, reweighted
from monitor.training.quantisers import QuantiserSearch
from monitor.training.viola_jones import candidate_masks, corner_form, integral_images

# Four matching pairs of which one disagrees, and four others that all disagree.
CELLS = np.uint8([[1, 1, 1, 1, 0, 0, 0, 0], [0, 1, 2, 3, 0, 1, 2, 3], [0, 1, 2, 2, 3, 2, 0, 1]])
EVEN = np.full(8, 1 / 8)
LOG_CHANNEL = np.log(0.6 * np.eye(4) + 0.1)


@pytest.fixture(scope="module")
def masks():
    return candidate_masks()


def test_the_candidates_are_six_patterns_at_every_size_and_band(masks):
    # Over 16 bands there are 136 spans, 64 of even width and 40 of a width that three divides.
    assert len(np.unique(masks, axis=0)) == len(masks) == 136 * (10 + 5 + 3) + 64 * (10 + 5) + 40 * 10


def test_an_integral_image_gives_each_filters_output(masks):
    images = np.random.default_rng(0).uniform(-0.5, 0.5, (3, 10, 16)).astype(np.float32)
    corners, factors = corner_form(masks)
    outputs = (integral_images(images)[corners] * factors[..., None]).sum(axis=1)
    assert np.allclose(outputs, np.einsum("jtb,itb->ji", masks, images), atol=1e-4)


def test_discrete_adaboost_moves_half_the_weight_onto_its_errors():
    weights, loss = reweighted(EVEN, tuple(CELLS), Discrete())
    assert weights == pytest.approx([1 / 14] * 3 + [1 / 2] + [1 / 14] * 4)
    assert loss == pytest.approx(2 * sqrt(1 / 8 * 7 / 8))


def test_discrete_alpha_is_half_the_log_odds_of_being_right():
    weights = np.zeros((2, 4, 4))
    weights[1, 0, 0], weights[0, 2, 2] = 0.9, 0.1
    assert Discrete().confidences(weights)[0, :2] == pytest.approx([log(9) / 2, -log(9) / 2])


def test_real_adaboost_weighs_by_the_channel_and_its_offset():
    # The matching pairs cost 3 / 0.7 + 1 / 0.1 = 100 / 7 eighths, and the others 4 * 0.1 eighths.
    weights, loss = reweighted(EVEN, tuple(CELLS), Real(LOG_CHANNEL, [1]))
    assert weights == pytest.approx([0.05] * 3 + [0.35] + [0.125] * 4)
    assert loss == pytest.approx(2 * sqrt(100 / 7 * 0.4) / 8)


def test_real_adaboost_takes_the_offset_and_scale_with_the_least_loss():
    match, f, g = CELLS
    sign = 2.0 * match - 1

    def least_loss(scale):
        return minimize_scalar(lambda tau: np.exp(-sign * (tau + scale * LOG_CHANNEL[f, g])).mean()).fun

    scales = [0.25, 1, 0.5]
    assert reweighted(EVEN, tuple(CELLS), Real(LOG_CHANNEL, scales))[1] == pytest.approx(min(map(least_loss, scales)))


@pytest.mark.parametrize("rule", [Discrete(), Real(LOG_CHANNEL, [0.5, 0.25])], ids=["discrete", "real"])
def test_the_search_by_histograms_finds_what_brute_force_does(masks, rule):
    rng = np.random.default_rng(1)
    originals, copies = rng.normal(0, 0.1, (2, 1200, 10, 16)).astype(np.float32)
    matching, weights = np.arange(1200) < 600, rng.dirichlet(np.full(1200, 5))
    copies[matching] = originals[matching] + copies[matching] * np.linspace(0.1, 1.5, 16, dtype=np.float32)
    few = masks[[5, 2000, 3500]]

    def loss(mask, thresholds):
        levels = [np.digitize((images * mask).sum(axis=(1, 2)), thresholds) for images in (originals, copies)]
        return reweighted(weights, (matching.astype(int), *levels), rule)[1]

    def grid(mask):
        outputs = (originals * mask).sum(axis=(1, 2))
        return combinations(outputs.mean() + outputs.std(ddof=1) * np.arange(-7, 8) / 4, 3)

    best = QuantiserSearch(few, originals, copies, matching).best(weights, rule.costs, rule.multiply)
    assert loss(best.mask, best.thresholds) == pytest.approx(min(loss(m, t) for m in few for t in grid(m)), rel=1e-4)


def test_a_snippet_of_17_windows_has_8_frames():
    mask = np.zeros((1, 10, 16), np.float32)
    mask[0, 9, 0] = 1
    snippets = np.arange(2 * 17, dtype=np.float32).reshape(2, 17, 1).repeat(16, axis=2)
    levels = Code(mask, np.float32([[11, 16, 30]])).levels(snippets)
    assert levels[..., 0].tolist() == [[0, 0, 1, 1, 1, 1, 1, 2], [2, 2, 2, 2, 3, 3, 3, 3]]
