"""How evenly a method uses its 65,536 words."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

from monitor.audio import stream_file
from monitor.catalogue import Catalogue
from monitor.catalogue.methods import load_methods
from monitor.recognition.fingerprint.describe import frames_of

BUCKETS = 128
_WORDS = 1 << 16
_MOST_REFERENCES = 200


def count_words(catalogue: Catalogue) -> dict[str, NDArray[np.int64]]:
    """By method, how often each word occurs in the frames that are not silent, in up to 200 of the references."""
    methods, snapshot = load_methods(catalogue.models()), catalogue.index.snapshot()
    numbers = snapshot.search()
    counts = {method.name: np.zeros(_WORDS, np.int64) for method in methods}
    for reference in map(snapshot.reference, numbers[:: math.ceil(len(numbers) / _MOST_REFERENCES)]):
        kept = frames_of(stream_file(catalogue.copy_path(reference.id)), methods)
        for method, frames in zip(methods, kept, strict=True):
            counts[method.name] += np.bincount(frames.words[frames.weights.any(axis=1)].ravel(), minlength=_WORDS)
    return counts


def in_buckets(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The counts of 128 equal ranges of words, as in figure 5 of the copy-detection paper."""
    buckets: NDArray[np.int64] = counts.reshape(BUCKETS, -1).sum(axis=1)
    return buckets


def entropy_bits(counts: NDArray[np.int64]) -> float:
    return float(entropy(counts, base=2))
