"""Rerun the papers' experiments, print their tables and draw their plots. docs/papers.md discusses them."""

import argparse
from pathlib import Path

from benchmarks.recognition.corpus import DEFAULT_CACHE


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument(
        "bench", type=Path, help="the broadcast benchmark; its scenes t1 to t7 are built if it is missing"
    )
    parser.add_argument("results", type=Path)
    parser.add_argument("--only", choices=["copy-detection", "real-adaboost"])
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    if arguments.only != "real-adaboost":
        from benchmarks.papers import copy_detection

        copy_detection.run(arguments.bench, arguments.results, arguments.cache.resolve())
    if arguments.only != "copy-detection":
        from benchmarks.papers import real_adaboost

        real_adaboost.run(arguments.results, arguments.cache.resolve())


if __name__ == "__main__":
    main()
