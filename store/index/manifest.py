"""The keys of the index's main file, and the one value that says what the index consists of."""

import unicodedata

import msgspec
import numpy as np
from numpy.typing import NDArray

from store.errors import AirtallyError
from store.index.policy import Load
from store.index.records import Layout, Reference

FORMAT_VERSION = 2
"""Format 2 brought digests in the keys of waveforms, copies, the decision model, the sparse index and the listing. An
index keeps format 1 until it needs one of these, so that the release which wrote it can still read it."""

MAIN_FILE = "references.mdb"
SEGMENTS_FOLDER = "segments"

MANIFEST = b"manifest"
GENERATION = b"generation"
MODEL = b"model:"  # + method -> its model
DECISION_MODEL = b"decision model"  # Only where the user has given one.
ENTRY = b"entry:"  # + number -> IndexEntry, as JSON
WAVEFORM = b"waveform:"  # + number + digest
CODES = b"codes:"  # + number + digest
LISTING = b"listing:"  # + id -> a block of the values under the ids up to this one
COPY = b"copy:"  # + holder's number + copy's number -> copy's id
ID = b"id:"  # + id -> number, then the text that a search looks through
PAGE = b"page:"  # + the first number of a page of entries -> the generation at which one of them last changed
PAGE_NUMBERS = 1024  # About 500 kB of entries.
NUMBER_BYTES = 4
MAX_ID_BYTES = 500  # LMDB's keys end at 511.


class Part(msgspec.Struct, frozen=True):
    """One segment."""

    file: str
    size: int
    references: int
    duration_s: float
    removed: frozenset[int] = frozenset()
    """The tombstones: numbers of references that are still in the file."""
    removed_s: float = 0.0
    sparse: bool = False

    def alive(self, numbers: NDArray[np.uint32]) -> NDArray[np.bool_]:
        alive = np.isin(numbers, list(self.removed), invert=True)
        alive.flags.writeable = False
        return alive

    @property
    def load(self) -> Load:
        dead = round(self.size * self.removed_s / self.duration_s)
        return Load(self.size - dead, dead)


class Manifest(msgspec.Struct, frozen=True):
    version: int = FORMAT_VERSION
    layouts: dict[str, Layout] = {}
    shipped: frozenset[str] = frozenset()
    """The methods whose models came with a release."""
    parts: tuple[Part, ...] = ()
    next_number: int = 0
    copies: int = 0
    """How many references are in no segment, because they are copies of others."""
    partial: bool = False
    """Whether this is a replica that still lacks the sparse index, and the blobs of the references in it."""


class _Versioned(msgspec.Struct):
    version: int


def decode_manifest(value: memoryview | None) -> Manifest:
    if value is None:
        return Manifest()
    version = msgspec.json.decode(value, type=_Versioned).version
    if version > FORMAT_VERSION:
        raise AirtallyError(f"the index has format {version}, which needs a newer release of airtally")
    return msgspec.json.decode(value, type=Manifest)


def packed(number: int) -> bytes:
    """Big-endian, so that keys sort as their numbers do."""
    return number.to_bytes(NUMBER_BYTES)


def page_key(number: int) -> bytes:
    return PAGE + packed(number - number % PAGE_NUMBERS)


def folded(text: str) -> bytes:
    """Text as a search compares it: without case or accents."""
    if text.isascii():
        return text.lower().encode()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).encode(errors="replace")


def listing(number: int, reference: Reference) -> bytes:
    """The value under a reference's id: its number, its kind's initial, and its text."""
    return packed(number) + reference.kind[0].encode() + folded("\n".join([reference.id, *reference.metadata.values()]))
