"""Questions about the air's words. Every machine that holds air answers for its own, with a list.

Only the process that answers imports numba and FFmpeg.
"""

from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from monitor.archive.archive import Archive
from monitor.archive.words import WordFiles, frame_at
from monitor.repeats.model import WordModel, word_model_in
from monitor.repeats.query import SAME_RECORDING_BITS, Match, Query, Windows
from store.errors import AirtallyError
from store.journal.records import Stretch

T = TypeVar("T")


class AirQuestion(msgspec.Struct, Generic[T], frozen=True):
    answer_type: ClassVar[Any]
    windows: Windows

    def answer(self, data_dir: Path, threshold: float) -> list[T]:
        raise NotImplementedError


class HeldWords(NamedTuple):
    stream: str
    first: int
    codes: bytes


class WordsQuestion(AirQuestion[HeldWords], frozen=True, tag="Words"):
    """The words of these windows. Air that has none gets them first."""

    answer_type = list[HeldWords]
    model: str

    def answer(self, data_dir: Path, threshold: float) -> list[HeldWords]:
        from monitor.pipeline.replay import complete_words

        model, archive, found = model_here(data_dir, self.model), Archive(data_dir), []
        for stream, windows in self.windows.items():
            for start, end in (span for window in windows for span in archive.rolling_spans(stream, *window)):
                complete_words(data_dir, model, stream, start, end)
                codes = WordFiles(data_dir, stream, self.model).read(frame_at(start), frame_at(end))
                found.append(HeldWords(stream, frame_at(start), codes.tobytes()))
        return found


class MatchQuestion(AirQuestion[Match], frozen=True, tag="Match"):
    """The copies of parts of a query that reach into these windows."""

    answer_type = list[Match]
    query: Query
    even_bits: float = SAME_RECORDING_BITS

    def answer(self, data_dir: Path, threshold: float) -> list[Match]:
        from monitor.repeats.scan import find_matches

        return find_matches(data_dir, self.query, self.windows, self.even_bits)


class ClipAiring(NamedTuple):
    stream: str
    start: float
    end: float
    coverage: float
    confidence: float


class FindQuestion(AirQuestion[ClipAiring], frozen=True, tag="Find"):
    """The airings of a clip that start in these windows."""

    answer_type = list[ClipAiring]
    samples: bytes

    def answer(self, data_dir: Path, threshold: float) -> list[ClipAiring]:
        from monitor.pipeline.recorded import find_clip

        found = find_clip(data_dir, threshold, np.frombuffer(self.samples, np.float32).copy(), self.windows)
        return [ClipAiring(stream, each.start_s, each.end_s, each.coverage, each.confidence) for stream, each in found]


class LabelQuestion(AirQuestion[Stretch], frozen=True, tag="Label"):
    """The labels of these windows, which are all of one stream."""

    answer_type = list[Stretch]

    def answer(self, data_dir: Path, threshold: float) -> list[Stretch]:
        from monitor.pipeline.recorded_content import label_recorded

        ((stream, windows),) = self.windows.items()
        return [stretch for window in windows for stretch in label_recorded(data_dir, stream, *window)]


def model_here(data_dir: Path, digest: str) -> WordModel:
    """This machine's model, which must be the one that the asker has."""
    model = word_model_in(data_dir)
    if model.digest != digest:
        raise AirtallyError("the catalogue's model has just changed; try again")
    return model
