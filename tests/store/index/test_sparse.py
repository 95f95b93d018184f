import os
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from store.errors import AirtallyError
from store.index import Index, manifest, sparse
from store.index.replica import PieceLister, Replica
from tests.store.index.test_replica import assert_alike, copy, kinds
from tests.support.index import ONE_SCHEME, addition, contents, expected, move, stored_waveforms


def made(folder, names, sparse_numbers):
    index = Index(folder)
    with index.writer() as writer:
        writer.set_methods(ONE_SCHEME)
        writer.change(add=[addition(name) for name in names])
        move(writer, sparse_numbers, {})
    return index


ACTIONS = st.sampled_from(["add", "move", "move", "remove", "merge", "replicate"])


@settings(max_examples=25)
@given(st.lists(st.tuples(ACTIONS, st.sets(st.sampled_from("abcdef"), min_size=1)), max_size=8))
def test_any_history_leaves_each_recording_whole_in_one_index_also_in_a_replica(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("data")
    index, replica = made(folder, "abcd", [0, 1, 2]), Replica(folder / "node")
    model, thin = {name: addition(name) for name in "abcd"}, set("abc")
    for seed, (action, ids) in enumerate(steps, 1):
        with index.writer() as writer, mock.patch.object(sparse, "_POSTINGS_A_PIECE", 16):
            if action == "add":
                model |= (new := {name: addition(name, seed) for name in sorted(ids)})
                writer.change(add=list(new.values()))
                thin -= ids
            elif action == "remove":
                writer.change(remove=sorted(ids))
                model, thin = {name: each for name, each in model.items() if name not in ids}, thin - ids
            elif action == "move":
                moved = {writer.snapshot.find(name).number: model[name] for name in ids & model.keys()}
                move(writer, moved, moved)
                thin ^= ids & model.keys()
            elif action == "merge":
                writer.merge()
                assert len(writer.snapshot.sparse_segments) == min(1, len(thin))
        if action == "replicate":
            copy(index, replica)
    wanted = expected(model.values(), ONE_SCHEME)
    for name in thin:
        wanted[name][2]["wide"] = wanted[name][2]["wide"][0], "sparse"
    assert contents(index.snapshot()) == wanted
    assert index.snapshot().deep_s == pytest.approx(sum(model[n].reference.duration_s for n in model.keys() - thin))
    copy(index, replica)
    assert_alike(index, folder / "node")
    assert (
        stored_waveforms(index, manifest.CODES) == stored_waveforms(Index(folder / "node"), manifest.CODES) == len(thin)
    )


def test_a_copy_inherits_a_sparse_recording(tmp_path):
    index = made(tmp_path, "abc", [0, 2])
    with index.writer() as writer:
        writer.fold({1: 0})
        before = contents(writer.snapshot)
        writer.change(remove=["a"])
    after = contents(index.snapshot())
    assert (after["b"][1:], after["c"]) == (before["a"][1:], before["c"])
    assert stored_waveforms(index, manifest.CODES) == 2


def test_a_new_replica_can_search_the_deep_index_before_it_has_the_rest(tmp_path):
    index, replica = made(tmp_path, "abcd", [0, 2, 3]), Replica(tmp_path / "node")
    first = copy(index, replica, edition=PieceLister().edition(index.snapshot()).deep_part())
    assert kinds(first) == ["entries", "model", "segment", "waveforms"]
    partial = Index(tmp_path / "node").snapshot()
    assert bytes(partial.waveform(1)) == addition("b").fingerprints.waveform
    assert (stored_waveforms(Index(tmp_path / "node")), partial.searched_below, replica.is_whole()) == (1, 0, False)
    assert kinds(copy(index, Replica(tmp_path / "node"))) == ["codes", "segment", "waveforms"]
    assert_alike(index, tmp_path / "node")
    assert (Index(tmp_path / "node").snapshot().searched_below, replica.is_whole()) == (4, True)
    with index.writer() as writer:
        move(writer, [2], {2: addition("c")})
    assert kinds(copy(index, replica)) == ["entries", "segment"]


@pytest.mark.parametrize("left_bytes", [0, 20, 4096, 1 << 18])
def test_a_sparse_segment_that_is_cut_off_is_named(tmp_path, left_bytes):
    (path,) = made(tmp_path, "a", [0]).folder.glob("segments/*")
    os.truncate(path, left_bytes)
    with pytest.raises(AirtallyError, match=path.name):
        Index(tmp_path).snapshot()
