"""Rebuild the shipped models from the benchmark's training material."""

import argparse
import subprocess
from pathlib import Path

from benchmarks.recognition.corpus import DEFAULT_CACHE, TRAINING, speech_files, tracks
from benchmarks.recognition.measure import AIRTALLY
from monitor.recognition.fingerprint.registry import SHIPPED_MODELS
from monitor.training.trainers import TRAINERS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    parser.add_argument("methods", nargs="*", metavar="METHOD", help=f"default: {', '.join(TRAINERS)}")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--out", type=Path, default=SHIPPED_MODELS, metavar="DIR", help="default: in the package")
    arguments = parser.parse_args()
    cache = arguments.cache.resolve()
    material = [*tracks(TRAINING, cache).values(), "--speech", *speech_files(TRAINING, cache)]
    arguments.out.mkdir(parents=True, exist_ok=True)
    for method in arguments.methods or TRAINERS:
        options = ["--seed", str(TRAINING.seed), "--out", arguments.out / f"{method}.npz"]
        subprocess.run([*AIRTALLY, "train", method, *material, *options], check=True)


if __name__ == "__main__":
    main()
