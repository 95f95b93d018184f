"""The words of the recorded air, which let it be searched without decoding it.

Frames are numbered from 1970 on, so a frame's number is its time. A file is a bare array of the codes of `FILE_FRAMES`
frames, `<data>/air/STREAM/words/MODEL-NUMBER.words`, in which zeros stand for a frame that has no words yet. Words can
always be made again from the air, so the files have no checksums, and may be deleted at any time.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.archive.air_files import names_in
from monitor.archive.folders import stream_folder
from monitor.base.samples import RATE_HZ
from store.intervals import Interval, within

Codes = NDArray[np.uint64]
"""Shape (frames, 2): the eight 16-bit words of each frame. The first half has the four steady words of `learned`, and
the second the contour and three of its moving words."""
CONTOUR_WORD = 4

FRAME_SAMPLES = 512
FRAME_S = FRAME_SAMPLES / RATE_HZ
FILE_FRAMES = 1 << 15
"""25 minutes. A search opens every file, so shorter ones would slow it."""
SILENT = np.array([0, 1], np.uint64)
"""The code of a frame that was heard and has nothing to describe."""

_CODE_BYTES = 16
_FEW_FILES = 4  # Trying to open so many is quicker than listing the folder.
_NAME = re.compile(r"([0-9a-f]+)-(\d+)\.words", re.ASCII)
_LEAST_LACKING_FRAMES = 32  # Fewer are the seams between connections, and hide nothing.


def frame_at(instant: float) -> int:
    return round(instant / FRAME_S)


@dataclass(frozen=True, slots=True)
class Words:
    """Consecutive frames of one stream."""

    model: str
    """The digest of the model that made them. Words of different models cannot be compared."""
    first: int
    codes: Codes


class WordFiles:
    """One stream's words under one model."""

    def __init__(self, data_dir: Path, stream: str, model: str) -> None:
        self._folder, self._model = f"{stream_folder(data_dir, stream)}/words", model

    def numbers(self, start: float, end: float) -> list[int]:
        """The files that may reach into a stretch of time, in order."""
        first, last = frame_at(start) // FILE_FRAMES, frame_at(end) // FILE_FRAMES
        if last - first < _FEW_FILES:
            return list(range(first, last + 1))
        return sorted(
            number for model, number, _ in _listed(self._folder) if model == self._model and first <= number <= last
        )

    def read(self, first: int, end: int) -> Codes:
        codes = np.zeros((max(0, end - first), 2), np.uint64)
        for path, offset, part in self._parts(first, codes):
            with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:  # noqa: PTH123 (paths are slow)
                os.preadv(file.fileno(), [part.data], offset)
        return codes

    def add(self, first: int, codes: Codes) -> None:
        """Frames that have words keep them, as air that is held stays when more is imported."""
        held = self.read(first, first + len(codes))
        Path(self._folder).mkdir(parents=True, exist_ok=True)
        for path, offset, part in self._parts(first, np.where(held.any(axis=1, keepdims=True), held, codes)):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
            try:
                os.pwrite(descriptor, part.data, offset)
            finally:
                os.close(descriptor)

    def lacking(self, start: float, end: float) -> list[Interval]:
        """The parts of a stretch of time that have no words."""
        first = frame_at(start)
        codes = self.read(first, frame_at(end))
        missing = (codes[:, 0] | codes[:, 1]) == 0
        edges = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2) + first
        runs = ((low, high) for low, high in edges.tolist() if high - low >= _LEAST_LACKING_FRAMES)
        return [Interval(low * FRAME_S, high * FRAME_S) for low, high in runs]

    def _parts(self, first: int, codes: Codes) -> Iterator[tuple[str, int, Codes]]:
        """For each file that these frames reach into: its path, where in it they start, and a view of them."""
        done = 0
        while done < len(codes):
            number, place = divmod(first + done, FILE_FRAMES)
            part = codes[done : done + FILE_FRAMES - place]
            yield f"{self._folder}/{self._model}-{number}.words", place * _CODE_BYTES, part
            done += len(part)


def prune_words(folder: Path, air: list[Interval]) -> int:
    """Delete the words of a stream's folder whose air is gone, under any model. Returns the size of those that stay."""
    size = 0
    for _, number, name in _listed(f"{folder}/words"):
        with suppress(FileNotFoundError):
            if within(air, *_span_of(number)):
                size += (folder / "words" / name).stat().st_blocks * 512
            else:
                (folder / "words" / name).unlink()
    return size


def _listed(folder: str) -> Iterator[tuple[str, int, str]]:
    return ((match[1], int(match[2]), match[0]) for match in map(_NAME.fullmatch, names_in(folder)) if match)


def _span_of(number: int) -> Interval:
    return Interval(number * FILE_FRAMES * FRAME_S, (number + 1) * FILE_FRAMES * FRAME_S)
