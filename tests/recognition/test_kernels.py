"""The kernels against plain arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.base.ring_buffer import RingBuffer
from monitor.recognition.fingerprint.method import Frames
from monitor.recognition.fingerprint.waveform import HOP_BITS, HOP_WORDS
from monitor.recognition.search.candidates import score_leaders
from monitor.recognition.search.scoring import add_lines_scores, best_span, pack_weights
from monitor.recognition.search.votes import Lookup, Votes
from monitor.recognition.verification.trace import trace
from store.index.records import Postings


def _read_only(array):
    array.flags.writeable = False
    return array


def _packed(bits):
    return _read_only(np.packbits(bits, axis=-1, bitorder="little").view(np.uint64))


def _weights(weights, bias):
    return pack_weights(Frames(np.empty(0), np.empty(0), weights.astype(np.float32), bias.astype(np.float32)))


@given(st.integers(0, 999), st.sampled_from([16, 128]))
def test_a_score_is_the_bias_plus_the_weights_of_the_set_bits(seed, width):
    rng = np.random.default_rng(seed)
    weights, bias = rng.choice([-0.3, 0.3], (20, width)), rng.normal(size=20)
    bits = rng.integers(2, size=(20, max(width, 64)), dtype=np.uint8)
    scores = np.zeros((1, 20), np.float32)
    add_lines_scores(_weights(weights, bias), _packed(bits), 1, np.zeros(1), np.ones(1), scores)
    assert scores[0] == pytest.approx(bias + (weights * bits[:, :width]).sum(axis=1), abs=1e-4)


@given(st.lists(st.integers(-5, 5), max_size=12))
def test_the_best_span_has_the_greatest_sum(gains):
    total, first, end = best_span(np.array(gains, np.float32))
    assert total == sum(gains[first:end]) == max(sum(gains[a:b]) for b in range(len(gains) + 1) for a in range(b + 1))


def _postings(bucket_starts, frames, carried=None):
    carried = np.empty((0, 1), np.uint64) if carried is None else carried
    starts, frames = (_read_only(np.array(each, np.uint32)) for each in (bucket_starts, frames))
    return Postings(starts, frames, _read_only(carried), None, None)


def _leaders(votes, postings, probes, packed, first_frame, tick, *, budget, most, floor=0.0, end_row=-1):
    votes.cast(postings, Lookup(packed, probes, first_frame, tick), budget, floor, end_row=end_row)
    return votes.leaders(most)


def test_votes_go_to_the_signed_offset_and_roll_on_across_ticks():
    # Key 0 is at reference frames 10 and 2, key 1 at frame 11, and key 2 at frames 12 and 7.
    postings, votes = _postings([0, 2, 3, 5], [10, 2, 11, 12, 7]), Votes(64, 1)

    def vote(keys, first_frame, tick):
        probes, packed = (
            np.array(keys, np.int32)[:, None].copy(),
            _weights(np.zeros((len(keys), 16)), np.zeros(len(keys))),
        )
        return _leaders(votes, postings, probes, packed, first_frame, tick, budget=100, most=4)[:, 0].tolist()

    assert vote([0], 6, 1) == []  # Offsets +4 and -4 are not one offset.
    assert vote([1, 2], 7, 2) == [4]
    assert vote([2], 8, 500) == []  # Its votes have faded.


def test_a_lookup_stops_at_its_budget_and_samples_crowded_buckets():
    sizes = np.full(1000, 10)
    sizes[0] = 5000
    starts = np.concatenate([[0], np.cumsum(sizes)])
    postings = _postings(starts, np.arange(starts[-1]), np.zeros((starts[-1], 2), np.uint64))
    probes, packed = np.array([[0, 1, -1, 2, 3, 4, 5]], np.int32), _weights(np.zeros((1, 128)), np.ones(1))
    leaders = _leaders(Votes(16384, 1), postings, probes, packed, 0, 1, budget=25, most=100)
    assert sorted(leaders[:, 0]) == [*range(2496, 2504), *range(5000, 5020)]
    later = _leaders(Votes(16384, 1), postings, probes, packed, 0, 9, budget=8, most=100)
    assert len(later) == 8
    assert set(later[:, 0]).isdisjoint(leaders[:, 0])
    earlier = _leaders(Votes(16384, 1), postings, probes, packed, 0, 1, budget=25, most=100, end_row=20)
    assert sorted(earlier[:, 0]) == list(range(20))


def test_a_short_budget_goes_to_small_buckets_and_to_every_other_frame():
    starts = np.cumsum([0, 60, 10, 10, 12])
    postings = _postings(starts, np.arange(starts[-1]), np.zeros((starts[-1], 2), np.uint64))
    probes, packed = np.array([[0, 3], [1, 2]], np.int32), _weights(np.zeros((2, 128)), np.ones(2))
    leaders = _leaders(Votes(16384, 1), postings, probes, packed, 0, 1, budget=12, most=100, end_row=92)
    assert sorted(leaders[:, 1]) == list(range(80, 92))


@given(st.integers(0, 999), st.integers(1, 40))
def test_the_postings_that_score_most_above_the_floor_lead(seed, count):
    rng = np.random.default_rng(seed)
    weights, bits = rng.choice([-0.25, 0.25], (1, 128)), rng.integers(2, size=(count, 128), dtype=np.uint8)
    scores, postings = bits @ weights[0], _postings([0, count], np.arange(count), _packed(bits))
    leaders = _leaders(
        Votes(16384, 1),
        postings,
        np.zeros((1, 1), np.int32),
        _weights(weights, np.zeros(1)),
        0,
        1,
        budget=100,
        most=5,
        floor=0.1,
    )
    assert scores[leaders[:, 0]].tolist() == sorted(scores[scores > 0.1], reverse=True)[:5]


@given(st.integers(0, 999), st.integers(1, 4), st.integers(-30, 90), st.integers(-3, 3))
def test_a_leader_is_scored_on_the_best_diagonal_beside_it_and_within_its_reference(seed, stride, origin, error):
    rng = np.random.default_rng(seed)
    bits = rng.integers(2, size=(300, 128), dtype=np.uint8)
    rows, on_a_row = np.divmod(origin + np.arange(64), stride)
    weights = rng.choice([-0.25, 0.25], (64, 128))
    weights[on_a_row == 0] = bits[100 + rows[on_a_row == 0]] / 2 - 0.25
    starts, numbers = (_read_only(np.array(each, np.uint32)) for each in ([0, 100, 200, 300], [7, 8, 9]))
    references = _packed(bits), starts, numbers, _read_only(np.ones(3, bool))
    leaders, packed = np.array([[100 * stride + origin + error, 100]]), _weights(weights, -weights.sum(axis=1) / 2)
    [(score, number, offset, _, _)] = score_leaders(leaders, packed, 0, stride, *references, 1.0)
    assert (number, offset) == (8, origin)
    assert score == pytest.approx(16 * np.count_nonzero((on_a_row == 0) & (rows >= 0) & (rows < 100)))


@pytest.mark.parametrize("offset", [1000, 1037, 945])
def test_a_trace_finds_the_offset_of_a_copy_and_loses_on_noise(offset):
    rng = np.random.default_rng(offset)
    reference = rng.integers(2, size=64 * HOP_BITS, dtype=np.uint8)
    planes = rng.integers(1 << 64, size=(32, 4, HOP_WORDS), dtype=np.uint64)
    planes[:16, 0] = _packed(reference[offset : offset + 16 * HOP_BITS]).reshape(-1, HOP_WORDS)
    found = trace(planes, _packed(reference), 1000, 64)
    assert found.offsets[:2].tolist() == [offset, offset]
    assert found.gains[:2].min() > 10 > 3 > found.gains[2:].max()
    assert found.correlations[:16].min() > 0.9 > 0.4 > found.correlations[16:].max()


@given(st.lists(st.integers(0, 40), min_size=1, max_size=20))
def test_a_ring_keeps_the_recent_rows_and_refuses_the_future(counts):
    ring = RingBuffer(np.int64, (), keep=8)
    for count in counts:
        first = ring.end
        ring.grow(count)[:] = np.arange(first, first + count)
        assert ring.read(first - 8, ring.end).tolist() == np.arange(first - 8, ring.end).clip(0).tolist()
    with pytest.raises(IndexError):
        ring.read(ring.end, ring.end + 1)


def test_rounding_errs_only_on_the_bits_that_are_set():
    weights, bits = np.random.default_rng(0).exponential(1, (50, 128)), np.zeros((50, 128), np.uint8)
    scores = np.zeros((1, 50), np.float32)
    add_lines_scores(_weights(-weights, np.ones(50)), _packed(bits), 1, np.zeros(1), np.ones(1), scores)
    assert scores[0] == pytest.approx(1, abs=1e-4)
