"""Rebuild the shipped models from the benchmark's training material."""

import argparse
import subprocess
from dataclasses import replace
from pathlib import Path

from benchmarks.recognition.corpus import DEFAULT_CACHE, TRAINING, speech_files, tracks, unpack
from benchmarks.recognition.measure import AIRTALLY
from benchmarks.recognition.spoken import spoken_files
from monitor.content.model import SHIPPED_FILE
from monitor.recognition.fingerprint.registry import SHIPPED_MODELS
from monitor.training.trainers import TRAINERS

# The decision and the labels of content are fitted to more kinds of music, and to synthetic voices too.
_MORE_MUSIC = [
    "widelands-data",
    "megaglest-data",
    "fretsonfire-songs-muldjord",
    "fretsonfire-songs-sectoid",
    "asterisk-moh-opsound-g722",
]
_EPISODES = 64_000
# The labels learn from amateurs' microphones too. The package's other languages are kept for testing.
_LETTERS, _LETTERS_LANGUAGES = "klettres-data", ("ar", "da", "en", "es", "he", "it", "nb", "nl", "ru", "tn")


def material(method: str, cache: Path) -> list[Path | str]:
    """The arguments that name a trainer's files."""
    more = method in ("decision", "content")
    corpus = replace(TRAINING, music=TRAINING.music + _MORE_MUSIC) if more else TRAINING
    spoken = spoken_files(cache / "spoken") if more else []
    if method == "content":
        spoken += [path for path in unpack(_LETTERS, cache) if path.parent.parent.name in _LETTERS_LANGUAGES]
    return [*tracks(corpus, cache).values(), "--speech", *speech_files(corpus, cache), *spoken]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    parser.add_argument("methods", nargs="*", metavar="METHOD", help=f"default: {', '.join(TRAINERS)}")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: in the package")
    arguments = parser.parse_args()
    cache = arguments.cache.resolve()
    for method in arguments.methods or TRAINERS:
        folder = arguments.out or (SHIPPED_FILE.parent if method == "content" else SHIPPED_MODELS)
        folder.mkdir(parents=True, exist_ok=True)
        options = ["--seed", str(TRAINING.seed), "--out", folder / f"{method}.npz"]
        options += ["--episodes", str(_EPISODES)] if method == "decision" else []
        subprocess.run([*AIRTALLY, "train", method, *material(method, cache), *options], check=True)


if __name__ == "__main__":
    main()
