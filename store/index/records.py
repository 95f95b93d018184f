"""What the index stores and hands out."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

Kind = Literal["music", "spot"]

TAG_BITS, CARRIED_BITS = 16, 48
"""A sparse posting holds the low bits of its key, as a tag, above the bits that it carries of its frame's code."""

STANDARD_METADATA = ("title", "artist", "album", "label", "isrc", "advertiser", "campaign", "ad_id")


@dataclass(frozen=True, slots=True)
class Reference:
    """A known recording."""

    id: str
    kind: Kind
    duration_s: float
    metadata: dict[str, str]
    """`title`, `artist`, `album`, `label`, `isrc`, `advertiser`, `campaign`, `ad_id`, and the user's own columns."""


@dataclass(frozen=True, slots=True)
class Description:
    """What one method makes of one reference. Posting `i` files frame `frames[i]` under `keys[i]`."""

    codes: NDArray[np.uint64]
    """Shape (frames, 1 or 2): the bits against which a stream is scored."""
    keys: NDArray[np.uint32]
    frames: NDArray[np.uint32]


@dataclass(frozen=True, slots=True)
class Layout:
    """How one method's postings are stored."""

    key_count: int
    carries_codes: bool
    """Whether each posting holds its frame's code, so that a lookup can judge it without a second memory access.

    Such codes have two columns.
    """


@dataclass(frozen=True, slots=True)
class Fingerprints:
    """All that matching reads of one reference."""

    descriptions: dict[str, Description]
    """By method."""
    waveform: bytes
    """What verification compares with the air. The store does not look into it."""


@dataclass(frozen=True, slots=True)
class Postings:
    """One method's part of one segment: read-only, C-contiguous views into the memory map.

    Frames are numbered through all of the segment's references, in order.
    """

    bucket_starts: NDArray[np.uint32]
    """Key `k` owns the postings from `bucket_starts[k]` up to `bucket_starts[k + 1]`, in the order of their frames."""
    frames: NDArray[np.uint32]
    carried: NDArray[np.uint64]
    """`codes[frames]`, or no rows where the layout carries no codes."""
    codes: NDArray[np.uint64]
    reference_starts: NDArray[np.uint32]
    """Reference `i` owns the frames from `reference_starts[i]` up to `reference_starts[i + 1]`."""


@dataclass(frozen=True, slots=True)
class Segment:
    """An immutable part of the deep index, which has postings for nearly every frame."""

    numbers: NDArray[np.uint32]
    """Each reference's number, which is never given again and survives merging."""
    alive: NDArray[np.bool_]
    """False for a reference that was removed, or has moved to the other index."""
    postings: dict[str, Postings]
    """By method."""


@dataclass(frozen=True, slots=True)
class SparseDescription:
    """A reference in the sparse index. A row is a frame that may be filed, and posting `i` files `rows[i]`."""

    row_count: int
    keys: NDArray[np.uint32]
    """Their high bits choose the bucket, so they should be spread evenly."""
    carried: NDArray[np.uint64]
    """`CARRIED_BITS` of each posting's code, by which a lookup judges it."""
    rows: NDArray[np.uint32]


@dataclass(frozen=True, slots=True)
class SparseSegment:
    """An immutable part of the sparse index. Rows are numbered through all of its references, in order."""

    numbers: NDArray[np.uint32]
    alive: NDArray[np.bool_]
    reference_starts: NDArray[np.uint32]
    bucket_starts: NDArray[np.uint32]
    """Where the postings begin whose keys have the same highest `bucket_bits`. They are in the order of their keys."""
    carried: NDArray[np.uint64]
    """Each posting's tag and carried bits."""
    rows: NDArray[np.uint32]

    @property
    def bucket_bits(self) -> int:
        return len(self.bucket_starts).bit_length() - 1


@dataclass(frozen=True, slots=True)
class Scheme:
    """What the index keeps of a method, so that it can be used for as long as the index is."""

    model: bytes
    layout: Layout
    shipped: bool = False
    """Whether the model came with a release, so that a later one may renew it."""


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a reference's audio came from, and where it is kept."""

    file: str
    file_digest: str
    audio_digest: str
    copy: str
    """The name of the catalogue's own copy."""
    tags: dict[str, str] = field(default_factory=dict)
    """The metadata that the file itself gave."""


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """A reference as the index files it."""

    number: int
    reference: Reference
    origin: Origin
    holder: int | None = None
    """For a copy, the number of the reference under which their one recording is stored. It is of the same kind."""
    waveform_digest: str = ""
    """Empty for a copy, which has neither waveform nor postings, and for a waveform that was stored in format 1."""
    codes_digest: str = ""
    """Only a recording in the sparse index has one. The codes of any other lie in its segment."""

    def as_copy_of(self, holder: int) -> Self:
        return replace(self, holder=holder, waveform_digest="", codes_digest="")


@dataclass(frozen=True, slots=True)
class Addition:
    reference: Reference
    origin: Origin
    fingerprints: Fingerprints
