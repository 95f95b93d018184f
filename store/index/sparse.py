"""Sparse segments: a few postings a second of references whose codes stay on disk, under keys of 32 bits.

One such segment can hold a million tracks. So it is a plain file, which is written a piece at a time, and of which
only the pages that a lookup reads are touched. Its arrays lie in a row, and their lengths at its end.
"""

import mmap
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from store.errors import AirtallyError
from store.index.environment import flush
from store.index.manifest import Part
from store.index.records import CARRIED_BITS, TAG_BITS, SparseDescription, SparseSegment

_POSTINGS_A_BUCKET = 16  # They lie in two or three lines of the processor's cache.
_POSTINGS_A_PIECE = 1 << 22  # A merge holds about this many in memory.
_ALIGNMENT_BYTES = 8
_ARRAYS = {
    "carried": np.uint64,
    "rows": np.uint32,
    "bucket_starts": np.uint32,
    "numbers": np.uint32,
    "reference_starts": np.uint32,
    "durations_s": np.float64,
}
_TAG_MASK = (1 << TAG_BITS) - 1


@dataclass(frozen=True, slots=True)
class SparselyDescribed:
    """A reference that is ready to go into a sparse segment."""

    number: int
    duration_s: float
    description: SparseDescription


class SparseFile:
    """An open sparse segment. It stays readable after a merge has deleted it."""

    def __init__(self, folder: Path, part: Part) -> None:
        self.part = part
        with (folder / part.file).open("rb") as file:
            self._arrays: dict[str, NDArray[Any]] = {}
            try:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                with suppress(AttributeError, OSError):  # Where there are huge pages, lookups fault far less often.
                    content.madvise(mmap.MADV_HUGEPAGE)
                lengths, start = np.frombuffer(content[-8 * len(_ARRAYS) :], np.uint64).tolist(), 0
                for (name, dtype), length in zip(_ARRAYS.items(), lengths, strict=True):
                    self._arrays[name] = array = np.frombuffer(content, dtype, length, start)
                    start += _padded(array.nbytes)
                if start + 8 * len(_ARRAYS) != len(content):
                    raise ValueError
            except (ValueError, OverflowError):
                raise AirtallyError(f"the index is damaged: its segment {part.file} is cut off") from None

    def numbers(self) -> NDArray[np.uint32]:
        return self._arrays["numbers"]

    def durations_s(self) -> NDArray[np.float64]:
        return self._arrays["durations_s"]

    def segment(self) -> SparseSegment:
        arrays = {name: array for name, array in self._arrays.items() if name != "durations_s"}
        return SparseSegment(alive=self.part.alive(self.numbers()), **arrays)


_Piece = tuple[NDArray[np.uint32], NDArray[np.uint64], NDArray[np.uint32]]
"""The keys, the carried bits and the rows of some postings, in any order."""


def write_new(folder: Path, references: Sequence[SparselyDescribed]) -> Part:
    """Write a sparse segment of references that are in no other."""
    descriptions = [reference.description for reference in references]
    starts = np.cumsum([0, *(each.row_count for each in descriptions)]).astype(np.uint32)
    keys = np.concatenate([each.keys for each in descriptions])
    carried = np.concatenate([each.carried for each in descriptions])
    rows = np.concatenate([each.rows + start for each, start in zip(descriptions, starts, strict=False)])
    numbers = np.array([reference.number for reference in references], np.uint32)
    durations_s = np.array([reference.duration_s for reference in references], np.float64)
    return _write(folder, numbers, durations_s, starts, len(keys), [(keys, carried, rows)])


def write_merged(folder: Path, parts: Sequence[Part], renumbered: Mapping[int, int] | None = None) -> Part:
    """Write a sparse segment of the living references of others. `renumbered` gives each of them another number."""
    files = [SparseFile(folder, part) for part in parts]
    sources = [file.segment() for file in files]
    numbers = np.concatenate([source.numbers[source.alive] for source in sources])
    if renumbered:
        numbers = np.array([renumbered[number] for number in numbers.tolist()], np.uint32)
    durations_s = np.concatenate([file.durations_s()[each.alive] for file, each in zip(files, sources, strict=True)])
    lengths = [np.diff(source.reference_starts)[source.alive] for source in sources]
    starts = np.concatenate([[0], np.cumsum(np.concatenate(lengths))]).astype(np.uint32)
    first_rows = np.cumsum([0, *(int(each.sum()) for each in lengths)]).tolist()
    runs = [_runs(source, first_row) for source, first_row in zip(sources, first_rows, strict=False)]
    count = 1 << (sum(len(source.rows) for source in sources) // _POSTINGS_A_PIECE).bit_length()
    pieces = (
        _joined([_living(source, own, piece, count) for source, own in zip(sources, runs, strict=True)])
        for piece in range(count)
    )
    return _write(folder, numbers, durations_s, starts, sum(part.load.living for part in parts), pieces)


class _Runs(NamedTuple):
    """A segment's stretches of rows, which are living and dead in turn."""

    starts: NDArray[np.uint32]
    alive: NDArray[np.bool_]
    shifts: NDArray[np.uint32]
    """What a merge adds to a living one's rows. Unsigned sums wrap, so it may stand for a negative number."""


def _runs(source: SparseSegment, first_row: int) -> _Runs:
    firsts = np.flatnonzero(np.diff(source.alive, prepend=not source.alive[0]))
    starts, alive = source.reference_starts[firsts], source.alive[firsts]
    dead_rows = np.cumsum(np.diff(starts, append=source.reference_starts[-1]) * ~alive, dtype=np.int64)
    return _Runs(starts, alive, (first_row - dead_rows).astype(np.uint32))


def _joined(pieces: Sequence[_Piece]) -> _Piece:
    keys, carried, rows = map(np.concatenate, zip(*pieces, strict=True))
    return keys, carried, rows


def _living(source: SparseSegment, runs: _Runs, piece: int, pieces: int) -> _Piece:
    """The living postings in one of so many equal ranges of keys. Their rows are numbered anew."""
    buckets = (len(source.bucket_starts) - 1) // pieces
    starts = source.bucket_starts[piece * buckets : (piece + 1) * buckets + 1]
    first_keys = (np.arange(piece * buckets, (piece + 1) * buckets) << 32 - source.bucket_bits).astype(np.uint32)
    carried, rows = source.carried[starts[0] : starts[-1]], source.rows[starts[0] : starts[-1]]
    keys = np.repeat(first_keys, np.diff(starts))
    keys |= (carried >> CARRIED_BITS).astype(np.uint32)
    if runs.alive.all():
        return keys, carried, rows + runs.shifts[0]
    owners = np.searchsorted(runs.starts, rows, "right") - 1
    kept = runs.alive[owners]
    return keys[kept], carried[kept], rows[kept] + runs.shifts[owners[kept]]


def _write(
    folder: Path,
    numbers: NDArray[np.uint32],
    durations_s: NDArray[np.float64],
    starts: NDArray[np.uint32],
    expected_size: int,
    pieces: Iterable[_Piece],
) -> Part:
    """`pieces` come in the order of their keys. The rows wait in a second file until the carried bits are written."""
    path = folder / f"{secrets.token_hex(8)}.sparse"
    bits = max(32 - TAG_BITS, (expected_size // _POSTINGS_A_BUCKET).bit_length() - 1)
    bucket_starts, size = np.zeros((1 << bits) + 1, np.uint32), 0
    with path.open("wb") as file, tempfile.TemporaryFile(dir=folder) as waiting:
        for keys, carried, rows in pieces:
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            file.write((carried[order] | (keys & _TAG_MASK).astype(np.uint64) << CARRIED_BITS).data)
            waiting.write(rows[order].data)
            if len(keys):
                first = int(keys[0]) >> 32 - bits
                counts = np.bincount((keys >> 32 - bits) - first)
                bucket_starts[first + 1 : first + 1 + len(counts)] = counts
            size += len(keys)
        waiting.seek(0)
        shutil.copyfileobj(waiting, file)
        arrays: list[NDArray[Any]] = [np.cumsum(bucket_starts, out=bucket_starts), numbers, starts, durations_s]
        for array in (*arrays, np.array([size, size, *map(len, arrays)], np.uint64)):
            file.write(bytes(_padded(file.tell()) - file.tell()))
            file.write(array.data)
    flush(path)
    flush(folder)
    return Part(path.name, size, len(numbers), float(durations_s.sum()), sparse=True)


def _padded(size_bytes: int) -> int:
    return size_bytes + -size_bytes % _ALIGNMENT_BYTES
