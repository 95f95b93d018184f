"""Section V of the copy-detection paper: a strong result of one method, or weaker results of two that agree."""

import numpy as np
import pytest

from monitor.demo import synth
from monitor.evaluation.words_only import words_only
from monitor.recognition.recognizer import Matcher
from monitor.recognition.tracking.fusion import fused_gains
from tests.support.air import matcher_of, part, plays, spans, unknown


def _gains(*values):
    return np.array(values, np.float32)


def test_results_that_agree_add_up():
    assert fused_gains([_gains(1, 2, -1), _gains(2, 1, -1)]).tolist() == [3, 3, -2]


def test_a_deaf_method_does_not_veto_a_strong_result():
    assert fused_gains([_gains(9, 9, 9), _gains(-20, 1, -20)]).tolist() == [9, 9, 9]


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    methods = "edf", "ceps", "ce-edf", "boosted", "learned"
    return matcher_of(tmp_path_factory.mktemp("all"), {"song": synth.song(1, 30)}, methods=methods).snapshot


@pytest.mark.parametrize("methods", [["edf"], ["ceps"], ["ce-edf"], ["boosted"], ["edf", "ce-edf"], None])
def test_any_set_of_methods_gives_one_play(snapshot, methods):
    air = unknown(5), part(synth.song(1, 30), 5, 20), unknown(5, 101)
    assert spans(plays(Matcher(snapshot, methods), *air)) == [("song", 5, 20)]


def test_two_weak_results_pass_a_threshold_that_neither_passes_alone(snapshot):
    def best(methods):
        air = unknown(3), part(synth.song(1, 30), 5, 9), unknown(3, 101)
        return max(
            play.confidence for play in plays(Matcher(snapshot, methods), *air, threshold=0.05, recognizer=words_only)
        )

    assert best(["edf", "ce-edf"]) > max(best(["edf"]), best(["ce-edf"]))
