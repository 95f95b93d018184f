"""Drawing the trade-off between errors, and the spread of words. It needs matplotlib."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from monitor.evaluation.scoring import Score
from monitor.evaluation.tradeoff import tradeoff
from monitor.evaluation.vocabulary import BUCKETS, entropy_bits, in_buckets


def plot_tradeoffs(scores: Mapping[str, Score], scanned_at: float, path: Path) -> None:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, score in scores.items():
        points = tradeoff(score, scanned_at)
        false_per_hour = [point.false / score.hours for point in points]
        missed_percent = [100 * point.missed / max(score.plays, 1) for point in points]
        axes.plot(false_per_hour, missed_percent, marker="o", markevery=[0], clip_on=False, label=name)
    axes.set_xscale("symlog", linthresh=1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="false plays an hour", ylabel="plays missed (%)", ylim=(0, 100))
    axes.set_xlim(0, max(1, axes.get_xlim()[1]))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)


def plot_words(counts: Mapping[str, NDArray[np.int64]], path: Path) -> None:
    figure = Figure(figsize=(6.4, 0.6 + 1.3 * len(counts)), layout="constrained")
    rows = figure.subplots(len(counts), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (name, words) in zip(rows, counts.items(), strict=True):
        buckets = in_buckets(words)
        axes.stairs(100 * buckets / max(buckets.sum(), 1), fill=True)
        axes.axhline(100 / BUCKETS, color="black", linewidth=0.6)
        axes.set_title(f"{name}: {entropy_bits(words):.1f} of 16 bits", fontsize="medium", loc="left")
        axes.set(ylabel="% of words", xlim=(0, BUCKETS))
    rows[-1].set_xlabel("bucket of 512 words (the line is an even spread)")
    figure.savefig(path)
