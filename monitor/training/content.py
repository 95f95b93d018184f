"""Fitting the model that tells music from speech."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ, TICK_SAMPLES
from monitor.content.features import SIDE_TICKS, STEP_TICKS, features
from monitor.content.labeller import is_silent
from monitor.content.model import ContentModel
from monitor.content.texture import TextureMeter
from monitor.recognition.fingerprint.block import Blocks
from monitor.recognition.fingerprint.method import Model
from monitor.training import network
from monitor.training.material import Material, require_audio
from monitor.training.programmes import programme
from monitor.training.sounds import Sounds
from monitor.training.trainers import Trained
from store.errors import UsageError

_NEEDED_S = 120
_MOST_CLIPS = 3000
_PROGRAMMES_A_CLIP, _LEAST_PROGRAMMES = 0.6, 20
_SPEECH_WEIGHT = np.float32(2)  # A pause in speech looks like its absence, so speech is given the benefit of the doubt.

Examples = tuple[NDArray[np.float32], NDArray[np.bool_]]
"""The features of steps, and whether each holds music and speech."""


def train(material: Material) -> Trained:
    if not material.speech_paths:
        raise UsageError("content is learnt from music and from talk: give recordings of talk alone with --speech")
    clips, talk = material.clips(_MOST_CLIPS), material.talk(shuffled=False)
    require_audio(sum(len(clip.samples) for clip in clips) / RATE_HZ, _NEEDED_S)
    assert talk is not None
    rng, recordings = np.random.default_rng(material.seed), [clip.samples for clip in clips]
    sounds, made = Sounds(recordings, talk, rng), []
    total = max(_LEAST_PROGRAMMES, round(len(clips) * _PROGRAMMES_A_CLIP))
    for done in range(total):
        made.append(examples(sounds))
        material.progress("Broadcasting", done + 1, total)
    records, holds = joined(made)
    tables = fitted_tables(records, holds, rng)
    right = ((ContentModel(tables).log_odds(records) > 0) == holds).all(axis=1).mean()
    return Trained(tables, {"steps": len(records), "training_steps_right": round(float(right), 4)})


def examples(sounds: Sounds) -> Examples:
    """The steps of one made-up programme, but for the silent ones."""
    made, meter = programme(sounds), TextureMeter()
    texture = np.concatenate([meter.feed(block) for block in Blocks().feed(made.samples)])
    records, sounding = features(texture), ~is_silent(texture)
    middles = (SIDE_TICKS + STEP_TICKS * np.arange(len(records)) + STEP_TICKS // 2) * TICK_SAMPLES
    return records[sounding], made.holds[middles][sounding]


def joined(parts: Sequence[Examples]) -> Examples:
    return np.concatenate([records for records, _ in parts]), np.concatenate([holds for _, holds in parts])


def fitted_tables(records: NDArray[np.float32], holds: NDArray[np.bool_], rng: np.random.Generator) -> Model:
    """A network for music and one for speech, side by side as one."""
    music = network.fit(records, holds[:, 0], np.ones(len(holds), np.float32), rng)
    speech = network.fit(records, holds[:, 1], np.where(holds[:, 1], _SPEECH_WEIGHT, np.float32(1)), rng)
    outputs = np.zeros((2, len(music.outputs), 2), np.float32)
    outputs[0, :, 0], outputs[1, :, 1] = music.outputs, speech.outputs
    return {
        "weights": np.concatenate([music.weights, speech.weights]).T,
        "biases": np.concatenate([music.biases, speech.biases]),
        "outputs": outputs.reshape(-1, 2),
        "constants": np.concatenate([music.constant, speech.constant]),
    }
