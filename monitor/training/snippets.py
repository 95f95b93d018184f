"""Matching and other pairs of three-second snippets, as centroids: what `boosted` is trained and tested on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from monitor.base.samples import Samples
from monitor.recognition.fingerprint.block import PAST_SAMPLES, Block
from monitor.recognition.fingerprint.boosted import Boosted
from monitor.recognition.fingerprint.centroids import IMAGE_BANDS, IMAGE_WINDOWS, WINDOW_HOP_SAMPLES, centroids
from monitor.training.degradation import Degradation
from monitor.training.material import TrainingClip

SNIPPET_FRAMES = 8
SNIPPET_WINDOWS = SNIPPET_FRAMES + IMAGE_WINDOWS - 1
SNIPPETS_PER_COPY = 32  # Half of those that a whole clip holds: neighbours are nearly alike.

Snippets = NDArray[np.float32]
"""Shape (snippets, 17 windows, 16 bands)."""


@dataclass(frozen=True, slots=True)
class Pairs:
    """Matching pair `i` is `originals[i]` with `copies[i]`."""

    originals: Snippets
    copies: Snippets
    others: NDArray[np.int64]
    """Shape (2, pairs): numbers of originals, and of copies of other recordings."""


def make_pairs(
    clips: Sequence[TrainingClip],
    degrade: Degradation,
    matching: int,
    others: int,
    rng: np.random.Generator,
    progress: Callable[[int], None] = lambda done: None,
) -> Pairs:
    """Degrade the clips in turn, each time anew, until there are enough. They must come from two recordings or more.

    A copy is out of step with its original by up to half of a stream's hop, as it is in the monitor.
    """
    originals, copies = np.empty((2, matching, SNIPPET_WINDOWS, IMAGE_BANDS), np.float32)
    recordings = np.empty(matching, np.int64)
    per_copy = min(SNIPPETS_PER_COPY, max(1, matching // len(clips)))
    done = 0
    for clip in cycle(clips):
        samples = clip.samples.astype(np.float32)
        shift = rng.integers(-Boosted.hop_samples // 2, Boosted.hop_samples // 2)
        original, copy = _snippets(samples), _snippets(np.roll(degrade(samples, rng), shift))
        chosen = rng.permutation(len(original))[: min(per_copy, matching - done)]
        new = slice(done, done + len(chosen))
        originals[new], copies[new], recordings[new] = original[chosen], copy[chosen], clip.recording
        progress(done := new.stop)
        if done == matching:
            break
    return Pairs(originals, copies, _unrelated(recordings, others, rng))


def _snippets(samples: Samples) -> Snippets:
    rows = centroids(Block(np.pad(samples, (PAST_SAMPLES - WINDOW_HOP_SAMPLES, 0))), WINDOW_HOP_SAMPLES)
    return sliding_window_view(rows, (SNIPPET_WINDOWS, IMAGE_BANDS))[:, 0]


def _unrelated(recordings: NDArray[np.int64], count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    order = np.argsort(recordings, kind="stable")
    first = rng.integers(len(order), size=count)
    start, end = (np.searchsorted(recordings[order], recordings[first], side) for side in ("left", "right"))
    second = order[(end + rng.integers(len(order) - (end - start))) % len(order)]
    return np.array([first, second])
