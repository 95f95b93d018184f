import numpy as np
import pytest

from monitor.training.ce_edf import band_weights, conditional_entropy, select_informative


def rows(*texts):
    return np.array([[letter == "1" for letter in text] for text in texts])


def test_entropy_and_conditional_entropy():
    # A quarter is 2/4 + 3/4 log(4/3) = 0.8113 bits. Given the halves, it is 1 bit in one and none in the other.
    truths = rows("11000000", "11110000", "10101010", "00001111")
    assert conditional_entropy(truths, rows("00000000")[0]) == pytest.approx([0.8113, 1, 1, 1], abs=1e-4)
    assert conditional_entropy(truths, truths[1]) == pytest.approx([0.5, 0, 1, 0], abs=1e-9)


def test_selection_starts_with_the_most_entropy_and_leaves_repeats_to_the_last():
    truths = rows("10000000", "11110000", "00001111", "11100000", "11001100")
    # Given row 1, what is left of the others is 0.41, 0, 0.41 and 1 bit. Given row 4 as well, no less.
    picks = select_informative(truths, 5)
    assert (picks[:2], sorted(picks[2:4]), picks[4]) == ([1, 4], [0, 3], 2)


def test_a_relation_is_judged_by_the_pick_that_tells_most_about_it():
    truths = rows("11110000", "11001100", "11001101", "10000001")
    # Row 2 has 0.91 bits given row 0 but 0.41 given row 1. Row 3 has 0.81 given either.
    assert select_informative(truths, 3) == [0, 1, 3]


def test_band_weights_level_the_medians_relative_to_the_frame():
    energies = np.float32([[1, 5, 10], [40, 50, 100], [0.2, 0.9, 1]])
    assert band_weights(energies) == pytest.approx([1 / 0.2, 1 / 0.5, 1])
