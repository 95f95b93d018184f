"""The costly part of adding a recording, which any process can do: decoding, describing and copying it."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from monitor.audio import AudioError, read_tags, stream_file
from monitor.audio.files import check_length
from monitor.base.samples import Samples
from monitor.catalogue.copies import Copies
from monitor.catalogue.finding import printable
from monitor.catalogue.flac import copied
from monitor.catalogue.line_up import Trimmer
from monitor.catalogue.metadata import from_tags
from monitor.catalogue.methods import Models, load_methods
from monitor.catalogue.overlaps import OverlapQuery
from monitor.catalogue.records import Source
from monitor.recognition.fingerprint.describe import describe_with_frames
from monitor.recognition.fingerprint.method import Method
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
    query: OverlapQuery | None = None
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
            return self._prepare(source, [path], "")
        try:
            known = self._index.snapshot().find(source.id)
            file_digest = _digest(path) if known else None  # A new file that is too long is refused unread.
            if known and known.origin.file_digest == file_digest and self._copies.path(known.origin.copy).exists():
                return Prepared(source, known.origin, known.reference.duration_s)
            check_length(path, MAX_DURATION_S)
            prepared = self._prepare(source, stream_file(path, limit_s=MAX_DURATION_S), file_digest or _digest(path))
            return replace(prepared, origin=replace(prepared.origin, tags=from_tags(read_tags(path))))
        except OSError as error:
            return AudioError(f"{source.name}: {error.strerror}")
        except AudioError as error:
            return type(error)(printable(str(error).replace(str(path), source.name, 1)))

    @property
    def _copies(self) -> Copies:
        return Copies(self.data_dir)

    def _prepare(self, source: Source, pieces: Iterable[Samples], file_digest: str) -> Prepared:
        copy, summary, trimmer = self._copies.new_path(), _Summary(), Trimmer()
        try:
            fingerprints, frames = describe_with_frames(trimmer.of(copied(summary.of(pieces), copy)), self._methods)
        except AudioError:
            copy.unlink(missing_ok=True)
            raise
        origin = Origin(source.name, file_digest, summary.digest.hexdigest(), copy.name)
        notes = *trimmer.notes(), *summary.doubts(trimmer.duration_s)
        return Prepared(source, origin, trimmer.duration_s, fingerprints, OverlapQuery.of(self._methods, frames), notes)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Summary:
    """The digest and the range of the samples that pass through it."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._lowest, self._highest = np.inf, -np.inf

    def of(self, pieces: Iterable[Samples]) -> Iterator[Samples]:
        for samples in pieces:
            self.digest.update(samples.data)
            self._lowest, self._highest = samples.min(initial=self._lowest), samples.max(initial=self._highest)
            yield samples

    def doubts(self, duration_s: float) -> tuple[str, ...]:
        if self._highest - self._lowest < _SILENT:
            return ("is silent, and will never be recognised",)
        if duration_s < _SHORTEST_S:
            return (f"lasts only {duration_s:.2f} s, which may be too short to be recognised",)
        return ()
