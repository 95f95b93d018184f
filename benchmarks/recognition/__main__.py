"""Build the broadcast benchmark, and run airtally on it. docs/evaluation.md describes it."""

import argparse
from pathlib import Path

from benchmarks.recognition import build, hard, material
from benchmarks.recognition.corpus import DEFAULT_CACHE, TEST, TRAINING, speech_files, tracks
from benchmarks.recognition.distractors import write_distractors
from benchmarks.recognition.measure import add_references, measure
from benchmarks.recognition.score import score
from monitor.cli.output import print_rows

_SETS = {"first": build.build, "hard": hard.build}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recognition", description=__doc__)
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE, help="for Debian's packages, 5 GB")
    commands = parser.add_subparsers(dest="command", required=True)

    building = commands.add_parser("build", help="write the catalogue, the scenes and their truth")
    running = commands.add_parser("run", help="add the references, scan the scenes, score and time them")
    scoring = commands.add_parser("score", help="score RESULTS/<scene>.jsonl")
    for command in (building, running, scoring):
        command.add_argument("bench", type=Path)
    for command in (running, scoring):
        command.add_argument("results", type=Path)
        command.add_argument("--data", type=Path, help="airtally's data folder (default: RESULTS/data)")
    for command in (building, running):
        command.add_argument("--only", nargs="+", metavar="SCENE")
    building.add_argument("--set", choices=_SETS, default="first")
    building.add_argument("--training", action="store_true", help="from the training material, to calibrate on")
    running.add_argument("--methods", metavar="A,B", help="for a new catalogue")

    padding = commands.add_parser("distractors", help="write extra references, 58 MB an hour")
    padding.add_argument("out", type=Path)
    padding.add_argument("--first-hour", type=int, default=0)
    padding.add_argument("--hours", type=int, required=True)

    listing = commands.add_parser("training-files", help="download the training material and list its files")
    listing.add_argument("kind", choices=["music", "speech"])
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    cache = arguments.cache.resolve()
    if arguments.command == "build":
        corpus = TRAINING if arguments.training else TEST
        _SETS[arguments.set](material.load(corpus, cache), arguments.bench, arguments.only)
    elif arguments.command == "distractors":
        write_distractors(TRAINING, cache, arguments.out, arguments.first_hour, arguments.hours)
    elif arguments.command == "training-files":
        files = tracks(TRAINING, cache).values() if arguments.kind == "music" else speech_files(TRAINING, cache)
        print(*files, sep="\n")
    else:
        data = arguments.data or arguments.results / "data"
        if arguments.command == "run":
            add_references(arguments.bench, data, arguments.methods)
            print(measure(arguments.bench, arguments.results, data, arguments.only), end="\n\n")
        rows = score(arguments.bench, arguments.results, data)
        print_rows(rows, [column for column in rows[0] if column != "type"], "table")


if __name__ == "__main__":
    main()
