"""Burying references in segments and merging those, whether they are deep or sparse."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace as amended

from store.index import policy, segments, sparse
from store.index.manifest import Manifest, Part
from store.index.segments import SegmentFile
from store.index.sparse import SparseFile


def opened(folder: Path, part: Part) -> SegmentFile | SparseFile:
    return SparseFile(folder, part) if part.sparse else SegmentFile(folder, part)


def buried(folder: Path, parts: Sequence[Part], numbers: Collection[int], *, invert: bool = False) -> list[Part]:
    """The parts, with tombstones for these references, or for all others. One with nothing left alive is dropped."""
    if not numbers and not invert:
        return list(parts)
    kept = []
    for part in parts:
        file = opened(folder, part)
        dead = np.isin(file.numbers(), list(numbers), invert=invert) | ~part.alive(file.numbers())
        if not dead.all():
            removed_s = float(file.durations_s()[dead].sum())
            kept.append(amended(part, removed=frozenset(file.numbers()[dead].tolist()), removed_s=removed_s))
    return kept


def merged(folder: Path, state: Manifest, parts: Sequence[Part], renumbered: Mapping[int, int] | None = None) -> Part:
    """Write one segment of the living references of some that are all deep, or all sparse."""
    if parts[0].sparse:
        return sparse.write_merged(folder, parts, renumbered)
    return segments.write_merged(folder, state.layouts, parts, renumbered)


def purged(folder: Path, state: Manifest, numbers: Collection[int]) -> tuple[Part, ...]:
    """The parts, rewritten without these references. As tombstones, copies would crowd their holder's buckets."""
    return tuple(
        part if part.removed.isdisjoint(numbers) else merged(folder, state, [part])
        for part in buried(folder, state.parts, numbers)
    )


def merged_once(folder: Path, state: Manifest, added_s: float) -> Manifest | None:
    """Carry out the policy's next merge, if it has one. The more audio was just added, the further that goes."""
    for is_sparse, max_size in (False, policy.MAX_SIZE), (True, policy.MAX_SPARSE_SIZE):
        if parts := [part for part in state.parts if part.sparse == is_sparse]:
            added = round(added_s * sum(part.size for part in parts) / sum(part.duration_s for part in parts))
            if chosen := [parts[at] for at in policy.next_merge([part.load for part in parts], added, max_size)]:
                others = (part for part in state.parts if part not in chosen)
                return amended(state, parts=(*others, merged(folder, state, chosen)))
    return None


def sweep(folder: Path, parts: Sequence[Part]) -> None:
    """Delete every segment file but these: the merged, and what a writer that failed left behind."""
    for path in set(folder.iterdir()) - {folder / part.file for part in parts}:
        path.unlink()
