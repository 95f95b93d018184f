"""Which references are deep, with a deep index of a minute or two."""

import numpy as np
import pytest
import soxr

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue, rotation
from monitor.demo import synth
from monitor.ledger import Corrections
from monitor.recognition.recognizer import Matcher, Recognizer
from store.journal import Journal
from tests.support.catalogue import make_music_sparse, sparse_ids
from tests.support.cli import airtally
from tests.support.index import deep_recordings
from tests.support.recorded import NOON


@pytest.fixture
def data(catalogue, tmp_path):
    """Three songs of 30 s, and 16 s of spots."""
    return catalogue.copy(tmp_path / "data")


def plays(data, samples):
    recognizer = Recognizer(Matcher(Catalogue(data).index.snapshot()))
    ended = (each for each in recognizer.feed(samples) + recognizer.finish() if each.state == "ended")
    return sorted(((each.reference.id, round(each.start_s), round(each.end_s)) for each in ended), key=lambda p: p[1])


def test_the_music_that_has_not_aired_for_longest_leaves_and_returns_when_there_is_room(data, monkeypatch):
    monkeypatch.setattr(rotation, "DEEP_S", 108)
    catalogue = Catalogue(data)
    with Journal(data) as journal:
        journal.streams.declare("radio", "UTC")
        for id, start in ("song-2", NOON), ("song-1", NOON + 100):
            Corrections(journal).enter("radio", catalogue.get(id), start, start + 30, "heard")
    catalogue.add_samples(synth.song(4, 30), "song-4")
    assert sparse_ids(data) == {"song-3"}
    catalogue.add_samples(synth.spot(5, 60), "long-spot", kind="spot")
    assert sparse_ids(data) == {"song-2", "song-3", "song-4"}
    catalogue.edit("song-3", kind="spot")
    assert sparse_ids(data) == {"song-1", "song-2", "song-4"}
    catalogue.remove(["long-spot", "song-3"])
    assert sparse_ids(data) == set()


def test_a_recording_returns_to_the_deep_index_as_it_left(data):
    catalogue = Catalogue(data)
    before = dict(deep_recordings(catalogue.index.snapshot()))
    make_music_sparse(data)
    assert sparse_ids(data) == {"song-1", "song-2", "song-3"}
    with catalogue.index.writer() as writer:
        rotation.rotate(writer, data)
    assert dict(deep_recordings(catalogue.index.snapshot())) == before


def test_sparse_songs_are_found_from_their_starts_also_sped_up(data, catalogue):
    make_music_sparse(data)
    faster = soxr.resample(catalogue.audio["song-2"], 1.016, 1)
    excerpt, unknown = catalogue.audio["song-3"][9 * RATE_HZ : 15 * RATE_HZ], synth.song(100, 10)
    air = np.concatenate([unknown, excerpt, catalogue.audio["spot-1"], faster, unknown])
    found = plays(data, air)
    assert [play[0] for play in found] == ["song-3", "spot-1", "song-2"]
    assert np.allclose([play[1:] for play in found], [(10, 16), (16, 26), (26, 56)], atol=1)


def test_a_backup_and_a_removal_keep_the_other_sparse_songs(data, catalogue, tmp_path, monkeypatch):
    monkeypatch.setattr(rotation, "DEEP_S", 0)
    make_music_sparse(data)
    air = np.concatenate([catalogue.audio["song-1"], catalogue.audio["song-2"]])
    assert airtally("backup", tmp_path / "backup", "--data", data).status == 0
    assert airtally("remove", "song-1", "--data", data).status == 0
    assert (sparse_ids(data), plays(data, air)) == ({"song-2", "song-3"}, [("song-2", 30, 60)])
    assert sparse_ids(tmp_path / "backup") == {"song-1", "song-2", "song-3"}
    assert plays(tmp_path / "backup", air) == [("song-1", 0, 30), ("song-2", 30, 60)]


def test_a_copy_of_a_sparse_song_is_noticed_and_reindexing_keeps_both_indexes(data, catalogue, monkeypatch):
    monkeypatch.setattr(rotation, "DEEP_S", 0)
    make_music_sparse(data)
    assert Catalogue(data).add_samples(catalogue.audio["song-1"] / 2, "again").notes == ("duplicates song-1",)
    Catalogue(data).reindex()
    assert sparse_ids(data) == {"song-1", "song-2", "song-3"}
    Catalogue(data).remove("song-1")
    assert plays(data, catalogue.audio["song-1"]) == [("again", 0, 30)]
    Catalogue(data, ["edf"]).reindex()
    assert sparse_ids(data) == set()
