import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.errors import AirtallyError
from store.index import Index
from store.index.replica import PieceLister, Replica, content
from tests.support.index import SCHEMES, addition, contents, rebuild, stored_waveforms


def add(index, *names, seed=0):
    additions = [addition(name, seed, frames=2) for name in names]
    with index.writer() as writer:
        if not writer.snapshot.models:
            writer.set_methods(SCHEMES)
        writer.change(add=[replace(new, origin=replace(new.origin, audio_digest=str(seed))) for new in additions])


def copy(index, replica, most=None, edition=None):
    """The names of the pieces that it took. After `most` it breaks off."""
    snapshot, moved = index.snapshot(), []
    edition = edition or PieceLister().edition(snapshot)
    while lacking := replica.lacking(edition):
        for name in lacking:
            if len(moved) == most:
                return moved
            with content(index, snapshot, edition, name) as piece:
                (replica.incoming / name).write_bytes(piece.read())
            moved.append(name)
    replica.adopt(edition)
    return moved


def kinds(names):
    return sorted("segment" if name.endswith((".mdb", ".sparse")) else name.partition("-")[0] for name in names)


def assert_alike(index, folder):
    ours, theirs = Index(folder).snapshot(), index.snapshot()
    assert contents(ours) == contents(theirs)
    assert ours.decision_model == theirs.decision_model
    assert stored_waveforms(Index(folder)) == stored_waveforms(index) == len(ours) - ours.manifest.copies
    assert (ours.models, ours.next_number, list(ours.entries())) == (
        theirs.models,
        theirs.next_number,
        [*theirs.entries()],
    )
    assert {path.name for path in (folder / "index/segments").iterdir()} == {part.file for part in ours.manifest.parts}


NAMES = st.sampled_from("abcde")
ACTIONS = ["add", "add", "add a copy", "remove", "retitle", "merge", "rebuild", "decide", "start afresh"]
STEPS = st.tuples(st.sampled_from(ACTIONS), NAMES, st.booleans())


@given(st.lists(STEPS, max_size=8))
def test_a_replica_follows_any_changes(steps):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        index, replica, lister = Index(folder / "hub"), Replica(folder / "node"), PieceLister()
        for seed, (step, name, copied) in enumerate(steps):
            if step == "start afresh":  # Numbers are then given again, to other audio.
                index, lister = Index(folder / f"hub-{seed}"), PieceLister()
            if step in ("add", "add a copy", "start afresh"):
                add(index, name, seed=seed)
            if step == "add a copy":
                add(index, f"copy {seed}")
            if step == "rebuild":
                rebuild(index, seed)
            with index.writer() as writer:
                if step == "remove":
                    writer.change(remove=[name])
                elif step == "retitle" and (entry := writer.snapshot.find(name)):
                    writer.change(
                        update=[replace(entry, reference=replace(entry.reference, metadata={"title": "new"}))]
                    )
                elif step == "add a copy":
                    writer.fold({writer.snapshot.find(f"copy {seed}").number: writer.snapshot.find(name).number})
                elif step == "decide":
                    writer.set_decision_model(None if name == "a" else name.encode())
                elif step == "merge":
                    writer.merge()
            assert lister.edition(index.snapshot()) == PieceLister().edition(index.snapshot())
            if copied:
                copy(index, replica)
        copy(index, replica)
        assert_alike(index, folder / "node")


def test_only_what_is_lacking_moves(tmp_path):
    index = Index(tmp_path / "hub")
    add(index, *(f"song-{number}" for number in range(1100)))
    first = copy(index, Replica(tmp_path / "node"), most=10)
    rest = copy(index, Replica(tmp_path / "node"))
    assert kinds(first + rest) == ["entries"] * 2 + ["model"] * 2 + ["segment"] + ["waveforms"] * 19
    assert copy(index, Replica(tmp_path / "node")) == []

    add(index, "new")
    assert kinds(copy(index, Replica(tmp_path / "node"))) == ["entries", "segment", "waveforms"]
    with index.writer() as writer:
        writer.change(remove=["song-5"])
    assert kinds(copy(index, Replica(tmp_path / "node"))) == ["entries"]
    assert_alike(index, tmp_path / "node")


def test_a_replica_gets_renewed_waveforms_and_those_of_heirs(tmp_path):
    index, replica = Index(tmp_path / "hub"), Replica(tmp_path / "node")
    add(index, "a", "b", "c")
    copy(index, replica)
    with index.writer() as writer:
        writer.fold({1: 0, 2: 0})
    rebuild(index, seed=1)
    copy(index, replica)
    assert_alike(index, tmp_path / "node")
    with index.writer() as writer:
        writer.change(remove=["a"])
    copy(index, replica)
    assert_alike(index, tmp_path / "node")
    assert bytes(Index(tmp_path / "node").snapshot().waveform(1)) == addition("a", 1).fingerprints.waveform


def test_a_piece_is_never_a_path(tmp_path):
    index = Index(tmp_path / "hub")
    add(index, "song")
    edition = PieceLister().edition(index.snapshot())
    edition.segments.append("../elsewhere")
    with pytest.raises(AirtallyError, match="no plain file"):
        Replica(tmp_path / "node").lacking(edition)
