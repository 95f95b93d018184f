import os
import shutil

import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue, IdTakenError, Source, UnknownReferenceError, adding, preparing
from tests.support.catalogue import write_wav
from tests.support.encoding import encode


def copies(tmp_path):
    return sorted((tmp_path / "data").rglob("*.flac"))


def test_an_id_is_the_path_below_the_folder_or_the_name_of_the_file(run, music, listed, tmp_path, song):
    music("a.wav", 1), music("pop/b.v2.WAV", 2)
    write_wav(tmp_path / "elsewhere/c.wav", song(3))
    outcome = run("add", "music", "elsewhere/c.wav")
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "3 added\n", "")
    assert [(name, row["kind"], row["duration"]) for name, row in listed().items()] == [
        ("a", "music", 3),
        ("c", "music", 3),
        ("pop/b.v2", "music", 3),
    ]


def test_a_file_past_the_limit_of_length_is_refused_before_it_is_decoded(run, music, monkeypatch):
    music("a.wav", 1)
    monkeypatch.setattr(preparing, "MAX_DURATION_S", 1)
    monkeypatch.delattr(preparing, "stream_file")
    outcome = run("add", "music")
    assert (outcome.status, outcome.stderr) == (1, "airtally: music/a.wav: it is longer than the limit of 1 s\n")


def test_names_in_any_script_work(run, music, listed):
    names = ["東京/夜", "Привет", "أغنية", "🎵 100% 'a' \"b\"", "-", "http:x", os.fsdecode(b"caf\xe9")]
    for seed, name in enumerate(names):
        music(f"{name}.wav", seed)
    assert run("add", "music").status == 0
    assert set(listed()) == {*names[:-1], "caf\\xe9"}
    assert run("remove", "東京/夜", "caf\\xe9").status == 0
    assert len(listed()) == len(names) - 2


def test_covers_hidden_files_circular_links_and_the_data_folder_are_passed_over(run, music, listed, tmp_path):
    folder = music("a.wav", 1).parent
    for name in ("cover.jpg", "._a.wav"):
        (folder / name).write_bytes(b"no audio")
    (folder / "again").symlink_to(folder)
    for summary in ("1 added\n", "1 unchanged\n"):
        outcome = run("add", ".")
        assert (outcome.status, outcome.stdout) == (0, summary)
        assert "cover.jpg" in outcome.stderr
    assert list(listed()) == ["music/a"]


def test_bad_files_get_a_line_each_and_do_not_stop_the_rest(run, music, listed, tmp_path):
    folder = music("good.wav", 1).parent
    (folder / "empty.mp3").touch()
    (folder / "page.mp3").write_text("<html>Not found</html>")
    (folder / "cut.wav").write_bytes((folder / "good.wav").read_bytes()[:30_000])
    music("x" * 250 + "/" + "y" * 250 + ".wav", 2)
    outcome = run("add", "music", "absent.wav")
    assert outcome.status == 1
    lines = outcome.stderr.splitlines()
    assert len(lines) == 5
    for name in ("empty.mp3", "page.mp3", "cut.wav", "absent.wav", "yy.wav"):
        assert sum(name in line for line in lines) == 1
    assert list(listed()) == ["good"]
    assert len(copies(tmp_path)) == 1


def test_nothing_is_created_when_nothing_can_be_added(run, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "bare").mkdir()
    assert run("add", "empty.wav", "bare").status == 1
    assert run("remove", "a").status == run("reindex").status == 1
    assert run("add", "empty.wav", "--methods", "nonsense").status == 2
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def test_silence_is_added_with_a_warning(run, tmp_path):
    outcome = run("add", write_wav(tmp_path / "quiet.wav", np.zeros(2 * RATE_HZ)))
    assert outcome.status == 0
    assert "quiet is silent" in outcome.stderr


def test_the_same_file_again_is_not_decoded_and_changes_only_the_kind(run, music, listed, tmp_path, monkeypatch):
    music("a.wav", 1)
    run("add", "music")
    index, before = Catalogue(tmp_path / "data").index, copies(tmp_path)
    generation = index.generation()
    monkeypatch.delattr(preparing, "stream_file")
    assert run("add", "music").stdout == "1 unchanged\n"
    assert index.generation() == generation
    assert run("add", "music", "--kind", "spot").stdout == "1 updated\n"
    assert run("add", "music").stdout == "1 unchanged\n"
    assert listed()["a"]["kind"] == "spot"
    assert (index.snapshot().next_number, copies(tmp_path)) == (1, before)


def test_other_audio_under_a_taken_id_names_both_files_unless_it_is_to_replace(run, music, listed, tmp_path, song):
    music("a.wav", 1)
    write_wav(tmp_path / "new/a.wav", song(2, 2))
    for paths in (["music", "new"], ["new"]):
        outcome = run("add", *paths)
        assert outcome.status == 1
        assert "new/a.wav" in outcome.stderr
        assert "music/a.wav" in outcome.stderr
        assert listed()["a"]["duration"] == 3
    assert run("add", "new", "--replace").stdout == "1 replaced\n"
    assert listed()["a"]["duration"] == 2
    assert len(copies(tmp_path)) == 1


def test_other_audio_goes_by_its_own_tags_and_what_it_inherits_is_named(run, listed, tmp_path, song):
    def add(seed):
        (tmp_path / "a.mp3").write_bytes(encode(song(seed, 2), tags={"title": "Own"}))
        return run("add", "a.mp3", "--replace")

    add(1)
    run("edit", "a", "title=Winter", "ad_id=OLD1")
    assert add(1).stderr == "" and listed()["a"]["title"] == "Winter"
    assert "a keeps from the audio that it replaces: ad_id 'OLD1'." in add(2).stderr
    assert (listed()["a"]["title"], listed()["a"]["ad_id"]) == ("Own", "OLD1")


def test_an_edit_refuses_a_near_miss_of_a_standard_field(run, music, listed):
    music("a.wav", 1)
    run("add", "music")
    for slip, field in ("advertizer", "advertiser"), ("Titel", "title"), ("campain", "campaign"), ("lable", "label"):
        outcome = run("edit", "a", "artist=Ann", f"{slip}=X")
        assert outcome.status == 2 and f"did you mean {field!r}" in outcome.stderr
    assert listed()["a"]["artist"] is None
    assert run("edit", "a", "iswc=T1", "campaign_id=7", "artist2=Bo", "subtitle=S", "advertizer=").status == 0


def test_adding_again_restores_a_lost_copy(run, music, tmp_path):
    music("a.wav", 1)
    run("add", "music")
    shutil.rmtree(tmp_path / "data/audio")
    assert run("add", "music").status == 0
    assert Catalogue(tmp_path / "data").copy_path("a").exists()


def test_methods_apply_only_when_the_catalogue_is_created(run, music, tmp_path):
    run("add", music("a.wav", 1), "--methods", "edf,ceps")
    outcome = run("add", music("b.wav", 2), "--methods", "edf")
    assert outcome.status == 0
    assert "reindex" in outcome.stderr
    assert list(Catalogue(tmp_path / "data").index.snapshot().models) == ["edf", "ceps"]


def test_remove_needs_no_source_file_and_removes_all_or_nothing(run, music, listed, tmp_path):
    music("a.wav", 1), music("b.wav", 2)
    run("add", "music")
    shutil.rmtree(tmp_path / "music")
    outcome = run("remove", "a", "nobody")
    assert (outcome.status, outcome.stderr) == (1, "airtally: there is no reference 'nobody'\n")
    assert list(listed()) == ["a", "b"]
    assert run("remove", "a").status == 0
    assert list(listed()) == ["b"]
    assert copies(tmp_path) == [Catalogue(tmp_path / "data").copy_path("b")]


def test_an_interrupted_add_keeps_what_was_done(tmp_path, song):
    def interrupt(done):
        if done == 3:
            raise KeyboardInterrupt

    catalogue = Catalogue(tmp_path / "data")
    sources = [Source(song(seed), "samples", str(seed)) for seed in range(4)]
    with pytest.raises(KeyboardInterrupt):
        list(catalogue.add(sources, progress=interrupt))
    assert len(copies(tmp_path)) == catalogue.page().total == 2
    assert [added.change for added in catalogue.add(sources)] == ["unchanged", "unchanged", "added", "added"]


def test_an_add_that_a_reindex_overtakes_follows_the_new_methods(tmp_path, song):
    catalogue = Catalogue(tmp_path, ["edf"])
    catalogue.add_samples(song(1), "a")
    list(catalogue.add([Source(song(2), "samples", "b")], progress=lambda _: Catalogue(tmp_path, ["ceps"]).reindex()))
    (segment,) = catalogue.index.snapshot().segments
    assert (list(segment.postings), len(segment.numbers)) == (["ceps"], 2)


def test_workers_and_batches_give_the_same_index_as_one_process(tmp_path, music, monkeypatch):
    sources = [Source(music(f"{seed}.wav", seed), "file", str(seed)) for seed in range(4)]
    alone, together = Catalogue(tmp_path / "alone", ["edf"]), Catalogue(tmp_path / "together", ["edf"])
    list(alone.add(sources))
    monkeypatch.setattr(adding, "_BYTES_A_WORKER", 1)
    monkeypatch.setattr(adding, "_BATCH_S", 0)
    list(together.add(sources, workers=2))
    (expected,), (segment,) = alone.index.snapshot().segments, together.index.snapshot().segments
    for name in ("bucket_starts", "frames", "codes"):
        assert np.array_equal(getattr(segment.postings["edf"], name), getattr(expected.postings["edf"], name))


def test_references_are_edited_searched_and_paged(catalogue, tmp_path, song):
    own = Catalogue(catalogue.copy(tmp_path))
    own.update("song-2", kind="spot", metadata={"title": "Étoile", "isrc": "zz-aaa-26-00009", "album": ""})
    assert own.get("song-2").metadata == {"title": "Étoile", "isrc": "ZZAAA2600009"}
    assert [reference.id for reference in own.page("etoile").references] == ["song-2"]
    page = own.page(kind="spot", after="song-2", limit=1)
    assert ([reference.id for reference in page.references], page.total) == (["spot-1"], 3)
    with pytest.raises(UnknownReferenceError):
        own.update("nobody", kind="spot")
    with pytest.raises(IdTakenError):
        own.add_samples(song(9), "song-1")
