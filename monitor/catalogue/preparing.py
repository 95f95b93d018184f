"""The costly part of adding a recording, which any process can do: decoding, describing and copying it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from monitor.audio import AudioError, read_file, read_tags
from monitor.catalogue.copies import Copies
from monitor.catalogue.finding import printable
from monitor.catalogue.flac import write_copy
from monitor.catalogue.metadata import from_tags
from monitor.catalogue.methods import Models, load_methods
from monitor.catalogue.overlaps import Query
from monitor.catalogue.records import Source
from monitor.fingerprint.describe import describe_with_frames
from monitor.fingerprint.method import Method
from monitor.samples import RATE_HZ, Samples
from store.index import Index
from store.index.records import Fingerprints, Origin

MAX_DURATION_S = 12 * 3600
_SHORTEST_S = 0.85
_SILENT = 1e-4


@dataclass(frozen=True, slots=True)
class Prepared:
    source: Source
    origin: Origin
    duration_s: float
    fingerprints: Fingerprints | None = None
    """None for a file that the catalogue had already, and that was not decoded again."""
    query: Query | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Preparer:
    data_dir: Path
    models: Models

    @cached_property
    def _methods(self) -> list[Method]:
        return load_methods(self.models)

    @cached_property
    def _index(self) -> Index:
        return Index(self.data_dir)

    def __call__(self, source: Source) -> Prepared | AudioError:
        path = source.audio
        if not isinstance(path, Path):
            return self._prepare(source, path, "", {})
        try:
            with path.open("rb") as file:
                file_digest = hashlib.file_digest(file, "sha256").hexdigest()
            known = self._index.snapshot().find(source.id)
            if known and known.origin.file_digest == file_digest and self._copies.path(known.origin.copy).exists():
                return Prepared(source, known.origin, known.reference.duration_s)
            samples, tags = read_file(path, MAX_DURATION_S), from_tags(read_tags(path))
        except OSError as error:
            return AudioError(f"{source.name}: {error.strerror}")
        except AudioError as error:
            return type(error)(printable(str(error).replace(str(path), source.name, 1)))
        return self._prepare(source, samples, file_digest, tags)

    @property
    def _copies(self) -> Copies:
        return Copies(self.data_dir)

    def _prepare(self, source: Source, samples: Samples, file_digest: str, tags: dict[str, str]) -> Prepared:
        copy = self._copies.new_path()
        write_copy(copy, samples)
        origin = Origin(source.name, file_digest, hashlib.sha256(samples.data).hexdigest(), copy.name, tags)
        fingerprints, frames = describe_with_frames(samples, self._methods)
        heard = zip(self._methods, frames, strict=True)
        query = Query.of(*max(heard, key=lambda pair: pair[0].layout.carries_codes))  # Such lookups are the cheapest.
        return Prepared(source, origin, len(samples) / RATE_HZ, fingerprints, query, _doubts(samples))


def _doubts(samples: Samples) -> tuple[str, ...]:
    if np.ptp(samples) < _SILENT:
        return ("is silent, and will never be recognised",)
    if len(samples) < _SHORTEST_S * RATE_HZ:
        return (f"lasts only {len(samples) / RATE_HZ:.2f} s, which may be too short to be recognised",)
    return ()
