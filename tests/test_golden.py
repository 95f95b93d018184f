"""The events that seeded synthetic air raises, held against those in `golden.json`.

After a change that is meant to alter them, run `python -m tests.test_golden` and read the difference in that file.
"""

import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soxr

from monitor import Catalogue, Listener
from monitor.demo import synth

GOLDEN = Path(__file__).with_name("golden.json")
RATE_HZ = 22050
CHUNK_FRAMES = (1, 4099, 22050, 317, 70001, 0, 9973)

EXACT = ("reference", "kind", "title", "status", "revision", "complete", "interrupted", "within", "copies")
TOLERANCES = {
    "start": 0.15,
    "end": 0.15,
    "alerted_at": 0.6,
    "reference_start": 0.15,
    "reference_end": 0.15,
    "coverage": 0.02,
    "speed": 0.003,
    "pitch": 0.005,
    "confidence": 0.03,
}
"""Processors round differently, so these fields may be off by this much."""
PROVISIONAL = ("kind", "status", "start", "alerted_at")
"""Only these are held of a start or a retraction, whose reference can be either of two versions that tie."""


def song(seed, seconds):
    return synth.song(seed, seconds, RATE_HZ)


def voice(seed, seconds):
    return synth.voice(seed, seconds, RATE_HZ)


def part(samples, start_s, end_s):
    return samples[start_s * RATE_HZ : end_s * RATE_HZ]


def references():
    bed = 0.5 * song(10, 12)
    return {
        "song-1": song(1, 20),
        "song-2": song(2, 20),
        "song-3": song(3, 20),
        "spot-1": synth.spot(1, 10, RATE_HZ),
        "spot-2": synth.spot(2, 15, RATE_HZ),
        "spot-on-song-3": synth.spot(3, 10, RATE_HZ, bed=3),
        "spot-monday": bed + np.concatenate([voice(1, 8), voice(2, 4)]),
        "spot-friday": bed + np.concatenate([voice(1, 8), voice(3, 4)]),
    }


SCENES = {
    "songs": lambda known: [known["song-1"], part(known["song-2"], 5, 17), voice(101, 3), known["song-3"]],
    "a song under speech": lambda known: [0.5 * known["song-2"] + voice(102, 20)],
    "a song that is sped up": lambda known: [soxr.resample(known["song-1"], 1.03, 1)],
    "whole spots": lambda known: [known["spot-1"], known["spot-2"], known["spot-1"]],
    "two versions of a spot": lambda known: [known["spot-friday"], voice(103, 3), known["spot-monday"]],
    "a spot on a known song": lambda known: [known["spot-on-song-3"]],
    "a spot that is cut short": lambda known: [part(known["spot-2"], 0, 9)],
    "a look-alike of a spot": lambda known: [0.5 * song(10, 12) + np.concatenate([voice(1, 8), voice(104, 4)])],
    "unknown music": lambda known: [song(105, 15)],
}


def build(folder):
    catalogue, known = Catalogue(folder), references()
    for name, samples in known.items():
        kind = "spot" if name.startswith("spot") else "music"
        catalogue.add_samples(samples, name, rate_hz=RATE_HZ, kind=kind, metadata={"title": name.title()})
    return catalogue, known


def heard(catalogue, known, scene):
    """A scene's events. Each play is numbered in the order of its first event, in the place of its id."""
    air = np.concatenate([voice(100, 3), *SCENES[scene](known), song(100, 8)])
    listener, events, sizes = Listener(catalogue, rate_hz=RATE_HZ), [], itertools.cycle(CHUNK_FRAMES)
    while len(air):
        chunk, air = np.split(air, [next(sizes)])
        events += listener.feed(chunk)
    events += listener.finish()
    ids = list(dict.fromkeys(event["data"]["id"] for event in events))
    return [{"type": event["type"], "play": ids.index(event["data"]["id"]), **held(event)} for event in events]


def held(event):
    names = (*EXACT, *TOLERANCES) if event["type"] in ("play.ended", "play.amended") else PROVISIONAL
    return {name: event["data"][name] for name in names}


def roughly(event):
    return event | {name: pytest.approx(event[name], abs=TOLERANCES[name]) for name in event.keys() & TOLERANCES}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("golden"))


@pytest.mark.parametrize("scene", SCENES)
def test_the_events_are_the_golden_ones(built, scene):
    golden = json.loads(GOLDEN.read_text("utf-8"))[scene]
    assert heard(*built, scene) == [roughly(event) for event in golden]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        made = build(folder)
        GOLDEN.write_text(json.dumps({scene: heard(*made, scene) for scene in SCENES}, indent=1) + "\n", "utf-8")
