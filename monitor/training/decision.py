"""Training the decision: whether an airing that the recogniser tracks is the reference itself.

It makes up broadcasts from the material, runs the recogniser over them, and fits networks to what was measured. The
material is split into folds. The odds are calibrated on the first, with networks that were fitted to the others.
"""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from monitor.base.processes import cores, in_order
from monitor.base.samples import RATE_HZ, Samples
from monitor.recognition.decision.model import network_name
from monitor.recognition.fingerprint.method import Model
from monitor.training import network
from monitor.training.episodes import IN_A_CROWD, IN_A_ROOM, UNDER_TALK, made_up
from monitor.training.looks import Look, of_made_up, of_strangers
from monitor.training.material import Material, require_audio
from monitor.training.network import Matrix
from monitor.training.passages import fit_cell_network
from monitor.training.sounds import Sounds
from monitor.training.trainers import Trained
from store.errors import AirtallyError
from store.index.records import Kind

FOLDS = 4
_LEAST_RECORDINGS, _NEEDED_S = 2 * FOLDS, 300.0
_MOST_SAMPLES = 20 * 3600 * RATE_HZ  # 1.6 GB
_NEIGHBOURS = 6  # Files that follow each other tend to share loops, so they go into one fold.
_TALK_PIECES = 96
_EPISODES_A_CATALOGUE = 40
_STRANGERS_SHARE, _STRANGERS_A_CATALOGUE = 0.16, 100
_BLIND_FITS, _FITS = 2, 4  # Networks that start from other weights err in other places.
_STEPS_A_LOOK, _LEAST_STEPS, _MOST_STEPS = 0.25, 2000, 40_000
_INPUT_NOISE = 0.3  # In standard deviations. It keeps a verdict from hanging on the quirks of the made-up air.
_OTHER_KIND_IMPORTANCE, _HELD_OUT_IMPORTANCE = 0.15, 2.0
_EARLY_IMPORTANCE = 0.7  # Of an earlier look at an airing, beside its last.
# Relatives are far more common in the episodes than on the air. That leaves many true songs in doubt, and without
# peaks true spots too, so those networks take relatives to be so many times rarer.
_RARER = {"music": 1.5, "spot": 1.0, "music_without_peaks": 4.0, "spot_without_peaks": 4.0}
# A room's echoes and a loud voice leave marks that are much like a relative's, and are the likelier cause on the air.
_TRUE_IMPORTANCE = {IN_A_ROOM: 4.0, IN_A_CROWD: 4.0, UNDER_TALK: 2.0}
_CONFIDENCE_EDGES = (0.0, 0.1, 0.5, 0.8, 0.95, 1.0)


@dataclass(frozen=True, slots=True)
class Fold:
    recordings: list[NDArray[np.float16]]
    talk: Samples | None
    seed: tuple[int, int]
    episodes: int

    def looks(self) -> list[Look]:
        sounds = Sounds(self.recordings, self.talk, np.random.default_rng(self.seed))
        strangers = round(self.episodes * _STRANGERS_SHARE)
        looks: list[Look] = []
        for left in range(self.episodes - strangers, 0, -_EPISODES_A_CATALOGUE):
            looks += of_made_up([made_up(sounds) for _ in range(min(left, _EPISODES_A_CATALOGUE))], sounds.rng)
        for left in range(strangers, 0, -_STRANGERS_A_CATALOGUE):
            looks += of_strangers(sounds, min(left, _STRANGERS_A_CATALOGUE))
        return looks


def train(material: Material, episodes: int = 32_000) -> Trained:
    recordings: list[NDArray[np.float16]] = []
    longest = _MOST_SAMPLES
    for track in material.tracks():
        if len(track) > RATE_HZ and track.any():
            recordings.append(track[:longest].astype(np.float16))
        if sum(map(len, recordings)) > _MOST_SAMPLES:  # Of much audio, it keeps the start of each recording.
            longest = _MOST_SAMPLES // len(recordings) // 2
            recordings = [recording[:longest].copy() for recording in recordings]
    require_audio(sum(map(len, recordings)) / RATE_HZ, _NEEDED_S)
    if len(recordings) < _LEAST_RECORDINGS:
        raise AirtallyError(f"too few recordings to train on: {_LEAST_RECORDINGS} different ones are needed")
    folds = split(recordings, material.talk(shuffled=False), material.seed, episodes)
    looks = []
    material.progress("Broadcasting", 0, FOLDS)
    with closing(in_order(Fold.looks, folds, min(cores(), FOLDS))) as results:
        for done, result in enumerate(results, 1):
            looks.append(result)
            material.progress("Broadcasting", done, FOLDS)
    tables, notes = fit_networks(looks, np.random.default_rng(material.seed))
    return Trained(tables, {"episodes": episodes, **notes})


def split(recordings: Sequence[NDArray[np.float16]], talk: Samples | None, seed: int, episodes: int) -> list[Fold]:
    together = min(_NEIGHBOURS, len(recordings) // _LEAST_RECORDINGS)
    pieces = None if talk is None else np.array_split(talk, _TALK_PIECES)
    return [
        Fold(
            [recording for place, recording in enumerate(recordings) if place // together % FOLDS == fold],
            np.concatenate(pieces[fold::FOLDS]) if pieces else None,
            (seed, fold),
            episodes // FOLDS,
        )
        for fold in range(FOLDS)
    ]


def fit_networks(folds: Sequence[Sequence[Look]], rng: np.random.Generator) -> tuple[Model, dict[str, Any]]:
    """The model's tables, and how often each range of confidence was right on the first fold."""
    looks = [look for fold in folds for look in fold]
    cell_network = fit_cell_network(looks[len(folds[0]) :], rng)
    true, last = np.array([look.true for look in looks]), np.array([look.last for look in looks])
    weights = np.where(last, np.float32(1), np.float32(_EARLY_IMPORTANCE))
    favours = np.array([_favour(look) for look in looks], np.float32)
    held_out = np.arange(len(looks)) < len(folds[0])
    tables, notes = cell_network.tables(), {}
    for with_peaks in (True, False):
        records = np.array([look.seen(with_peaks).record(cell_network) for look in looks])
        for kind in get_args(Kind):
            own = np.array([look.kind == kind for look in looks])
            # The other kind teaches it what missing sound looks like, but counts for less.
            importance = favours * np.where(own, weights, weights * np.float32(_OTHER_KIND_IMPORTANCE))
            blind = [_fit(records, true, importance * ~held_out, rng) for _ in range(_BLIND_FITS)]
            tested = own & held_out
            log_odds = network.averaged(blind, 1, 0).log_odds(records[tested])
            slope, shift = network.calibration(log_odds, true[tested], weights[tested])
            name = network_name(kind, with_peaks)
            shift += math.log(_RARER[name])
            # The cell network is too sure of what it has seen, so these learn most from the fold that it has not.
            importance = np.where(held_out, importance * np.float32(_HELD_OUT_IMPORTANCE), importance)
            fits = [_fit(records, true, importance, rng) for _ in range(_FITS if with_peaks else 1)]
            whole = network.averaged(blind + fits, slope, shift)
            tables |= {f"{name}.{field.name}": getattr(whole, field.name) for field in fields(whole)}
            notes[name] = _reliability(expit(slope * log_odds + shift)[last[tested]], true[tested & last])
    return tables, {"held out": notes}


def _favour(look: Look) -> float:
    return max((times for place, times in _TRUE_IMPORTANCE.items() if look.true and place in look.case), default=1.0)


def _fit(records: Matrix, true: NDArray[np.bool_], importance: Matrix, rng: np.random.Generator) -> network.Network:
    steps = min(max(round(_STEPS_A_LOOK * len(records)), _LEAST_STEPS), _MOST_STEPS)
    return network.fit(records, true, importance, rng, _INPUT_NOISE, steps)


def _reliability(confidences: NDArray[np.float32], true: NDArray[np.bool_]) -> dict[str, str]:
    bins = np.digitize(confidences, _CONFIDENCE_EDGES[1:-1])
    return {
        f"{low} to {high}": f"{true[bins == number].sum()} true of {(bins == number).sum()}"
        for number, (low, high) in enumerate(pairwise(_CONFIDENCE_EDGES))
    }
