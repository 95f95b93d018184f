import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.evaluation.scoring import ReportedPlay, TruePlays
from monitor.evaluation.tradeoff import Point, least_cost, lowest_threshold, tradeoff
from monitor.evaluation.truth import TruePlay
from monitor.evaluation.vocabulary import entropy_bits, in_buckets


def true(reference, start, end):
    return TruePlay("air", reference, start, end)


def report(reference, start, end, alerted_at=None, confidence=0.9):
    return ReportedPlay("air", reference, start, end, start + 2 if alerted_at is None else alerted_at, confidence, 0, 1)


SCORE = TruePlays([true("a", 10, 30), true("b", 40, 50), true("c", 60, 70), true("a", 80, 90)]).score(
    [
        report("a", 11, 26, confidence=0.9),
        report("a", 28, 30, confidence=0.5),
        report("b", 38, 50, 45, confidence=0.6),
        report("x", 60, 70, confidence=0.7),
    ],
    seconds=7200,
)


def test_the_figures_of_a_small_case():
    assert SCORE.figures(reference_hours=400) == {
        "hours": 2,
        "plays": 4,
        "found": 2,
        "missed": 2,
        "false": 1,
        "splits": 1,
        "ndcr": 2 / 4 + 200 * 1 / (400 * 2),
        "f1": round((30 / 35 + 20 / 22) / 2, 3),
        "edge_error": 1.5,  # Of 1, 4, 2 and 0.
        "delay": 4,  # Of 3 and 5.
    }


@pytest.mark.parametrize(
    ("reported", "found"),
    [
        (report("a", 7, 33), True),
        (report("a", 6.9, 30), False),
        (report("a", 10, 33.1), False),
        (report("a", 10, 30, alerted_at=6), False),
        (report("a", 30, 32), False),
    ],
)
def test_a_report_may_reach_three_seconds_beyond_its_play(reported, found):
    score = TruePlays([true("a", 10, 30)]).score([reported], 60)
    assert (len(score.hits), len(score.false)) == (found, not found)


def test_a_report_serves_only_the_play_that_it_overlaps_most():
    score = TruePlays([true("a", 0, 4), true("a", 4, 8)]).score([report("a", 3, 7)], 60)
    assert score.missed == [true("a", 0, 4)]


SPANS = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 60), st.integers(1, 20)), max_size=12, unique=True)


@given(SPANS, SPANS)
def test_every_play_and_every_report_is_counted_once(plays, reports):
    airings = TruePlays(true(name, start, start + length) for name, start, length in plays)
    score = airings.score([report(name, start, start + length) for name, start, length in reports], 100)
    assert score.plays == len(plays)
    assert len(score.hits) + len(score.splits) + len(score.false) == len(reports)


def test_raising_the_threshold_trades_false_plays_for_misses():
    points = tradeoff(SCORE, 0.5)
    assert points == [Point(0.5, 2, 1), Point(0.6, 2, 1), Point(0.7, 3, 1), Point(0.9, 3, 0), Point(np.inf, 4, 0)]
    assert lowest_threshold(SCORE, points, false_per_hour=0.5).threshold == 0.5
    assert lowest_threshold(SCORE, points, false_per_hour=0.4).threshold == 0.9
    assert least_cost(SCORE, points, reference_hours=4).threshold == 0.9
    assert least_cost(SCORE, points, reference_hours=4000).threshold == 0.5


def test_words_fall_into_128_equal_buckets():
    counts = np.bincount([0, 511, 512, 65535], minlength=65536)
    assert in_buckets(counts).tolist() == [2, 1] + [0] * 125 + [1]
    assert entropy_bits(counts) == pytest.approx(2)
