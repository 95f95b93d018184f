"""Tables II and III and figure 5 of the copy-detection paper, with the words alone deciding."""

import statistics
from pathlib import Path

from benchmarks.recognition import material
from benchmarks.recognition.build import build
from benchmarks.recognition.conditions import CONDITIONS
from benchmarks.recognition.corpus import TEST
from benchmarks.recognition.measure import add_references, recordings
from benchmarks.recognition.score import write_truth
from monitor.catalogue import Catalogue
from monitor.catalogue.finding import Recording
from monitor.cli.output import print_rows
from monitor.evaluation.plots import plot_tradeoffs, plot_words
from monitor.evaluation.scoring import Score, TruePlays
from monitor.evaluation.tradeoff import least_cost, tradeoff
from monitor.evaluation.trials import SWEEP_THRESHOLD, Scanning, Setting
from monitor.evaluation.truth import IdFinder, read_truth
from monitor.evaluation.vocabulary import count_words, entropy_bits, in_buckets
from monitor.evaluation.words_only import words_only
from store.errors import AirtallyError

_SCENES = [condition.name for condition in CONDITIONS[:7]]
_METHODS = [("edf",), ("ceps",), ("ce-edf",), ("edf", "ceps"), ("edf", "ce-edf")]
_SETTINGS = {" + ".join(methods): Setting(methods, SWEEP_THRESHOLD, recognizer=words_only) for methods in _METHODS}


def _scores(scenes: list[Path], results: Path, data: Path) -> dict[str, dict[str, Score]]:
    """By setting and scene."""
    truth = read_truth(write_truth(scenes, results / "truth.csv"), IdFinder({}), IdFinder({}))
    scores: dict[str, dict[str, Score]] = {name: {} for name in _SETTINGS}
    scan = Scanning(data, list(_SETTINGS.values()))
    for scene in scenes:
        trial = scan(Recording(scene, Path(scene.name)))
        if isinstance(trial, AirtallyError):
            raise trial
        airings = TruePlays(play for play in truth if play.recording == scene.stem)
        for name, setting in _SETTINGS.items():
            scores[name][scene.stem[:2]] = airings.score(trial.reports[setting], trial.seconds)
    return scores


def _at_least_cost(score: Score, reference_hours: float) -> dict[str, float]:
    point = least_cost(score, tradeoff(score, SWEEP_THRESHOLD), reference_hours)
    kept = [hit.f1 for hit in score.hits if max(report.confidence for report in hit.reports) >= point.threshold]
    return {
        "minimum NDCR": score.ndcr(point.missed, point.false, reference_hours),
        "F1 at that threshold": statistics.fmean(kept) if kept else float("nan"),
    }


def run(bench: Path, results: Path, cache: Path) -> None:
    if not bench.exists():
        build(material.load(TEST, cache), bench, _SCENES)
    catalogue = Catalogue(results / "data")
    add_references(bench, catalogue.data_dir, "edf,ceps,ce-edf")
    reference_hours = catalogue.index.snapshot().duration_s / 3600
    scores = _scores(recordings(bench, _SCENES), results, catalogue.data_dir)
    figures = {
        name: {scene: _at_least_cost(score, reference_hours) for scene, score in by_scene.items()}
        for name, by_scene in scores.items()
    }
    for figure in ("minimum NDCR", "F1 at that threshold"):
        rows = []
        for name, by_scene in figures.items():
            values = {scene: own[figure] for scene, own in by_scene.items()}
            values["mean"] = statistics.fmean(values.values())
            rows.append({figure: name} | {scene: round(value, 3) for scene, value in values.items()})
        print_rows(rows, list(rows[0]), "table")
        print()
    totals = {name: Score.total(by_scene.values()) for name, by_scene in scores.items()}
    plot_tradeoffs(totals, SWEEP_THRESHOLD, results / "errors.png")

    counts = count_words(catalogue)
    spread = [
        {
            "method": name,
            "bits of 16": round(entropy_bits(own), 2),
            "bits of 7": round(entropy_bits(in_buckets(own)), 2),
        }
        for name, own in counts.items()
    ]
    print_rows(spread, list(spread[0]), "table")
    plot_words(counts, results / "words.png")
