"""Every count gets a half added, so a cell with `n` of a row's `total` has the probability (n + 0.5) / (total + 2)."""

from math import log

import numpy as np
import pytest

from monitor.training.channel import Channel, Metric
from monitor.training.roc import roc


def levels(*snippets):
    return np.uint8(snippets)[..., None]


CHANNEL = Channel.estimate(levels([0, 0, 1], [0, 0, 1]), levels([0, 0, 1], [0, 1, 1]))
F, G = levels([0, 0, 1]), levels([0, 1, 1])


def test_the_fixed_metric_counts_agreements_less_disagreements():
    assert Metric.hamming().score(F, G).tolist() == [1]


def test_order_0_sums_the_log_of_w():
    # Level 0 stayed 0 three times and became 1 once. Level 1 stayed twice.
    assert CHANNEL.order0().score(F, G) == pytest.approx(log(3.5 / 6) + log(1.5 / 6) + log(2.5 / 4))


def test_markov_sums_w_for_the_first_frame_and_v_for_the_rest():
    # After g = 0 with f going 0, 0, g was once 0 and once 1. After g = 1 with f going 0, 1, g was 1, once.
    assert CHANNEL.markov().score(F, G) == pytest.approx(log(3.5 / 6) + log(1.5 / 4) + log(1.5 / 3))


def test_a_ratio_takes_off_what_the_copy_would_score_by_itself():
    # g was 0 three times in six. From 0 it went to 1 twice in three, and from 1 to 1 once in one.
    alone = log(3.5 / 8) + log(2.5 / 5) + log(1.5 / 3)
    assert CHANNEL.markov(ratio=True).score(F, G) == pytest.approx(CHANNEL.markov().score(F, G) - alone)


def test_filters_have_their_own_laws_until_pooled():
    f, g = np.uint8([[[0, 0], [0, 0]]]), np.uint8([[[0, 3], [0, 3]]])
    channel = Channel.estimate(f, g)
    assert channel.order0().score(f, g) == pytest.approx(4 * log(2.5 / 4))
    assert channel.pooled().order0().score(f, g) == pytest.approx(4 * log(2.5 / 6))


def test_a_roc_curve_settles_ties_by_lot():
    matching, others = np.array([9.0, 5, 5, 1]), np.array([5.0, 5, 2, 0])
    assert roc(matching, others, [0, 0.25, 0.5, 0.75, 1]) == pytest.approx([0.75, 0.5, 0.25, 0.25, 0])
