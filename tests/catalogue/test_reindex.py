import shutil

import numpy as np

from monitor.audio import read_file
from monitor.catalogue import Catalogue
from monitor.catalogue.methods import load_methods
from monitor.recognition.fingerprint.describe import describe
from monitor.recognition.fingerprint.model_file import ModelFile
from monitor.recognition.fingerprint.registry import SHIPPED_MODELS, shipped_model
from monitor.recognition.search.matcher import Matcher
from tests.support.catalogue import write_wav


def decision_model(trained_by):
    shipped = ModelFile.from_bytes((SHIPPED_MODELS / "decision.npz").read_bytes())
    return ModelFile("decision", shipped.tables, {"by": trained_by}).to_bytes()


def test_reindex_changes_the_methods_without_the_source_files(run, music, listed, tmp_path):
    music("a.wav", 1), music("b.wav", 2)
    run("add", "music", "--methods", "ceps")
    fresh = Catalogue(tmp_path / "fresh", ["edf"])
    for name in "ab":
        fresh.add_file(f"music/{name}.wav")
    shutil.rmtree("music")
    index, rows = Catalogue("data").index, listed()
    before = index.snapshot()
    assert run("reindex", "--methods", "edf").stdout == "2 reindexed with edf\n"
    assert listed() == rows
    (segment,), (expected,) = index.snapshot().segments, fresh.index.snapshot().segments
    assert segment.numbers.tolist() == before.segments[0].numbers.tolist()
    assert np.bitwise_count(segment.postings["edf"].codes ^ expected.postings["edf"].codes).mean() < 1
    assert list(before.segments[0].postings) == ["ceps"]


def test_a_users_model_is_kept_until_methods_are_named(run, music, tmp_path):
    shipped = shipped_model("ce-edf")
    own = ModelFile("ce-edf", ModelFile.from_bytes(shipped).tables, {"by": "the user"}).to_bytes()
    (tmp_path / "own.npz").write_bytes(own)
    assert run("add", music("a.wav", 1), "--methods", "edf", "--model", "own.npz").status == 2
    run("add", "music", "--model", "own.npz")
    run("reindex")
    assert Catalogue("data").models() == {"ce-edf": own}
    run("reindex", "--methods", "edf,ce-edf")
    assert Catalogue("data").models()["ce-edf"] == shipped
    run("reindex", "--model", "own.npz")
    assert Catalogue("data").models() == {"edf": shipped_model("edf"), "ce-edf": own}


def test_a_lost_copy_is_named_and_leaves_the_index_as_it_was(run, music):
    music("a.wav", 1), music("b.wav", 2)
    run("add", "music")
    catalogue = Catalogue("data")
    catalogue.copy_path("b").unlink()
    generation = catalogue.index.generation()
    outcome = run("reindex")
    assert outcome.status == 1
    assert "the copy of 'b' cannot be read" in outcome.stderr
    assert catalogue.index.generation() == generation


def test_references_may_come_and_go_during_a_reindex(tmp_path, song):
    catalogue = Catalogue(tmp_path, ["edf"])
    for seed, name in enumerate("abc"):
        catalogue.add_samples(song(seed), name)

    def meddle(done, total):
        if (done, total) == (1, 3):
            catalogue.remove(["a", "c"])
            catalogue.add_samples(song(4), "d")

    Catalogue(tmp_path, ["ceps"]).reindex(progress=meddle)
    snapshot = catalogue.index.snapshot()
    living = [snapshot.reference(n).id for segment in snapshot.segments for n in segment.numbers[segment.alive]]
    assert (list(snapshot.models), sorted(living)) == (["ceps"], ["b", "d"])


def test_reindex_renews_the_waveforms(tmp_path, song):
    catalogue = Catalogue(tmp_path)
    catalogue.add_samples(song(1), "a")
    before = catalogue.index.snapshot()
    write_wav(catalogue.copy_path("a"), song(2))
    catalogue.reindex()
    expected = describe(read_file(catalogue.copy_path("a")), load_methods(catalogue.models())).waveform
    assert bytes(catalogue.index.snapshot().waveform(0)) == expected != bytes(before.waveform(0))


def test_a_decision_model_is_kept_until_the_shipped_one_is_asked_for(run, music, tmp_path):
    def stored(data="data"):
        return Matcher(Catalogue(data).index.snapshot()).decision_model

    first, second = decision_model("first"), decision_model("second")
    (tmp_path / "first.npz").write_bytes(first), (tmp_path / "second.npz").write_bytes(second)
    assert run("add", music("a.wav", 1), "--model", "first.npz").stderr == ""
    assert (stored(), list(Catalogue("data").models())) == (first, ["learned"])
    run("reindex", "--methods", "edf")
    run("backup", "backup")
    assert stored() == stored("backup") == first
    assert run("reindex", "--model", "second.npz").stdout == "1 reindexed with edf\n"
    assert stored() == second
    assert run("reindex", "--model", "first.npz", "--shipped-decision").status == 2
    assert run("add", "music", "--model", "first.npz", "--model", "second.npz").status == 2
    run("reindex", "--shipped-decision")
    assert stored() is None
    run("add", "music", "--model", "first.npz")
    assert stored() == first


def test_a_damaged_decision_model_is_refused(run, music, tmp_path):
    (tmp_path / "own.npz").write_bytes(ModelFile("decision", {}, {}).to_bytes())
    outcome = run("add", music("a.wav", 1), "--model", "own.npz")
    assert (outcome.status, "own.npz: the decision model" in outcome.stderr) == (1, True)
