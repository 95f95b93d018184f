"""Training the decision: whether an airing that the recogniser tracks is the reference itself.

It makes up broadcasts from the material, runs the recogniser over them, and fits networks to what was measured. The
material is split into folds. Each network leaves one fold out, and the odds are calibrated on what was left out.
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
from monitor.training.episodes import made_up
from monitor.training.looks import Look, of_made_up, of_strangers
from monitor.training.material import Material, require_audio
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
_STRANGERS_SHARE, _STRANGERS_A_CATALOGUE = 0.2, 100
_FITS_A_FOLD = 2  # Networks that start from other weights err in other places.
_EARLY_IMPORTANCE = 0.5  # Of all the earlier looks at an airing together, beside its last.
# Relatives are far more common in the episodes than on the air. Without peaks, that would leave many true plays in
# doubt, so those networks take relatives to be a quarter as common.
_BENEFIT_WITHOUT_PEAKS = math.log(4)
_CONFIDENCE_EDGES = (0.0, 0.1, 0.5, 0.8, 0.95, 1.0)


@dataclass(frozen=True, slots=True)
class Fold:
    recordings: list[NDArray[np.float16]]
    talk: Samples | None
    seed: tuple[int, int]
    episodes: int

    def looks(self) -> list[list[Look]]:
        """Those of each episode."""
        sounds = Sounds(self.recordings, self.talk, np.random.default_rng(self.seed))
        strangers = round(self.episodes * _STRANGERS_SHARE)
        looks: list[list[Look]] = []
        for left in range(self.episodes - strangers, 0, -_EPISODES_A_CATALOGUE):
            looks += of_made_up([made_up(sounds) for _ in range(min(left, _EPISODES_A_CATALOGUE))])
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


def fit_networks(folds: Sequence[Sequence[Sequence[Look]]], rng: np.random.Generator) -> tuple[Model, dict[str, Any]]:
    """The model's tables, and how often each range of confidence was right on the folds that were left out."""
    rows = [(fold, look, len(own)) for fold, episodes in enumerate(folds) for own in episodes for look in own]
    fold_of, looks = np.array([fold for fold, _, _ in rows]), [look for _, look, _ in rows]
    true, last = np.array([look.true for look in looks]), np.array([look.last for look in looks])
    weights = np.array([1 if look.last else _EARLY_IMPORTANCE / among**0.5 for _, look, among in rows], np.float32)
    tables: Model = {}
    notes = {}
    for with_peaks in (True, False):
        records = np.array([look.record if with_peaks else look.record_without_peaks for look in looks])
        for kind in get_args(Kind):
            own = np.array([look.kind == kind for look in looks])
            # The other kind teaches it what missing sound looks like, but counts for less.
            importance = np.where(own, weights, weights * np.float32(0.15))
            networks, log_odds = [], np.empty(len(looks), np.float32)
            for fold in range(len(folds)):
                seen = fold_of != fold
                fits = range(_FITS_A_FOLD if with_peaks else 1)
                own_networks = [network.fit(records[seen], true[seen], importance[seen], rng) for _ in fits]
                log_odds[~seen] = network.averaged(own_networks, 1, 0).log_odds(records[~seen])
                networks += own_networks
            slope, shift = network.calibration(log_odds[own], true[own], weights[own])
            shift += 0 if with_peaks else _BENEFIT_WITHOUT_PEAKS
            whole, name = network.averaged(networks, slope, shift), network_name(kind, with_peaks)
            tables |= {f"{name}.{field.name}": getattr(whole, field.name) for field in fields(whole)}
            notes[name] = _reliability(expit(slope * log_odds + shift)[own & last], true[own & last])
    return tables, {"held out": notes}


def _reliability(confidences: NDArray[np.float32], true: NDArray[np.bool_]) -> dict[str, str]:
    bins = np.digitize(confidences, _CONFIDENCE_EDGES[1:-1])
    return {
        f"{low} to {high}": f"{true[bins == number].sum()} true of {(bins == number).sum()}"
        for number, (low, high) in enumerate(pairwise(_CONFIDENCE_EDGES))
    }
