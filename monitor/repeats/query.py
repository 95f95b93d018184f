"""What is looked for in the air's words, and what is found. All of it can be sent to a node."""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.archive.words import CONTOUR_WORD, Codes
from store.intervals import Interval

Windows = dict[str, list[Interval]]
"""By stream, the stretches of air to search."""

LONGEST_FOLLOWED_S = 660.0
"""A match is followed for at least this long in each direction, which is longer than any discovery."""

SAME_RECORDING_BITS, SAME_PROGRAMME_BITS = 34.0, 50.0
"""A frame that differs by this many of its 128 bits speaks neither for a match nor against it. Copies through two
stations' processing mostly differ by under 30, and two voices on one music bed by more. A programme has noisy and
faint moments too, at which it must not break."""

GAP_FRAMES = 128
"""So many frames without words stand between the parts of a query, so that no match runs from one into the next."""

_HELD_FRAMES, _HELD_BITS = 16, 14  # The code of a held tone changes by fewer bits in so many frames.


class Query(msgspec.Struct, frozen=True):
    """The codes of some audio, and postings: frame `frames[i]` is compared with the air that has the key `keys[i]`."""

    model: str
    """The digest of the model that made the words."""
    codes: bytes
    keys: bytes
    frames: bytes

    def arrays(self) -> tuple[Codes, NDArray[np.int32], NDArray[np.int32]]:
        codes = np.frombuffer(self.codes, np.uint64).reshape(-1, 2)
        return codes, np.frombuffer(self.keys, np.int32), np.frombuffer(self.frames, np.int32)


class Sought(msgspec.Struct, frozen=True):
    """A query with a part for each of some recordings at each pitch, and the frames at which those begin."""

    query: Query
    starts: tuple[int, ...]


class QueryBuilder:
    """Puts parts in a row. `starts` has the frame of the query at which each begins."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._codes: list[bytes] = []
        self._keys: list[bytes] = []
        self._frames: list[bytes] = []
        self.starts: list[int] = []
        self.length = 0

    def add(self, codes: Codes, probes: NDArray[np.int32], probed: NDArray[np.int64] | None = None) -> None:
        """`probes` has a row for each frame, or each of those in `probed`: the keys to look for it under, or -1."""
        rows, columns = np.nonzero(probes >= 0)
        frames = rows if probed is None else probed[rows]
        self._codes += [codes.tobytes(), np.zeros((GAP_FRAMES, 2), np.uint64).tobytes()]
        self._keys.append(probes[rows, columns].tobytes())
        self._frames.append((frames + self.length).astype(np.int32).tobytes())
        self.starts.append(self.length)
        self.length += len(codes) + GAP_FRAMES

    def query(self) -> Query:
        return Query(self._model, b"".join(self._codes), b"".join(self._keys), b"".join(self._frames))


class Match(NamedTuple):
    """A stretch of a stream's air, in frames since 1970, that is a copy of a stretch of a query."""

    stream: str
    first: int
    end: int
    query_first: int
    query_end: int
    offset: float
    """The air's frame less the query's, on average."""
    difference: float
    """The share of their bits that differ."""


def contour_keys(codes: Codes, frames: NDArray[np.int64]) -> NDArray[np.int32]:
    """Shape (frames, 1): the probes of some frames. A held tone has none, since it would match itself anywhere."""
    contours = codes[frames].view(np.uint16)[:, CONTOUR_WORD, None].astype(np.int32)
    moving = learned_bits(codes[frames] ^ codes[np.maximum(frames - _HELD_FRAMES, 0)]) > _HELD_BITS
    usable = (moving & (codes[frames, 0] != 0))[:, None] & (contours != 0)
    return np.where(usable, contours | CONTOUR_WORD << 16, np.int32(-1))


def learned_bits(codes: Codes) -> NDArray[np.uint8]:
    """How many bits of each code are set, apart from those of its contour."""
    words = np.delete(codes.view(np.uint16), CONTOUR_WORD, axis=1)
    counts: NDArray[np.uint8] = np.unpackbits(words.view(np.uint8), axis=1).sum(axis=1, dtype=np.uint8)
    return counts
