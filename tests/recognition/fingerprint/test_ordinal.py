"""The copy-detection paper's formulas, on tones whose words can be worked out on paper."""

import math

import numpy as np
import pytest

from monitor.recognition.fingerprint.bands import band_energies, triangular_filters
from monitor.recognition.fingerprint.ce_edf import CeEdf
from tests.support.frames import block_of, heard, shipped, tones


def centre_hz(band, count):
    """Equal steps of mel are equal ratios of 700 + f."""
    low, high = (1000 * 4.7 ** (edge / count) - 700 for edge in (band, band + 1))
    return (low + high) / 2


def with_band_levels(levels):
    return tones({centre_hz(band, 17): 0.003 * math.sqrt(level) for band, level in enumerate(levels)}, 1)


def bits(method, samples):
    word = int(heard(method, samples).words[10, 0])
    return [word >> bit & 1 for bit in range(16)]


def test_a_filter_is_a_triangle_over_its_band():
    (triangle,) = triangular_filters(1)
    bin_hz = np.arange(14, 186) * 44100 / 2048
    assert triangle == pytest.approx(np.interp(bin_hz, [300, 2150, 4000], [0, 1, 0]), abs=1e-6)


def test_a_tone_puts_its_power_into_its_own_band():
    energies = band_energies(block_of(tones({centre_hz(2, 4): 0.5})), triangular_filters(4))[10]
    assert energies == pytest.approx([0, 0, 0.5**2 / 2, 0], abs=0.005)


def test_edf_compares_each_band_with_the_next():
    levels = [8, 1, 3, 9, 3, 1, 4, 16, 4, 1, 8, 2, 6, 18, 5, 1, 7]
    assert bits(shipped("edf"), with_band_levels(levels)) == [1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 1, 0, 0, 1, 1, 0]


def test_ceps_compares_halves_fours_twos_and_single_bands():
    levels = [1, 3, 30, 10, 2, 6, 3, 1, 40, 120, 20, 5, 1, 3, 12, 4, 1]
    halves, fours, twos, singles = [0], [1, 0, 1], [0, 1, 1, 0, 1, 1, 0], [0, 1, 1, 1, 0]
    assert bits(shipped("ceps"), with_band_levels(levels)) == halves + fours + twos + singles


def test_ce_edf_compares_weighted_bands_across_scales():
    # A tone at the middle of band 3 of 8 is halfway up band 2 of 4, and outside band 1 of 4.
    samples = tones({centre_hz(2, 8): 0.1}, 1)
    relations = np.array([(2, 9), (9, 2), (2, 8), (8, 9)] * 4)
    weights = np.ones(15)
    assert bits(CeEdf({"band_weights": weights, "relations": relations}), samples)[:4] == [1, 0, 1, 0]
    weights[9] = 3
    assert bits(CeEdf({"band_weights": weights, "relations": relations}), samples)[:4] == [0, 1, 1, 0]
