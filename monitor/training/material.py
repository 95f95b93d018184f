"""The audio that a method is fitted to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.audio import AudioError, read_file
from monitor.base.samples import RATE_HZ, Samples
from monitor.training.dynamics import at_level, level_db
from store.errors import AirtallyError

_MOST_TALK_S = 4 * 3600
_PAUSE_SAMPLES = RATE_HZ // 4
_PAUSE_DB = -25.0
_CLIP_SAMPLES = 15 * RATE_HZ
_SHORTEST_CLIP_SAMPLES = 4 * RATE_HZ
_QUIETEST_CLIP_DB = -80.0
_MOST_CLIPS = 3000  # 1 GB.


@dataclass(frozen=True, slots=True)
class TrainingClip:
    recording: int
    samples: NDArray[np.float16]
    """From 4 to 15 s, at a programme's level."""


@dataclass
class Material:
    """A trainer's audio and seed, and its way to tell how far it is."""

    paths: Sequence[Path]
    speech_paths: Sequence[Path] = ()
    seed: int = 0
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None
    """Takes the name of a stage, the steps done and the steps in all."""
    seconds: dict[Path, float] = field(default_factory=dict, init=False)
    """The length of each file that was read."""
    failures: dict[Path, AudioError] = field(default_factory=dict, init=False)
    """The files that were passed over."""

    def tracks(self, stage: str = "Reading") -> Iterator[Samples]:
        """Decode the files one at a time."""
        return self._read(self.paths, stage)

    def clips(self, most: int) -> list[TrainingClip]:
        """Cut the recordings up, and keep a uniform sample of the pieces that are not silent, in random order."""
        rng = np.random.default_rng(self.seed)
        kept: list[tuple[float, TrainingClip]] = []
        for recording, track in enumerate(self.tracks()):
            for start in range(0, len(track) - _SHORTEST_CLIP_SAMPLES + 1, _CLIP_SAMPLES):
                piece = track[start : start + _CLIP_SAMPLES]
                if level_db(piece) > _QUIETEST_CLIP_DB:
                    kept.append((rng.random(), TrainingClip(recording, at_level(piece).astype(np.float16))))
            kept = sorted(kept, key=lambda drawn: drawn[0])[: min(most, _MOST_CLIPS)]
        return [clip for _, clip in kept]

    def talk(self, *, shuffled: bool = True) -> Samples | None:
        """Up to four hours of the speech as one recording, at an even level and without long pauses.

        Unless the files are `shuffled`, neighbouring stretches mostly have the same speaker.
        """
        files = len(self.speech_paths)
        order = np.random.default_rng(self.seed).permutation(files) if shuffled else np.arange(files)
        parts, room = [], _MOST_TALK_S * RATE_HZ
        for speech in self._read([self.speech_paths[i] for i in order], "Reading speech"):
            parts.append(_without_pauses(speech)[:room])
            room -= len(parts[-1])
            if not room:
                break
        if self.speech_paths and not any(len(part) for part in parts):
            raise AirtallyError(f"{self.speech_paths[0]}: no speech could be read from this file or the others")
        return np.concatenate(parts) if parts else None

    def _read(self, paths: Sequence[Path], stage: str) -> Iterator[Samples]:
        for done, path in enumerate(paths):
            self.progress(stage, done, len(paths))
            try:
                samples = read_file(path)
            except AudioError as error:
                self.failures[path] = error
            else:
                self.seconds[path] = len(samples) / RATE_HZ
                yield samples
        if paths:
            self.progress(stage, len(paths), len(paths))


def require_audio(sounding_s: float, needed_s: float) -> None:
    if sounding_s < needed_s:
        raise AirtallyError(
            f"too little audio to train on: the files hold {sounding_s:.0f} s of sound, and {needed_s:.0f} s are needed"
        )


def _without_pauses(speech: Samples) -> Samples:
    pieces = np.pad(at_level(speech), (0, -len(speech) % _PAUSE_SAMPLES)).reshape(-1, _PAUSE_SAMPLES)
    power = np.square(pieces).mean(axis=1)
    spoken: Samples = pieces[power > power.mean() * 10 ** (_PAUSE_DB / 10)].ravel()
    return spoken
