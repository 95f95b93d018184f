"""Training `boosted`: optimising its filters, quantisers and metric in turn (section 7 of the Real AdaBoost paper)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ
from monitor.recognition.fingerprint.boosted import FILTERS
from monitor.recognition.fingerprint.centroids import WINDOW_HOP_SAMPLES
from monitor.training.boosting import SCALES, Booster, Code, Discrete, Real, Rule
from monitor.training.channel import Channel, Metric
from monitor.training.degradation import Broadcast, Degradation, as_in_the_paper
from monitor.training.material import Material, require_audio
from monitor.training.roc import false_negative_rates
from monitor.training.snippets import SNIPPETS_PER_COPY, Pairs, make_pairs
from monitor.training.trainers import Trained
from store.errors import AirtallyError

_LEAST_S = 60
_JUDGED_AT = 1e-3  # The rate of false positives at which codes are compared.
# Under louder speech a centroid follows the voice, and the pair teaches nothing.
_SPEECH_DB = (-8.0, 4.0)
# The recogniser's floors suit a method whose copies gain about this. At 3.5, one clean play in ten was missed.
_GAIN_A_SECOND = 12.0


@dataclass(frozen=True, slots=True)
class Fit:
    code: Code
    channel: Channel
    loss: float


def alternate(
    pairs: Pairs, rounds: int, progress: Callable[[int], None] = lambda done: None, scales: Sequence[float] = SCALES
) -> Iterator[Fit]:
    """Discrete AdaBoost's code, then `rounds` codes of Real AdaBoost, each under the channel of the one before."""
    booster = Booster(pairs)
    rule: Rule = Discrete()
    done = count(1)
    for _ in range(rounds + 1):
        code, loss = booster.boost(rule, lambda: progress(next(done)))
        channel = Channel.estimate(code.levels(pairs.originals), code.levels(pairs.copies))
        yield Fit(code, channel, loss)
        rule = Real(channel.pooled().order0().first[0], scales)


def train(
    material: Material,
    pairs: int = 100_000,
    booster: str = "best",
    rounds: int = 2,
    metric: str = "markov",
    degradation: str = "both",
) -> Trained:
    """Half of the `pairs` match. Boosting sees single frames, so the `best` code is judged on whole snippets."""
    made = training_pairs(material, pairs, degradation)
    rounds = 0 if booster == "discrete" else rounds
    fits = list(alternate(made, rounds, lambda done: material.progress("Boosting", done, (rounds + 1) * FILTERS)))
    metrics = [{"markov": fit.channel.markov, "order0": fit.channel.order0}[metric](ratio=True) for fit in fits]
    missed = [
        float(false_negative_rates(made, fit.code, [each], [_JUDGED_AT])[0, 0])
        for fit, each in zip(fits, metrics, strict=True)
    ]
    kept = int(np.argmin(missed)) if booster == "best" else rounds
    tables = {
        "masks": fits[kept].code.masks,
        "thresholds": fits[kept].code.thresholds,
        "scores": _stream_scores(metrics[kept], fits[kept].channel),
    }
    notes = {
        "pairs": pairs,
        "degradation": degradation,
        "metric": metric,
        "booster": "real" if kept else "discrete",
        "round": kept,
        "exponential_loss_by_round": [round(fit.loss, 4) for fit in fits],
        "false_negatives_by_round": [round(rate, 4) for rate in missed],
    }
    return Trained(tables, notes)


def _stream_scores(metric: Metric, channel: Channel) -> NDArray[np.float32]:
    """The metric as the method reads it: by the stream's levels first, and on the scale that all methods share."""
    gain_a_frame = FILTERS * np.average(metric.later, weights=channel.steps)
    scale = _GAIN_A_SECOND * WINDOW_HOP_SAMPLES / RATE_HZ / max(gain_a_frame, 0.5)
    return np.ascontiguousarray(scale * metric.later.transpose(0, 3, 4, 1, 2), np.float32)


def training_pairs(material: Material, count: int, degradation: str) -> Pairs:
    matching = count // 2
    clips = material.clips(max(64, matching // SNIPPETS_PER_COPY))
    require_audio(sum(len(clip.samples) for clip in clips) / RATE_HZ, _LEAST_S)
    if len({clip.recording for clip in clips}) < 2:
        raise AirtallyError("too little audio to train on: boosted learns from two recordings or more")
    broadcast = Broadcast(material.talk(), speech_db=_SPEECH_DB)
    profiles: dict[str, Degradation] = {"paper": as_in_the_paper, "broadcast": broadcast}
    chosen = list(profiles.values()) if degradation == "both" else [profiles[degradation]]
    return make_pairs(
        clips,
        lambda samples, rng: chosen[rng.integers(len(chosen))](samples, rng),
        matching,
        count - matching,
        np.random.default_rng(material.seed),
        lambda done: material.progress("Degrading", done, matching),
    )
