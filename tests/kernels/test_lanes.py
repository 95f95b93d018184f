"""The vectors against numpy, and the kernels on a processor that has no wide registers."""

import json
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.kernels import lanes
from monitor.kernels.lanes import LANES, load, store
from monitor.kernels.sparse import SparseMatrix
from monitor.training.warps import at_speed
from tests.support.air import part, unknown
from tests.support.encoding import encode


@numba.njit
def _on_floats(a, b, out):
    x, y = load(a, 0), load(b, 0)
    store(out, (0, 0), lanes.where(x > y, (x - y) * 2, 0.5) + min(x, y) / max(lanes.magnitudes(x), 1))
    store(out, (1, 0), lanes.roots(lanes.magnitudes(lanes.as_floats(lanes.as_integers(x)))))
    store(out, (2, 0), lanes.evens(x, y))
    store(out, (3, 0), lanes.odds(x, y))
    return lanes.total(x), lanes.lowest(x), lanes.highest(x), lanes.as_bits(x < y)


@numba.njit
def _on_integers(a, b, count, out):
    x, y = lanes.load_first(a, 0, count), load(b, 0)
    store(out, (0, 0), lanes.popcount((x ^ y) & 0xFF0F | y << 3 >> 20))
    store(out, (1, 0), lanes.straddling(x, y, y & 31))
    store(out, (2, 0), lanes.byte_popcounts(y))


@given(st.integers(0, 999))
def test_floats_behave_as_in_numpy(seed):
    (a, b), out = np.random.default_rng(seed).normal(0, 5, (2, LANES)).astype("f4"), np.empty((4, LANES), "f4")
    total, lowest, highest, bits = _on_floats(a, b, out)
    assert out[0] == pytest.approx(np.where(a > b, (a - b) * 2, 0.5) + np.minimum(a, b) / abs(a).clip(1), abs=1e-5)
    assert out[1] == pytest.approx(np.sqrt(abs(np.trunc(a))))
    assert out[2:].T.ravel().tolist() == [*a, *b]
    assert (total, lowest, highest) == pytest.approx((a.sum(), a.min(), a.max()), abs=1e-4)
    assert bits == (a < b) @ (1 << np.arange(LANES))


@given(st.integers(0, 999), st.integers(-3, 20))
def test_integers_behave_as_in_numpy_and_a_partial_load_fills_with_zeros(seed, count):
    (a, b), out = np.random.default_rng(seed).integers(1 << 32, size=(2, LANES), dtype="u4"), np.empty((3, LANES), "u4")
    _on_integers(a, b, count, out)
    a[max(count, 0) :] = 0
    assert out[0].tolist() == np.bitwise_count((a ^ b) & 0xFF0F | b << 3 >> 20).tolist()
    assert out[1].tolist() == ((b.astype("u8") << 32 | a) >> (b & 31)).astype("u4").tolist()
    assert out[2].view("u1").tolist() == np.bitwise_count(b.view("u1")).tolist()


@given(st.integers(0, 999), st.integers(0, 20))
def test_a_sparse_product_is_the_dense_one_and_the_same_in_any_batch(seed, count):
    rng = np.random.default_rng(seed)
    matrix, frames = (
        rng.normal(size=(30, 48)) * (rng.random((30, 48)) < 0.05),
        rng.normal(size=(count, 30)).astype("f4"),
    )
    products = SparseMatrix(matrix).apply(frames)
    assert products == pytest.approx(frames @ matrix, abs=1e-5)
    assert np.array_equal(products[3:], SparseMatrix(matrix).apply(frames[3:]))


def test_the_plainest_processor_finds_the_same_plays(catalogue, tmp_path):
    audio, path = catalogue.audio, tmp_path / "air.mp3"
    songs = part(audio["song-1"], 5, 17), at_speed(part(audio["song-2"], 0, 15), 1.03)
    path.write_bytes(encode(np.concatenate([unknown(4), songs[0], audio["spot-1"], songs[1]])))
    command = [sys.executable, "-m", "monitor", "scan", path, "--data", catalogue.data, "--format", "jsonl"]
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.run(command, env=plain, stdout=subprocess.PIPE, check=True).stdout
    assert [json.loads(line)["reference"] for line in printed.splitlines()] == ["song-1", "spot-1", "song-2"]
