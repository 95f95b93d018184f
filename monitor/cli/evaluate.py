"""`airtally evaluate`: score scans against a known truth."""

import argparse
import importlib.util
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from monitor.base.processes import cores, in_order
from monitor.catalogue import Catalogue
from monitor.catalogue.finding import Recording, find_recordings, printable
from monitor.catalogue.namesakes import namesakes
from monitor.cli.encoding import add_encoding_option
from monitor.cli.output import add_format_option, print_rows
from monitor.cli.progress import showing_progress
from monitor.config import load_config
from monitor.evaluation.findings import ERROR_COLUMNS, advice, advice_in_words, error_rows
from monitor.evaluation.scoring import Score, TruePlays
from monitor.evaluation.trials import SWEEP_THRESHOLD, Rereading, Scanning, ScanResult, Setting
from monitor.evaluation.truth import IdFinder, TruePlay, read_truth
from monitor.pipeline.files import catalogue_snapshot
from monitor.sheets.tabular import BYTE_ORDER_MARK, Row, render
from store.errors import AirtallyError, UsageError
from store.index import Snapshot

_BYTES_WORTH_A_WORKER = 4 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="RECORDING", help="a recording, or a folder of them")
    parser.add_argument(
        "--truth",
        type=Path,
        required=True,
        metavar="FILE",
        help="a sheet: reference_id, query_id, reference_begin, reference_end, query_begin, query_end",
    )
    add_encoding_option(parser, "the truth, if it is CSV")
    parser.add_argument("--threshold", type=float, metavar="P", help="the least confidence, overriding the config's")
    parser.add_argument(
        "--false-per-hour", type=float, default=0.1, metavar="RATE", help="suggest a threshold for this (default: 0.1)"
    )
    parser.add_argument(
        "--errors", type=Path, metavar="FILE", help="write the errors there as CSV, and do not print them"
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--plot", type=Path, metavar="DIR", help="draw each method's errors and words there")
    source.add_argument("--scans", type=Path, metavar="DIR", help="score DIR/<query_id>.jsonl, saved from `scan`")
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments.config, arguments.data)
    threshold = config.threshold if arguments.threshold is None else arguments.threshold
    _check(arguments, threshold)
    snapshot = catalogue_snapshot(config.data)
    if not len(snapshot):
        raise AirtallyError(f"{config.data}: the catalogue is empty")
    recordings = _recordings(arguments.paths)
    truth = _truth(arguments.truth, arguments.encoding, recordings, snapshot)

    methods = tuple(snapshot.models)
    current = Setting(methods, threshold)
    swept = current if arguments.scans else Setting(methods, min(threshold, SWEEP_THRESHOLD))
    curves = {name: Setting((name,), swept.threshold) for name in methods} | {" + ".join(methods): swept}
    settings = list({current, swept, *(curves.values() if arguments.plot else ())})
    job = Rereading(arguments.scans, current) if arguments.scans else Scanning(config.data, settings)
    trials = _trials(job, recordings, truth)
    if not trials:
        return 1

    scores = {
        setting: [truth[trial.recording.id].score(trial.reports[setting], trial.seconds) for trial in trials]
        for setting in settings
    }
    totals = {setting: Score.total(own) for setting, own in scores.items()}
    reference_hours = snapshot.duration_s / 3600
    named = [(trial.recording.id, score) for trial, score in zip(trials, scores[current], strict=True)]
    figures = [{"type": "recording", "recording": name, **score.figures(reference_hours)} for name, score in named]
    figures.append({"type": "total", "recording": "all", **totals[current].figures(reference_hours)})
    errors = [row for name, score in named for row in error_rows(score, truth[name])]
    scans = (totals[current], threshold), (totals[swept], swept.threshold)
    _print(arguments, figures, errors, advice(*scans, arguments.false_per_hour, reference_hours))
    if arguments.plot:
        _plot(arguments.plot, {name: totals[each] for name, each in curves.items()}, swept.threshold, config.data)
    return 0 if len(trials) == len(recordings) else 1


def _check(arguments: argparse.Namespace, threshold: float) -> None:
    """All that can go wrong apart from the recordings, before the scans take their time."""
    if not 0 < threshold <= 1:
        raise UsageError(f"--threshold must be above 0 and at most 1, not {threshold:g}")
    if not 0 <= arguments.false_per_hour < float("inf"):
        raise UsageError(f"--false-per-hour must be a number from 0 up, not {arguments.false_per_hour:g}")
    if arguments.errors:
        if arguments.errors.suffix.lower() != ".csv" or arguments.errors.resolve() == arguments.truth.resolve():
            raise UsageError(f"--errors {arguments.errors}: name a .csv file other than the truth")
        if not arguments.errors.parent.is_dir():
            raise AirtallyError(f"{arguments.errors}: there is no such folder")
    if arguments.plot:
        if not importlib.util.find_spec("matplotlib"):
            raise AirtallyError("--plot needs matplotlib, which comes with the extra airtally[plots]")
        arguments.plot.mkdir(parents=True, exist_ok=True)


def _warn(message: str) -> None:
    print(f"airtally: warning: {message}", file=sys.stderr)


def _recordings(paths: list[Path]) -> list[Recording]:
    found = find_recordings(paths)
    if found.errors:
        raise found.errors[0]
    by_id: dict[str, Recording] = {}
    for recording in found.recordings:
        other = by_id.setdefault(recording.id, recording)
        if not other.path.samefile(recording.path):
            raise UsageError(f"{other.path} and {recording.path} would have the same query_id, {recording.id!r}")
    return list(by_id.values())


def _truth(path: Path, encoding: str | None, recordings: list[Recording], snapshot: Snapshot) -> dict[str, TruePlays]:
    spellings = {
        each.id: [printable(each.path), printable(each.below), printable(each.path.stem)] for each in recordings
    }
    written = {play.reference for play in read_truth(path, IdFinder(spellings), IdFinder({}), encoding)}
    ids = {id for id in written if snapshot.find(id)}
    ids |= {snapshot.reference(number).id for number in namesakes(snapshot, written - ids)}
    references = {id: [id.rpartition("/")[2]] for id in ids}
    plays: dict[str, list[TruePlay]] = defaultdict(list)
    for play in read_truth(path, IdFinder(spellings), IdFinder(references), encoding, _warn):
        plays[play.recording].append(play)
    if strangers := sorted(plays.keys() - spellings.keys()):
        if len(strangers) == len(plays):
            raise AirtallyError(f"{path}: no query_id, such as {strangers[0]!r}, names one of the recordings given")
        _warn(f"{path}: leaving out the recordings that were not given ({len(strangers)}, such as {strangers[0]!r})")
    if unknown := sorted({play.reference for name in spellings for play in plays[name]} - references.keys()):
        _warn(f"{path}: references that the catalogue lacks count as missed ({len(unknown)}, such as {unknown[0]!r})")
    return {name: TruePlays(plays[name]) for name in spellings}


def _trials(job: Scanning | Rereading, recordings: list[Recording], truth: Mapping[str, TruePlays]) -> list[ScanResult]:
    size = sum(recording.path.stat().st_size for recording in recordings)
    workers = min(cores(), len(recordings), 1 + size // _BYTES_WORTH_A_WORKER)
    trials = []
    with showing_progress() as progress, closing(in_order(job, recordings, workers)) as outcomes:
        progress("Evaluating", 0, len(recordings))
        for done, outcome in enumerate(outcomes, 1):
            progress("Evaluating", done, len(recordings))
            if isinstance(outcome, AirtallyError):
                print(f"airtally: {outcome}", file=sys.stderr)
                continue
            trials.append(outcome)
            if any(play.start_s > outcome.seconds for play in truth[outcome.recording.id].plays):
                _warn(f"{outcome.recording.path}: the truth has plays after its end, at {outcome.seconds:.0f} s")
    return trials


def _print(arguments: argparse.Namespace, figures: Sequence[Row], errors: Sequence[Row], threshold: Row) -> None:
    if arguments.errors:
        text = BYTE_ORDER_MARK + "".join(render(errors, ERROR_COLUMNS, "csv"))
        arguments.errors.write_text(text, "utf-8", newline="")
        errors = []
    if arguments.format == "jsonl":
        print_rows([*errors, *figures, threshold], (), "jsonl")
        return
    if errors and arguments.format == "table":
        print_rows(errors, ERROR_COLUMNS, "table")
        print()
    print_rows(figures, list(figures[0])[1:], arguments.format)
    print(f"\n{advice_in_words(threshold)}", file=sys.stdout if arguments.format == "table" else sys.stderr)


def _plot(folder: Path, scores: Mapping[str, Score], scanned_at: float, data: Path) -> None:
    from monitor.evaluation.plots import plot_tradeoffs, plot_words
    from monitor.evaluation.vocabulary import count_words

    plot_tradeoffs(scores, scanned_at, folder / "errors.png")
    plot_words(count_words(Catalogue(data)), folder / "words.png")
