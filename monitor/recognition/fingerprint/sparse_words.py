"""What the sparse index keeps of the method `learned`: one frame in seven, under a key of two steady words.

Both forms of a reference follow from its codes, so it can move between the indexes without its audio.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import inlined, kernel
from monitor.recognition.fingerprint.learned import REGIONS, WORD_BITS, Learned, postings_of
from store.index.records import Description, SparseDescription

STEP_FRAMES = 7
"""Of a reference's frames, which gives 1.5 postings a second. Five seconds of clear air then seldom miss them all."""
SHORTEST_S = 10.0
"""A shorter reference would have too few postings, so it stays in the deep index."""
LOW_REGION, HIGH_REGION = 1, 3
"""Both survive a telephone line. Unrelated music shares the words of two neighbouring regions five times as often."""

_WORD = (1 << WORD_BITS) - 1
_SPREAD = 0x9E3779B1  # An odd factor maps the keys one to one, and evens out their high bits.


def can_be_sparse(methods: Collection[str]) -> bool:
    """Whether a catalogue with these methods can have a sparse index. The others have only one word a frame."""
    return list(methods) == [Learned.name]


@inlined
def key_of(low_word: int, high_word: int) -> int:
    return ((low_word & _WORD) << WORD_BITS | high_word & _WORD) * _SPREAD & 0xFFFFFFFF


@inlined
def carried_of(steady: int, moving: int) -> int:
    """Of a code's two columns: the steady word of the region between the key's, and the two middle moving words."""
    return steady >> 2 * WORD_BITS & _WORD | moving & (_WORD << WORD_BITS | _WORD << 2 * WORD_BITS)


def sparse_description(codes: NDArray[np.uint64]) -> SparseDescription:
    """Silence is not filed, and a held note only once."""
    steady, moving = codes[::STEP_FRAMES].view(np.int64).T
    keys, carried, sounding = _sparse_rows(np.ascontiguousarray(steady), np.ascontiguousarray(moving))
    rows = np.flatnonzero(sounding & (np.diff(keys, prepend=-1) != 0))
    return SparseDescription(
        len(keys), keys[rows].astype(np.uint32), carried[rows].astype(np.uint64), rows.astype(np.uint32)
    )


@kernel
def _sparse_rows(
    steady: NDArray[np.int64], moving: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
    keys, carried, sounding = np.empty_like(steady), np.empty_like(steady), np.empty(len(steady), np.bool_)
    for row in range(len(steady)):
        low, high = steady[row] >> WORD_BITS * LOW_REGION & _WORD, steady[row] >> WORD_BITS * HIGH_REGION & _WORD
        keys[row], carried[row], sounding[row] = (
            key_of(low, high),
            carried_of(steady[row], moving[row]),
            low | high != 0,
        )
    return keys, carried, sounding


def deep_description(codes: NDArray[np.uint64]) -> Description:
    """As `Learned.describe` gave it. A word of no set bits is taken for silence, which it nearly always is."""
    words = codes.view(np.uint16)[:, :REGIONS].astype(np.int32)
    probes = np.where(words != 0, words | np.arange(REGIONS, dtype=np.int32) << WORD_BITS, np.int32(-1))
    return Description(codes, *postings_of(probes))
