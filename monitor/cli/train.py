"""`airtally train`: fit a method to the user's audio, and write its model file."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from monitor.catalogue.finding import find_recordings
from monitor.cli.progress import showing_progress
from monitor.recognition.fingerprint.model_file import ModelFile
from monitor.training.trainers import TRAINERS, train
from store.errors import AirtallyError

_TRAINERS_OPTIONS = ("pairs", "booster", "rounds", "metric", "degradation", "episodes")


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least:,} to {most:,}")
        return int(text)

    return number


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=list(TRAINERS), metavar="METHOD", help=", ".join(TRAINERS))
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="audio files, or folders of them")
    parser.add_argument("--out", type=Path, metavar="FILE", help="the model file to write (default: METHOD.npz)")
    parser.add_argument("--seed", type=_whole_number(0, 2**63), default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--speech", nargs="+", type=Path, default=[], metavar="PATH", help="speech to lay over the degraded copies"
    )
    boosted = parser.add_argument_group("boosted", argument_default=argparse.SUPPRESS)
    boosted.add_argument("--pairs", type=_whole_number(1000, 1_000_000), metavar="N", help="default: 100000")
    boosted.add_argument("--booster", choices=["best", "discrete", "real"], help="the AdaBoost to keep (default: best)")
    boosted.add_argument("--rounds", type=_whole_number(1, 20), metavar="N", help="of Real AdaBoost (default: 2)")
    boosted.add_argument("--metric", choices=["markov", "order0"], help="default: markov")
    boosted.add_argument("--degradation", choices=["both", "paper", "broadcast"], help="default: both")
    decision = parser.add_argument_group("decision", argument_default=argparse.SUPPRESS)
    decision.add_argument(
        "--episodes", type=_whole_number(200, 1_000_000), metavar="N", help="made-up airings (default: 32000)"
    )


def _files(paths: list[Path]) -> list[Path]:
    found = find_recordings(paths)
    if found.errors:
        raise found.errors[0]
    return list(dict.fromkeys(recording.path for recording in found.recordings))


def _check_destination(out: Path) -> None:
    """Before the work, which can take minutes. A slip such as `--out *.wav` must not cost a recording."""
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise AirtallyError(f"{out}: its folder is missing or cannot be written to")
    if out.exists() and out.stat().st_size:
        try:
            ModelFile.from_bytes(ModelFile.read_content(out))
        except (AirtallyError, OSError) as error:
            raise AirtallyError(f"{out}: it exists and is not a model file, so it is left alone") from error


def run(arguments: argparse.Namespace) -> int:
    from monitor.content.model import SHIPPED_FILE
    from monitor.training.material import Material

    out = arguments.out or Path(f"{arguments.method}.npz")
    _check_destination(out)
    options = {name: value for name, value in vars(arguments).items() if name in _TRAINERS_OPTIONS}
    with showing_progress() as progress:
        material = Material(_files(arguments.paths), _files(arguments.speech), arguments.seed, progress)
        try:
            model = train(arguments.method, material, **options)
        finally:
            for failure in material.failures.values():
                print(f"airtally: {failure}", file=sys.stderr)
    unfinished = out.with_name(f".{out.name}.{os.getpid()}")
    try:
        unfinished.write_bytes(model.to_bytes())
        unfinished.replace(out)
    finally:
        unfinished.unlink(missing_ok=True)
    print(json.dumps({"method": model.method, **model.record}, indent=2))
    use = f"copy it over {SHIPPED_FILE}" if model.method == "content" else f"airtally reindex --model {out}"
    print(f"Wrote {out}. To use it: {use}", file=sys.stderr)
    return 1 if material.failures else 0
