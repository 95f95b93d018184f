"""Section 8 of the Real AdaBoost paper: boosters and decoding metrics, compared on pairs of three-second snippets."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from benchmarks.recognition.corpus import TEST, TRAINING, tracks
from monitor.base.samples import Samples
from monitor.cli.output import print_rows
from monitor.recognition.fingerprint.centroids import IMAGE_WINDOWS
from monitor.training import effects
from monitor.training.boosted import Fit, alternate, training_pairs
from monitor.training.channel import Metric
from monitor.training.codecs import LossyCodec
from monitor.training.degradation import WMA, as_in_the_paper
from monitor.training.material import Material
from monitor.training.roc import false_negative_rates
from monitor.training.snippets import Pairs, make_pairs

_TRAINING_PAIRS = 100_000
_MATCHING_PAIRS = 150_000
_OTHER_PAIRS = 750_000
_MP3 = LossyCodec("libmp3lame", 11025, 24)
_RATES = np.logspace(-5, -1, 41).tolist()
_TABULATED = {"1e-2": 30, "1e-3": 20, "1e-4": 10}
_METRICS = {"fixed": ":", "order 0": "--", "Markov": "-.", "order 0, ratio": "", "Markov, ratio": "-"}
"""With the line that each is drawn in."""
_DRAWN_CODES = ("Discrete", "Real, round 2")

Curves = dict[tuple[str, str], NDArray[np.float64]]
"""False negative rates at `_RATES`, by code and metric."""


def _wma_echo_mp3(samples: Samples, rng: np.random.Generator) -> Samples:
    return _MP3(effects.echo(WMA(samples), rng))


def pair_sets(cache: Path) -> tuple[Pairs, dict[str, Pairs]]:
    """The training pairs, and the test pairs by their distortion."""
    training = training_pairs(
        Material(list(tracks(TRAINING, cache).values()), seed=TRAINING.seed), _TRAINING_PAIRS, "paper"
    )
    clips = Material(list(tracks(TEST, cache).values()), seed=TEST.seed).clips(_MATCHING_PAIRS)
    rng = np.random.default_rng(TEST.seed)
    return training, {
        "five distortions": make_pairs(clips, as_in_the_paper, _MATCHING_PAIRS, _OTHER_PAIRS, rng),
        "WMA + echo + MP3": make_pairs(clips, _wma_echo_mp3, _MATCHING_PAIRS // 3, _OTHER_PAIRS, rng),
    }


def _curves(fits: dict[str, Fit], pairs: Pairs) -> Curves:
    curves = {}
    for name, fit in fits.items():
        pooled, own = fit.channel.pooled(), fit.channel
        metrics = [Metric.hamming(), pooled.order0(), pooled.markov(), own.order0(ratio=True), own.markov(ratio=True)]
        rates = false_negative_rates(pairs, fit.code, metrics, _RATES)
        curves |= {(name, metric): curve for metric, curve in zip(_METRICS, rates, strict=True)}
    return curves


def _on_single_frames(fit: Fit, pairs: Pairs) -> dict[str, object]:
    """What boosting optimises, and how much of it the next frame only repeats."""
    frames = Pairs(pairs.originals[:, :IMAGE_WINDOWS], pairs.copies[:, :IMAGE_WINDOWS], pairs.others)
    missed = false_negative_rates(frames, fit.code, [fit.channel.pooled().order0()], [1e-2])[0, 0]
    levels = fit.code.levels(pairs.originals)
    return {
        "training loss": round(fit.loss, 3),
        "one frame, order 0: false negatives (%) at 1e-2": round(100 * float(missed), 2),
        "levels that repeat (%)": round(100 * float(np.mean(levels[:, 1:] == levels[:, :-1])), 1),
    }


def _plot(curves_by_test: dict[str, Curves], path: Path) -> None:
    figure = Figure(figsize=(8.4, 3.9), layout="constrained")
    for axes, (test, curves) in zip(figure.subplots(1, 2, sharey=True), curves_by_test.items(), strict=True):
        for (code, metric), curve in curves.items():
            if code in _DRAWN_CODES and _METRICS[metric]:
                style = f"C{_DRAWN_CODES.index(code)}{_METRICS[metric]}"
                axes.loglog(_RATES, np.where(curve > 0, curve, np.nan), style, label=f"{code}: {metric}")
        axes.set(title=test, xlabel="false positives")
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("false negatives")
    figure.axes[0].legend(fontsize="x-small")
    figure.savefig(path)


def compare(training: Pairs, tests: dict[str, Pairs], results: Path) -> None:
    fits = dict(zip(["Discrete", "Real", "Real, round 2"], alternate(training, 2), strict=True))
    *_, fits["Real, β = 1"] = alternate(training, 1, scales=[1])
    rows = [{"code": name} | _on_single_frames(fit, tests["five distortions"]) for name, fit in fits.items()]
    print_rows(rows, list(rows[0]), "table")
    curves_by_test = {test: _curves(fits, pairs) for test, pairs in tests.items()}
    for test, curves in curves_by_test.items():
        print(f"\n{test}: false negatives (%) at each rate of false positives")
        rows = [
            {"code": code, "metric": metric}
            | {rate: round(100 * float(curve[at]), 3) for rate, at in _TABULATED.items()}
            for (code, metric), curve in curves.items()
        ]
        print_rows(rows, list(rows[0]), "table")
    _plot(curves_by_test, results / "roc.png")


def run(results: Path, cache: Path) -> None:
    compare(*pair_sets(cache), results)
