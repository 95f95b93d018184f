import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue
from monitor.demo import synth
from tests.support.catalogue import write_wav


def noisy(samples, noise=0.0001):
    return samples / 4 + np.random.default_rng(0).normal(0, noise, len(samples))


@pytest.mark.parametrize("delay", [0, 1, 4, 515])
def test_copies_and_parts_are_noticed_at_any_alignment(catalogue, tmp_path, song, delay):
    own, original = Catalogue(catalogue.copy(tmp_path)), catalogue.audio["song-1"]
    cases = {
        "duplicates song-1": np.concatenate([np.zeros(RATE_HZ + delay), original]),
        "is part of song-1, at 0:12": original[12 * RATE_HZ + delay :][: 2 * RATE_HZ],
        "contains spot-2, at 0:03": np.concatenate([song(100)[delay:], catalogue.audio["spot-2"], song(101)]),
    }
    for note, samples in cases.items():
        assert own.add_samples(noisy(samples), "new").notes == (note,)
        own.remove("new")
    (note,) = own.add_samples(noisy(cases["duplicates song-1"], noise=0.0005), "poor copy").notes
    assert note.endswith(" song-1")


@pytest.mark.parametrize("methods", ["learned", "edf"])
def test_overlaps_within_one_batch_are_warnings(run, tmp_path, song, methods):
    for name, samples in {"a": song(1), "b": noisy(song(1)), "c": song(2)}.items():
        write_wav(tmp_path / "music" / f"{name}.wav", samples)
    outcome = run("add", "music", "--methods", methods)
    assert (outcome.status, outcome.stderr) == (0, "airtally: warning: b duplicates a\n")


def test_another_ending_or_another_voice_on_the_same_bed_is_no_duplicate(tmp_path):
    own, spot = Catalogue(tmp_path), synth.spot(1, 15, bed=7)
    own.add_samples(spot, "first")
    assert own.add_samples(synth.spot(2, 15, bed=7), "other voice").notes == ()
    other_ending = np.concatenate([spot[: 12 * RATE_HZ], synth.voice(3, 3)])
    assert own.add_samples(other_ending, "other ending").notes == ("shares 12 s with first",)


def test_a_replacement_is_no_duplicate_of_what_it_replaces(tmp_path, song):
    own = Catalogue(tmp_path)
    own.add_samples(song(1), "a")
    assert own.add_samples(noisy(song(1)), "a", replace=True).notes == ()
