import os
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.errors import AirtallyError
from store.index import Index, manifest, policy
from store.index.records import Reference
from store.index.segments import Described
from tests.support.index import SCHEMES, addition, contents, expected, rebuild, stored_waveforms


@pytest.fixture
def index(tmp_path):
    index = Index(tmp_path)
    with index.writer() as writer:
        writer.set_methods(SCHEMES)
    return index


def test_a_folder_without_a_catalogue_reads_as_empty_and_stays_untouched(tmp_path):
    snapshot = Index(tmp_path / "data").snapshot()
    assert (snapshot.generation, snapshot.segments, snapshot.models, snapshot.duration_s) == (0, (), {}, 0)
    assert snapshot.find("a") is None
    assert not list(snapshot.entries())
    assert not list(tmp_path.iterdir())


@given(st.lists(st.tuples(st.sampled_from(["add", "add", "remove", "merge"]), st.sets(st.sampled_from("abcdef")))))
def test_any_history_leaves_exactly_the_living_references(tmp_path_factory, steps):
    index, model = Index(tmp_path_factory.mktemp("data")), {}
    with index.writer() as writer:
        writer.set_methods(SCHEMES)
        for seed, (action, ids) in enumerate(steps[:8]):
            if action == "add":
                new = {name: addition(name, seed) for name in sorted(ids)}
                writer.change(add=list(new.values()))
                model |= new
            elif action == "remove":
                writer.change(remove=sorted(ids))
                model = {name: each for name, each in model.items() if name not in ids}
            else:
                writer.merge()
                assert len(writer.snapshot.segments) == min(1, len(model))
    snapshot = index.snapshot()
    assert contents(snapshot) == expected(model.values())
    assert snapshot.duration_s == pytest.approx(sum(each.reference.duration_s for each in model.values()))
    assert len(snapshot) == len(model)
    assert len(list((index.folder / "segments").iterdir())) == len(snapshot.segments)


@pytest.mark.parametrize("frames", [1, 3, 700, 5000])
def test_arrays_are_aligned_and_read_only(index, frames):
    with index.writer() as writer:
        writer.change(add=[addition("a", frames=frames)])
    snapshot = index.snapshot()
    (segment,) = snapshot.segments
    postings = segment.postings["wide"]
    waveform = np.frombuffer(snapshot.waveform(segment.numbers[0]), np.uint8)
    for array in (postings.bucket_starts, postings.frames, postings.carried, postings.codes, waveform):
        assert array.ctypes.data % 8 == 0
        assert array.flags.c_contiguous
        assert not array.flags.writeable


def test_a_snapshot_outlives_the_removal_and_merging_of_all_that_it_holds(index):
    first = [addition("a", frames=5000), addition("b")]
    with index.writer() as writer:
        writer.change(add=first)
    snapshot = index.snapshot()
    with index.writer() as writer:
        writer.change(add=[addition("c")], remove=["a"])
        writer.merge()
    assert index.generation() > snapshot.generation
    assert contents(snapshot) == expected(first)


def test_numbers_survive_merging_and_are_never_given_again(index):
    with index.writer() as writer:
        writer.change(add=[addition("a"), addition("b")])
        writer.change(remove=["b"])
        writer.change(add=[addition("c")])
        writer.merge()
    assert {entry.reference.id: entry.number for entry in index.snapshot().entries()} == {"a": 0, "c": 2}


def test_search_ignores_case_accents_and_the_order_of_words(index):
    with index.writer() as writer:
        writer.change(add=[addition("b"), addition("a"), addition("c")])
        reference = Reference("b", "spot", 1, {"title": "Café Noir", "artist": "ЖУК"})
        writer.change(update=[replace(writer.snapshot.find("b"), reference=reference)])
    snapshot = index.snapshot()
    assert snapshot.search() == [1, 0, 2]
    assert snapshot.search("жук CAFE") == snapshot.search(kind="spot") == [0]
    assert snapshot.search("cafe", "music") == snapshot.search("cafe blanc") == []


def test_writers_take_turns_while_readers_see_only_whole_changes(index, tmp_path):
    def write(prefix):
        for count in range(8):
            with Index(tmp_path).writer() as writer:
                writer.change(add=[addition(f"{prefix}{count}")])
                writer.merge()

    threads = [threading.Thread(target=write, args=[prefix]) for prefix in "abc"]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        snapshot = index.snapshot()
        assert sum(segment.alive.sum() for segment in snapshot.segments) == len(snapshot.search())
        threads[0].join(0.002)
    assert contents(index.snapshot()) == expected(addition(f"{p}{count}") for p in "abc" for count in range(8))


def test_a_rebuild_takes_in_what_changed_meanwhile(index):
    def described(entries):
        fresh = {entry.number: addition(entry.reference.id).fingerprints for entry in entries}
        return [Described(entry.number, entry.reference.duration_s, fresh[entry.number]) for entry in entries]

    with index.writer() as writer:
        writer.change(add=[addition("a"), addition("b")])
    with index.rebuild({"wide": SCHEMES["wide"]}) as rebuild:
        rebuild.add(described(rebuild.missing(index.snapshot())))
        with pytest.raises(AirtallyError, match="being rebuilt"), index.rebuild(SCHEMES):
            pass
        with index.writer() as writer:
            writer.change(add=[addition("c")], remove=["a"])
            assert not rebuild.publish(writer)
        rebuild.add(described(rebuild.missing(index.snapshot())))
        with index.writer() as writer:
            assert rebuild.publish(writer)
    assert index.snapshot().models == {"wide": SCHEMES["wide"].model}
    assert contents(index.snapshot()) == expected([addition("b"), addition("c")], ["wide"])


def test_new_waveforms_take_effect_only_with_the_swap(index):
    with index.writer() as writer:
        writer.change(add=[addition("a")])
    with index.rebuild(SCHEMES) as abandoned:
        abandoned.missing(index.snapshot())
        abandoned.add([Described(0, 1.0, addition("a", 1).fingerprints)])
        assert contents(index.snapshot()) == expected([addition("a")])
    assert stored_waveforms(index) == 1
    before = index.snapshot()
    rebuild(index, seed=2)
    assert contents(before) == expected([addition("a")])
    assert contents(index.snapshot())["a"][1:] == expected([addition("a", 2)])["a"][1:]
    assert stored_waveforms(index) == 1


@given(st.lists(st.dictionaries(st.sampled_from("abcd"), st.sampled_from(["music", "spot", None])), max_size=4))
def test_every_name_keeps_its_recording_whichever_go_or_change_their_kind(tmp_path_factory, changes):
    index, names = Index(tmp_path_factory.mktemp("data")), set("abcd")
    with index.writer() as writer:
        writer.set_methods(SCHEMES)
        writer.change(add=[addition(name) for name in ["other", *"abcd"]])
        writer.fold({2: 1, 3: 1, 4: 1})
        assert writer.snapshot.segments[0].numbers.tolist() == [0, 1]
        for kinds in changes:
            staying = [writer.snapshot.find(name) for name in names if kinds.get(name)]
            update = [replace(e, reference=replace(e.reference, kind=kinds[e.reference.id])) for e in staying]
            remove = [name for name, kind in kinds.items() if not kind]
            writer.change(update=update, remove=remove)
            names -= set(remove)
    found = contents(index.snapshot())
    assert found.keys() == {"other", *names}
    assert all(found[name][1:] == expected([addition("a")])["a"][1:] for name in names)
    assert stored_waveforms(index) == len(found) - index.snapshot().manifest.copies


def test_a_rebuild_describes_a_copy_again_if_its_holder_goes_meanwhile(index):
    with index.writer() as writer:
        writer.change(add=[addition("a"), addition("b"), addition("c")])
        writer.fold({2: 1})
    described = [Described(number, 1.0, addition(name).fingerprints) for number, name in enumerate("ab")]
    with index.rebuild(SCHEMES) as building:
        building.missing(index.snapshot())
        building.add(described, lambda: {1: 0})
        with index.writer() as writer:
            writer.change(remove=["a"])
            assert not building.publish(writer)
        building.add(described[1:])
        with index.writer() as writer:
            assert building.publish(writer)
    assert contents(index.snapshot())["c"][1:] == expected([addition("b")])["b"][1:]


def test_an_index_of_a_later_format_is_refused(index, monkeypatch):
    monkeypatch.setattr(manifest, "FORMAT_VERSION", 0)
    with pytest.raises(AirtallyError, match="newer release"):
        index.snapshot()


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, path.stat().st_size - 4096)])
def test_a_segment_that_is_lost_or_cut_off_is_named(index, harm):
    with index.writer() as writer:
        writer.change(add=[addition("a")])
    del writer
    (path,) = (index.folder / "segments").iterdir()
    harm(path)
    with pytest.raises(AirtallyError, match=path.name):
        index.snapshot()


def _settled(sizes, added):
    while chosen := policy.next_merge([policy.Load(size) for size in sizes], added):
        sizes = [size for at, size in enumerate(sizes) if at not in chosen] + [sum(sizes[at] for at in chosen)]
    return sizes


HOUR = 33 * 3600


def test_growing_in_batches_keeps_the_fewest_segments():
    sizes, counts = [], {}
    for hours in range(20, 1001, 20):
        sizes = _settled([*sizes, 20 * HOUR], 20 * HOUR)
        counts[hours] = len(sizes)
    assert (counts[400], counts[1000]) == (1, 3)


def test_growing_song_by_song_keeps_segments_few_and_seldom_rewrites_a_large_one():
    sizes, large_merges = [], 0
    for _ in range(15_000):
        before, sizes = set(sizes), _settled([*sizes, HOUR // 15], HOUR // 15)
        large_merges += max(set(sizes) - before, default=0) > 100 * HOUR
        assert len(sizes) <= 6
        assert max(sizes) <= policy.MAX_SIZE
    assert large_merges < 30


def test_a_segment_is_rewritten_once_much_of_it_is_dead():
    full = policy.Load(policy.MAX_SIZE)
    assert policy.next_merge([full, policy.Load(9_000_000, 1_000_000)]) == []
    assert policy.next_merge([full, policy.Load(7_000_000, 3_000_000)]) == [1]
