"""A corpus divided into what is catalogued, what is not, and the makings of spots."""

import json
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.recognition import audio
from benchmarks.recognition.audio import Audio
from benchmarks.recognition.corpus import Corpus, talk, tracks

_SPOT_FAMILIES = 8


@dataclass(frozen=True)
class Material:
    seed: int
    paths: dict[str, Path]
    catalog: dict[str, Audio]
    unknown: list[Audio]
    talk: Audio
    beds: list[Audio]
    voices: Audio
    """Speech that `talk` lacks, so that talk alone never matches a spot."""

    def rng(self, purpose: str) -> np.random.Generator:
        return _rng(self.seed, purpose)

    def write_catalog(self, out: Path) -> None:
        for folder in ("catalog", "spots", "scenes"):
            (out / folder).mkdir(parents=True, exist_ok=True)
        for name in self.catalog:
            shutil.copyfile(self.paths[name], out / "catalog" / f"{name}{self.paths[name].suffix}")


def _rng(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def load(corpus: Corpus, cache: Path) -> Material:
    paths = tracks(corpus, cache)
    with ThreadPoolExecutor(2) as pool:
        sounds = dict(zip(paths, pool.map(audio.read, paths.values()), strict=True))
    order = [str(name) for name in _rng(corpus.seed, "split").permutation(sorted(paths))]
    beds, rest = order[:_SPOT_FAMILIES], order[_SPOT_FAMILIES:]
    known, unknown = rest[: len(rest) * 2 // 3], rest[len(rest) * 2 // 3 :]
    speech = talk(corpus, cache)
    minutes = speech[: len(speech) // audio.samples(60) * audio.samples(60)].reshape(-1, audio.samples(60))
    for_spots = np.arange(len(minutes)) % 3 == 0
    return Material(
        corpus.seed,
        paths,
        catalog={name: sounds[name] for name in known},
        unknown=[sounds[name] for name in unknown],
        talk=minutes[~for_spots].ravel(),
        beds=[sounds[name] for name in beds],
        voices=minutes[for_spots].ravel(),
    )


def write_scene(path: Path, sound: Audio, graph: str, encoding: tuple[str, ...], **truth: object) -> None:
    """Write a recording, whose suffix comes from `encoding`, and its truth beside it."""
    suffix, *codec = encoding
    audio.write(path.with_suffix(suffix), sound, "-filter_complex", graph, *codec)
    path.with_suffix(".json").write_text(json.dumps({"seconds": len(sound) / audio.RATE_HZ, **truth}, indent=1))
    print(f"{path.name}: {len(sound) / audio.RATE_HZ / 60:.0f} min", flush=True)
