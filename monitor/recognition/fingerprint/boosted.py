"""The Real AdaBoost paper's method: eight filters of centroids, quantised to four levels, with a learned metric.

A reference's code has 16 bits for each filter, of which one is set: that of its level in the frame before and in this
one. So the Markov metric of a stream's frame against any frame of a reference is a sum of weights.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import kernel
from monitor.recognition.fingerprint.block import Block
from monitor.recognition.fingerprint.centroids import (
    IMAGE_BANDS,
    IMAGE_WINDOWS,
    WINDOW_HOP_SAMPLES,
    centroids,
    filter_images,
    quantise,
)
from monitor.recognition.fingerprint.method import Extractor, Frames, Method, Model
from monitor.recognition.fingerprint.model_file import table
from store.index.records import Description, Layout

FILTERS = 8
LEVELS = 4
_DOUBTFUL = 3  # Probing both levels of this many filters, those nearest a threshold, doubles the words that are found.
_FILTER_NUMBERS = np.arange(FILTERS)


class Boosted(Method):
    name = "boosted"
    layout = Layout(key_count=LEVELS**FILTERS, carries_codes=True)
    hop_samples = 512
    stride = WINDOW_HOP_SAMPLES // hop_samples
    lag_frames = (IMAGE_WINDOWS + 1) * stride // 2 - 1

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.masks = table(model, "masks", np.float32, (FILTERS, IMAGE_WINDOWS, IMAGE_BANDS))
        self.thresholds = table(model, "thresholds", np.float32, (FILTERS, LEVELS - 1))
        # By filter, the stream's level before and now, and the reference's level before and now.
        self.scores = table(model, "scores", np.float32, (FILTERS, LEVELS, LEVELS, LEVELS, LEVELS))
        if not (np.diff(self.thresholds) > 0).all():
            raise ValueError("its thresholds do not rise")

    def extractor(self) -> Extractor:
        return _BoostedListener(self)

    def describe(self, frames: Frames) -> Description:
        levels = frames.words >> 2 * _FILTER_NUMBERS & LEVELS - 1
        before = np.concatenate([levels[:1], levels[:-1]])
        one_hot = (1 << LEVELS * before + levels) * frames.weights.any(axis=1, keepdims=True)
        filed = np.flatnonzero(frames.probes[:, 0] >= 0).astype(np.uint32)
        return Description(one_hot.astype("<u2").view(np.uint64), frames.words[filed, 0].astype(np.uint32), filed)


class _BoostedListener(Extractor):
    def __init__(self, method: Boosted) -> None:
        self._method = method
        # An image and the one before it reach this far back.
        self._past = np.zeros((IMAGE_WINDOWS * method.stride, IMAGE_BANDS), np.float32)

    def feed(self, block: Block) -> Frames:
        method, stride = self._method, self._method.stride
        rows = np.concatenate([self._past, centroids(block, method.hop_samples)])
        self._past = rows[-len(self._past) :].copy()
        outputs = filter_images(rows, method.masks, stride)
        heard = np.count_nonzero(rows, axis=1) > 0
        middle = (IMAGE_WINDOWS - 1) * stride // 2
        sounding = heard[middle : middle + len(outputs)]
        levels = quantise(outputs, method.thresholds)
        return Frames(*_hear(outputs, levels, sounding, method.thresholds, method.scores, stride))


@kernel
def _hear(
    outputs: NDArray[np.float32],
    levels: NDArray[np.uint8],
    sounding: NDArray[np.bool_],
    thresholds: NDArray[np.float32],
    scores: NDArray[np.float32],
    stride: int,
) -> tuple[NDArray[np.uint16], NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]:
    """The first `stride` images are only what came before the others."""
    count = len(outputs) - stride
    words = np.zeros((count, 1), np.uint16)
    probes = np.full((count, 1 << _DOUBTFUL), -1, np.int32)
    weights = np.zeros((count, FILTERS, LEVELS, LEVELS), np.float32)
    bias = np.zeros(count, np.float32)
    for frame in range(count):
        if not sounding[frame + stride]:
            continue
        before, now = levels[frame], levels[frame + stride]
        for j in range(FILTERS):
            words[frame, 0] |= now[j] << 2 * j
            # The bias alone is the score against a reference's silence, whose code is empty.
            typical = scores[j, before[j], now[j]].mean()
            bias[frame] += typical
            for was in range(LEVELS):
                for level in range(LEVELS):
                    weights[frame, j, was, level] = scores[j, before[j], now[j], was, level] - typical
        if not sounding[frame] or (before != now).any():  # A held note repeats its word, and counts once.
            _probe_neighbours(words[frame, 0], outputs[frame + stride], thresholds, probes[frame])
    return words, probes, weights.reshape(count, FILTERS * LEVELS * LEVELS), bias


@kernel
def _probe_neighbours(
    word: int, outputs: NDArray[np.float32], thresholds: NDArray[np.float32], probes: NDArray[np.int32]
) -> None:
    margins, steps = np.full(FILTERS, np.inf), np.zeros(FILTERS, np.int32)
    for j in range(FILTERS):
        for threshold in thresholds[j]:
            margin = abs(outputs[j] - threshold) / (thresholds[j, -1] - thresholds[j, 0])
            if margin < margins[j]:
                margins[j], steps[j] = margin, (-1 if outputs[j] >= threshold else 1) * LEVELS**j
    probes[0] = word
    for doubt in range(_DOUBTFUL):
        j = int(np.argmin(margins))
        margins[j] = np.inf
        for earlier in range(1 << doubt):
            probes[(1 << doubt) + earlier] = probes[earlier] + steps[j]
