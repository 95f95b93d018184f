"""A small catalogue of synthetic songs and spots, made once for all tests."""

import shutil
import wave
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue, rotation
from monitor.demo import synth

SONGS = {"song-1": (1, 30), "song-2": (2, 30), "song-3": (3, 30)}
"""Seed and seconds, by id. Seeds from 100 up are free for audio that must stay unknown."""
SPOTS = {"spot-1": (1, 10), "spot-2": (2, 6)}


def write_wav(path, samples, rate_hz=RATE_HZ):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream, wave.open(stream, "wb") as file:
        file.setparams((1, 2, rate_hz, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    return path


def make_music_sparse(data):
    """Move all songs to the sparse index, as if the catalogue were very large."""
    with mock.patch.object(rotation, "DEEP_S", 0), Catalogue(data).index.writer() as writer:
        rotation.rotate(writer, data)


def sparse_ids(data):
    return {entry.reference.id for entry in Catalogue(data).index.snapshot().entries() if entry.codes_digest}


@dataclass(frozen=True)
class Synthetic:
    data: Path
    """Shared by all tests: only read it."""
    audio: dict
    """Samples by id."""

    def copy(self, to):
        """A data folder of the test's own."""
        return Path(shutil.copytree(self.data, to, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*-lock")))


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    made = Catalogue(tmp_path_factory.mktemp("catalogue"))
    audio = {}
    for name, (seed, seconds) in SONGS.items():
        audio[name] = synth.song(seed, seconds)
        metadata = {"title": f"Song {seed}", "artist": f"Band {seed}", "isrc": f"ZZAAA260000{seed}"}
        made.add_samples(audio[name], name, metadata=metadata)
    for name, (seed, seconds) in SPOTS.items():
        audio[name] = synth.spot(seed, seconds)
        metadata = {"title": f"Spot {seed}", "advertiser": f"Shop {seed}", "ad_id": f"SHOP000{seed}000"}
        made.add_samples(audio[name], name, metadata=metadata)
    return Synthetic(made.data_dir, audio)
