"""Collecting a stream's words as the recogniser computes them, and placing them in time."""

from collections.abc import Callable

import numpy as np

from monitor.archive.words import FRAME_S, SILENT, Codes, Words, frame_at
from monitor.recognition.fingerprint.block import Block
from monitor.recognition.fingerprint.method import Extractor
from monitor.repeats.contours import Contours, air_codes
from monitor.repeats.model import METHOD, WordModel


class WordTap:
    """The words of one stream's audio, for as long as it has no gap."""

    def __init__(self, model: WordModel) -> None:
        self._model = model
        self._extractor: Extractor | None = None
        self._contours = Contours(model.method.lag_frames)
        self._parts: list[Codes] = []
        self._first = -model.method.lag_frames
        """The number of the first frame in `_parts`, counted from the start of the audio."""

    def use(self, model: WordModel) -> None:
        """Words that were not yet taken are dropped if the model changes."""
        if model.digest != self._model.digest:
            self._first += sum(map(len, self._parts))
            self._model, self._extractor, self._parts = model, None, []

    def hear(self, block: Block) -> None:
        words = block.words.get(METHOD)
        if words is None:  # The catalogue is empty, or has only other methods.
            self._extractor = self._extractor or self._model.method.extractor()
            words = self._extractor.feed(block).words
        self._parts.append(air_codes(words, self._contours.feed(block)))

    def take(self, instant_of: Callable[[float], float], heard_s: float) -> Words:
        """The words since the last call, up to `heard_s` into the audio, on the frames at which they aired."""
        codes = np.concatenate([np.empty((0, 2), np.uint64), *self._parts])
        first, self._first, self._parts = self._first, self._first + len(codes), []
        codes, first = codes[max(0, -first) : max(0, round(heard_s / FRAME_S) - first)], max(0, first)
        codes[~codes.any(axis=1)] = SILENT
        # A sender's clock drifts, so now and then a frame is left out or doubled. Its times are asked once a second.
        marks = np.unique(np.append(np.arange(0, len(codes), round(1 / FRAME_S)), len(codes)))
        aired = np.maximum.accumulate([frame_at(instant_of((first + mark) * FRAME_S)) for mark in marks.tolist()])
        rows = np.interp(np.arange(aired[0], aired[-1]), aired, marks).astype(np.int64)
        return Words(self._model.digest, int(aired[0]), codes[rows.clip(max=len(codes) - 1)])
