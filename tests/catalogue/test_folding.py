"""A recording is stored once, however many references name it."""

import numpy as np
import pytest
import soxr

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue, Source
from monitor.catalogue.folding import CopyFinder
from monitor.demo import synth
from monitor.recognition.recognizer import Matcher, Recognizer
from tests.support.catalogue import write_wav
from tests.support.encoding import encode

SPOT = synth.spot(1, 6)


def holders(catalogue):
    """The ids of each stored recording's copies, by the id of its holder."""
    snapshot = catalogue.index.snapshot()
    numbers = [number for segment in snapshot.segments for number in segment.numbers[segment.alive]]
    return {snapshot.reference(number).id: list(snapshot.copies(number).values()) for number in numbers}


def billed(catalogue, samples):
    recognizer = Recognizer(Matcher(catalogue.index.snapshot()))
    sightings = recognizer.feed(np.pad(samples, 2 * RATE_HZ)) + recognizer.finish()
    return [(each.reference.id, each.copies) for each in sightings if each.state == "ended"]


def add_spots(catalogue, audio):
    return list(catalogue.add([Source(samples, name, name, "spot") for name, samples in audio.items()]))


def changed(start_s, seconds, other):
    samples, stretch = SPOT.copy(), slice(round(start_s * RATE_HZ), round((start_s + seconds) * RATE_HZ))
    samples[stretch] = other[stretch]
    return samples


def test_a_hundred_copies_in_one_batch_are_one_recording(tmp_path):
    catalogue, names = Catalogue(tmp_path), [f"{number:03}" for number in range(100)]
    outcomes = add_spots(catalogue, {name: np.pad(SPOT, (int(name) % 10 * 301, 0)) for name in names})
    assert {outcome.notes for outcome in outcomes[1:]} == {("duplicates 000",)}
    assert holders(catalogue) == {"000": names[1:]}
    assert billed(catalogue, SPOT) == [("000", tuple(names[1:]))]
    assert len(catalogue.index.snapshot()) == catalogue.page().total == 100


@pytest.mark.parametrize(("codec", "format", "bit_rate"), [("libmp3lame", "mp3", 64000), ("aac", "adts", 96000)])
def test_another_encoding_with_another_lead_in_is_a_copy(tmp_path, codec, format, bit_rate):
    catalogue, path = Catalogue(tmp_path / "data"), tmp_path / "again"
    samples = np.pad(soxr.resample(SPOT, RATE_HZ, 44100), (55_555, 0)) / 2
    path.write_bytes(encode(samples, 44100, codec, format, bit_rate=bit_rate))
    catalogue.add_samples(SPOT, "first")
    catalogue.add_file(path)
    assert holders(catalogue) == {"first": ["again"]}
    assert catalogue.add_file(path).change == "unchanged"
    assert holders(catalogue) == {"first": ["again"]}


@pytest.mark.parametrize(
    "version",
    [
        changed(3, 0.2, synth.spot(2, 6)),
        changed(3, 0.1, np.zeros_like(SPOT)),
        changed(3, 0.3, SPOT + synth.voice(2, 6) / 4),
        changed(5.7, 0.3, synth.spot(2, 6)),
        np.concatenate([synth.voice(2, 6)[: RATE_HZ // 3], SPOT]),
        SPOT[: -RATE_HZ // 2],
    ],
    ids=["another word", "a muted word", "a faint word on top", "another last word", "a word before", "cut short"],
)
def test_a_version_is_never_a_copy(tmp_path, version):
    catalogue = Catalogue(tmp_path)
    add_spots(catalogue, {"first": SPOT, "version": version})
    assert holders(catalogue) == {"first": [], "version": []}


def test_the_next_name_takes_over_without_any_audio(tmp_path):
    catalogue = Catalogue(tmp_path)
    add_spots(catalogue, dict.fromkeys("abcd", SPOT))
    for name in "abcd":
        catalogue.copy_path(name).unlink()
    catalogue.remove("a")
    assert billed(catalogue, SPOT) == [("b", ("c", "d"))]
    catalogue.add_samples(synth.spot(2, 6), "b", replace=True)
    assert holders(catalogue) == {"b": [], "c": ["d"]}
    assert billed(catalogue, SPOT) == [("c", ("d",))]


def test_music_and_spots_are_stored_apart(tmp_path):
    catalogue = Catalogue(tmp_path)
    add_spots(catalogue, dict.fromkeys("ab", SPOT))
    catalogue.add_samples(SPOT, "song", kind="music")
    assert holders(catalogue) == {"a": ["b"], "song": []}
    catalogue.update("b", kind="music")
    catalogue.reindex()
    assert holders(catalogue) == {"a": [], "b": ["song"]}


def test_reindex_folds_the_copies_that_were_stored_apart(run, tmp_path, monkeypatch):
    for name, samples in {"a": SPOT, "b": synth.spot(2, 6), "c": np.pad(SPOT, 999)}.items():
        write_wav(tmp_path / "spots" / f"{name}.wav", samples)
    with monkeypatch.context() as patch:
        patch.setattr(CopyFinder, "among", lambda *_: None)
        run("add", "spots")
    outcome = run("reindex")
    assert (outcome.stdout, outcome.stderr) == ("3 reindexed with learned\n", "airtally: warning: c duplicates a\n")
    assert run("reindex").stderr == ""
    assert holders(Catalogue("data")) == {"a": ["c"], "b": []}


def test_a_copy_and_the_body_are_found_among_many_versions(tmp_path):
    catalogue, tags = Catalogue(tmp_path), synth.song(7, 100).reshape(100, -1)
    versions = {f"{number}": np.concatenate([SPOT, tag]) for number, tag in enumerate(tags)}
    outcomes = add_spots(catalogue, versions)
    assert all(outcome.notes for outcome in outcomes[1:])
    assert catalogue.add_samples(versions["17"] / 2, "again", kind="spot").notes == ("duplicates 17",)
    assert len(holders(catalogue)) == 100
    assert catalogue.add_samples(SPOT, "body", kind="spot").notes[0].startswith("is part of ")
