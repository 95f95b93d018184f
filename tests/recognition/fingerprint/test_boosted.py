import numpy as np
import pytest

from monitor.demo import synth
from monitor.recognition.fingerprint.centroids import centroids, filter_images, quantise
from tests.support.frames import as_reference, block_of, heard, scores, shipped, tones


def levels_of(words):
    return np.array([[word // 4**j % 4 for j in range(8)] for word in np.ravel(words).tolist()])


def test_a_centroid_is_the_place_of_the_power_in_its_band():
    # 2,080 Hz is a quarter of the way through 2,000-2,320. In 3,700-4,400 the powers are 4 to 1: (4 * 0.2 + 0.7) / 5.
    row = centroids(block_of(tones({350: 0.1, 2080: 0.1, 3840: 0.2, 4190: 0.1})), 2048)[5]
    assert row[[0, 10, 14]] == pytest.approx([0, -0.25, -0.2], abs=0.002)


def test_a_filter_subtracts_one_region_from_another():
    rows = np.zeros((20, 16), np.float32)
    rows[:, 3] = np.arange(20) ** 2
    mask = np.zeros((1, 10, 16), np.float32)
    mask[0, 9, 3], mask[0, 1, 3] = 1, -1
    assert filter_images(rows, mask, 2).ravel().tolist() == [18**2 - 2**2, 19**2 - 3**2]


def test_three_thresholds_give_four_levels():
    outputs, thresholds = np.float32([[-2], [-1], [0.5], [3]]), np.float32([[-1, 0, 1]])
    assert quantise(outputs, thresholds).ravel().tolist() == [0, 1, 2, 3]


def test_weights_and_codes_add_up_to_the_markov_metric():
    method = shipped("boosted")
    stream, reference = (as_reference(method, heard(method, synth.song(seed, 8))) for seed in (1, 2))
    g, f = levels_of(stream.words), levels_of(reference.words)
    expected = [
        sum(method.scores[j, g[i - 1, j], g[i, j], f[i - 1, j], f[i, j]] for j in range(8)) for i in range(5, 30)
    ]
    assert scores(stream, method.describe(reference).codes)[5:30] == pytest.approx(expected, abs=1e-4)


def test_the_probes_are_the_word_and_its_nearest_neighbours():
    frames = heard(shipped("boosted"), synth.song(1, 6))
    probed = frames.probes[:, 0] >= 0
    assert probed.sum() > 50
    for word, probes in zip(frames.words[probed], frames.probes[probed], strict=True):
        steps = np.abs(levels_of(probes) - levels_of(word))
        assert steps.max() == 1
        assert sorted(steps.sum(axis=1)) == [0, 1, 1, 1, 2, 2, 2, 3]
