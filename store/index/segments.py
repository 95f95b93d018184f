"""Deep segments: each is an LMDB file of a few flat arrays, written once and deleted whole.

In one shared file, merged segments would leave holes that no larger segment fits.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
from numpy.typing import NDArray

from store.errors import AirtallyError
from store.index.environment import Handle, flush, in_place, writable
from store.index.manifest import Part
from store.index.records import Description, Fingerprints, Layout, Postings, Segment

_FRAME_BITS = np.uint64(32)
_CHUNK = 1 << 20  # Postings handled at a time, to keep temporary arrays small.

_Arrays = Iterator[tuple[str, NDArray[Any]]]


@dataclass(frozen=True, slots=True)
class Described:
    """A reference that is ready to go into a segment."""

    number: int
    duration_s: float
    fingerprints: Fingerprints


class SegmentFile:
    """An open segment. It stays readable after a merge has deleted it."""

    def __init__(self, folder: Path, part: Part) -> None:
        self.part = part
        self._handle = Handle(folder / part.file, immutable=True)
        self._transaction = self._handle.environment.begin(buffers=True)

    def _array(self, name: str, dtype: type[np.generic]) -> NDArray[Any]:
        value = self._transaction.get(name.encode())
        if value is None:
            raise AirtallyError(f"the index is damaged: its segment {self.part.file} lacks {name}")
        return in_place(value, self).view(dtype)

    def numbers(self) -> NDArray[np.uint32]:
        return self._array("numbers", np.uint32)

    def durations_s(self) -> NDArray[np.float64]:
        return self._array("durations_s", np.float64)

    def alive(self) -> NDArray[np.bool_]:
        return self.part.alive(self.numbers())

    def postings(self, method: str) -> Postings:
        columns = int(self._array(f"{method}/columns", np.uint32)[0])
        return Postings(
            **{
                field.name: self._array(f"{method}/{field.name}", np.uint64).reshape(-1, columns)
                if field.name in ("codes", "carried")
                else self._array(f"{method}/{field.name}", np.uint32)
                for field in fields(Postings)
            }
        )

    def segment(self, methods: Sequence[str]) -> Segment:
        return Segment(self.numbers(), self.alive(), {method: self.postings(method) for method in methods})


def write_new(folder: Path, layouts: Mapping[str, Layout], references: Sequence[Described]) -> Part:
    """Write a segment of new references."""
    numbers = np.array([reference.number for reference in references], np.uint32)
    durations_s = np.array([reference.duration_s for reference in references], np.float64)
    methods = {
        method: _arrays_of_new(layout, [reference.fingerprints.descriptions[method] for reference in references])
        for method, layout in layouts.items()
    }
    return _write(folder, numbers, durations_s, methods)


def write_merged(
    folder: Path, layouts: Mapping[str, Layout], parts: Sequence[Part], renumbered: Mapping[int, int] | None = None
) -> Part:
    """Write a segment of the living references of others. `renumbered` gives each of them another number."""
    files = [SegmentFile(folder, part) for part in parts]
    numbers = np.concatenate([file.numbers()[file.alive()] for file in files])
    if renumbered:
        numbers = np.array([renumbered[number] for number in numbers.tolist()], np.uint32)
    durations_s = np.concatenate([file.durations_s()[file.alive()] for file in files])
    methods = {method: _arrays_of_merged(method, layout, files) for method, layout in layouts.items()}
    return _write(folder, numbers, durations_s, methods)


def _write(
    folder: Path, numbers: NDArray[np.uint32], durations_s: NDArray[np.float64], methods: Mapping[str, _Arrays]
) -> Part:
    path = folder / f"{secrets.token_hex(8)}.mdb"
    size = 0
    with writable(path, lock=False, sync=False) as environment:
        _put(environment, "numbers", numbers)
        _put(environment, "durations_s", durations_s)
        for method, arrays in methods.items():
            for name, array in arrays:
                _put(environment, f"{method}/{name}", array)
                size += len(array) if name in ("codes", "frames") else 0
                del array  # Before the next one is made.
    flush(path)
    flush(folder)
    return Part(path.name, size, len(numbers), float(durations_s.sum()))


def _put(environment: lmdb.Environment, name: str, array: NDArray[Any]) -> None:
    """One transaction an array, since LMDB holds a copy of all that it has not committed."""
    with environment.begin(write=True) as transaction:
        transaction.put(name.encode(), array.reshape(-1).view(np.uint8).data)


def _starts(lengths: Sequence[int] | NDArray[Any]) -> NDArray[np.uint32]:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint32)


def _pairs(keys: NDArray[Any], frames: NDArray[Any]) -> NDArray[np.uint64]:
    """Postings as single numbers, which sort by key and then by frame."""
    pairs: NDArray[np.uint64] = keys.astype(np.uint64) << _FRAME_BITS | frames.astype(np.uint64)
    return pairs


def _arrays_of_new(layout: Layout, descriptions: Sequence[Description]) -> _Arrays:
    starts = _starts([len(description.codes) for description in descriptions])
    pairs = [_pairs(each.keys, each.frames + start) for each, start in zip(descriptions, starts, strict=False)]
    return _arrays(layout, starts, [description.codes for description in descriptions], np.concatenate(pairs))


def _arrays_of_merged(method: str, layout: Layout, files: Sequence[SegmentFile]) -> _Arrays:
    sources = [(file.postings(method), file.alive()) for file in files]
    starts = _starts(np.concatenate([np.diff(postings.reference_starts)[alive] for postings, alive in sources]))
    codes = [
        postings.codes[postings.reference_starts[position] : postings.reference_starts[position + 1]]
        for postings, alive in sources
        for position in np.flatnonzero(alive)
    ]
    yield from _arrays(layout, starts, codes, _living_pairs(sources))


def _living_pairs(sources: Sequence[tuple[Postings, NDArray[np.bool_]]]) -> NDArray[np.uint64]:
    """The postings of living references, with their frames numbered anew through all the sources."""
    pairs = np.empty(sum(len(postings.frames) for postings, _ in sources), np.uint64)
    count = first_frame = 0
    for postings, alive in sources:
        living = np.repeat(alive, np.diff(postings.reference_starts))
        renumbered = None if alive.all() else np.cumsum(living, dtype=np.uint32) - living
        keys = np.repeat(np.arange(len(postings.bucket_starts) - 1, dtype=np.uint32), np.diff(postings.bucket_starts))
        for start in range(0, len(keys), _CHUNK):
            some_keys, frames = keys[start : start + _CHUNK], postings.frames[start : start + _CHUNK]
            if renumbered is not None:
                kept = living[frames]
                some_keys, frames = some_keys[kept], renumbered[frames[kept]]
            pairs[count : count + len(frames)] = _pairs(some_keys, frames + first_frame)
            count += len(frames)
        first_frame += int(np.count_nonzero(living))
    return pairs[:count]


def _arrays(
    layout: Layout, starts: NDArray[np.uint32], pieces: Sequence[NDArray[np.uint64]], pairs: NDArray[np.uint64]
) -> _Arrays:
    """One method's arrays. Each is let go as soon as the rest can do without it, which halves the peak of memory."""
    pairs.sort()
    first_pairs = np.arange(layout.key_count + 1, dtype=np.uint64) << _FRAME_BITS
    yield "bucket_starts", np.searchsorted(pairs, first_pairs).astype(np.uint32)
    frames = pairs.astype(np.uint32)
    del pairs
    yield "frames", frames
    yield "reference_starts", starts
    codes = np.concatenate(pieces)
    yield "columns", np.array(codes.shape[1:], np.uint32)
    yield "codes", codes
    carried = np.empty((len(frames) if layout.carries_codes else 0, codes.shape[1]), np.uint64)
    for start in range(0, len(carried), _CHUNK):
        carried[start : start + _CHUNK] = codes.take(frames[start : start + _CHUNK], axis=0)
    del codes, frames
    yield "carried", carried
