"""Keeping a copy of an index alike by moving only what the copy lacks.

An index is cut into pieces whose names change whenever their content does: segment files, pages of entries, packs of
waveforms, and models. An `Edition` lists them.
"""

import hashlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from store.errors import AirtallyError
from store.index import manifest
from store.index.environment import flush
from store.index.index import Index
from store.index.records import IndexEntry
from store.index.snapshot import Snapshot
from store.index.writer import file_entry, sweep

T = TypeVar("T")

_PAGE_NUMBERS = 1024  # About 500 kB of entries.
_PACK_NUMBERS = 64  # About 7 MB of songs.

_decode_entry = msgspec.json.Decoder(IndexEntry).decode


class NumberRange(msgspec.Struct, frozen=True, array_like=True):
    """A piece that holds something of each living reference with a number from `start` up to `stop`."""

    name: str
    start: int
    stop: int


class Edition(msgspec.Struct, frozen=True):
    manifest: bytes
    segments: list[str]
    models: dict[str, str]
    """The name of each method's piece."""
    pages: list[NumberRange]
    packs: list[NumberRange]

    def names(self) -> list[str]:
        return [*self.segments, *self.models.values(), *(span.name for span in (*self.pages, *self.packs))]


class PieceLister:
    """Lists the pieces of one snapshot after another. It decodes only the pages that have changed."""

    def __init__(self) -> None:
        self._packs: dict[NumberRange, list[NumberRange]] = {}

    def edition(self, snapshot: Snapshot) -> Edition:
        known, self._packs = self._packs, {}
        for page in _pages(snapshot):
            self._packs[page] = known.get(page) or list(_packs(snapshot, page))
        return Edition(
            msgspec.json.encode(snapshot.manifest),
            [part.file for part in snapshot.manifest.parts],
            {method: _named("model", [model]) for method, model in snapshot.models.items()},
            list(self._packs),
            [pack for packs in self._packs.values() for pack in packs],
        )


def content(index: Index, snapshot: Snapshot, edition: Edition, name: str) -> BinaryIO:
    """Open a piece, which is never empty. Raises `FileNotFoundError` for a segment that was merged away since."""
    if name in edition.segments:
        return (index.folder / manifest.SEGMENTS_FOLDER / name).open("rb")
    if name in edition.models.values():
        return BytesIO(msgspec.msgpack.encode(_models(snapshot)[name]))
    prefix, spans = (
        (manifest.ENTRY, edition.pages) if name.startswith("entries") else (manifest.WAVEFORM, edition.packs)
    )
    span = next(span for span in spans if span.name == name)
    return BytesIO(msgspec.msgpack.encode(dict(snapshot.numbered(prefix, span.start, span.stop))))


class Replica:
    """An index that nothing else writes to. Pieces wait in `incoming`, each under its name, until `adopt`."""

    def __init__(self, data_dir: Path) -> None:
        self._index = Index(data_dir)
        self.incoming = self._index.folder / "incoming"
        self._pages: dict[int, set[NumberRange]] = {}

    def lacking(self, edition: Edition) -> list[str]:
        """The pieces to fetch next. Ask until there are none: which packs are needed shows only from the pages."""
        self.incoming.mkdir(parents=True, exist_ok=True)
        names = set(edition.names())
        if any(Path(name).name != name for name in names):
            raise AirtallyError("the catalogue names a piece that is no plain file")
        for path in self.incoming.iterdir():
            if path.name not in names:
                path.unlink()
        snapshot = self._index.snapshot()
        pages = self._changed(snapshot, edition)
        held = {*(part.file for part in snapshot.manifest.parts), *_models(snapshot)}
        first = [name for name in (*edition.segments, *edition.models.values()) if name not in held]
        return self._absent([*first, *(page.name for page in pages)]) or self._absent(
            pack.name for pack in self._new_packs(snapshot, edition, pages)
        )

    def adopt(self, edition: Edition) -> int:
        """Publish an edition of which nothing is lacking, in one transaction. Returns the index's generation."""
        state = manifest.decode_manifest(memoryview(edition.manifest))
        with self._index.writer() as writer:
            snapshot = writer.snapshot
            pages = self._changed(snapshot, edition)
            stale = {page.start for page in self._held(snapshot).difference(edition.pages)}
            models = _models(snapshot)
            if not pages and not stale and state == snapshot.manifest and set(models) == set(edition.models.values()):
                return snapshot.generation
            for name in set(edition.segments).difference(part.file for part in snapshot.manifest.parts):
                (writer.segments_folder / name).hardlink_to(self.incoming / name)
            flush(writer.segments_folder)
            with writer.publishing(state) as transaction:
                for method in snapshot.models:
                    transaction.delete(manifest.MODEL + method.encode())
                for method, name in edition.models.items():
                    model = models[name] if name in models else self._read(name, bytes)
                    transaction.put(manifest.MODEL + method.encode(), model)
                coming = {page.start: page for page in pages}
                for start in stale:
                    staying = self._rows(coming[start]) if start in coming else {}
                    for number, value in snapshot.numbered(manifest.ENTRY, start, start + _PAGE_NUMBERS):
                        transaction.delete(manifest.ID + _decode_entry(value).reference.id.encode())
                        if number not in staying:
                            transaction.delete(manifest.ENTRY + manifest.packed(number))
                            transaction.delete(manifest.WAVEFORM + manifest.packed(number))
                for page in pages:
                    for row in self._rows(page).values():
                        file_entry(transaction, _decode_entry(row))
                for pack in self._new_packs(snapshot, edition, pages):
                    for number, waveform in self._rows(pack).items():
                        transaction.put(manifest.WAVEFORM + manifest.packed(number), waveform)
            self._pages = {writer.snapshot.generation: set(edition.pages)}
            sweep(self.incoming, ())
            return writer.snapshot.generation

    def _held(self, snapshot: Snapshot) -> set[NumberRange]:
        if snapshot.generation not in self._pages:
            self._pages = {snapshot.generation: set(_pages(snapshot))}
        return self._pages[snapshot.generation]

    def _changed(self, snapshot: Snapshot, edition: Edition) -> list[NumberRange]:
        held = self._held(snapshot)
        return [page for page in edition.pages if page not in held]

    def _absent(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not (self.incoming / name).exists()]

    def _rows(self, span: NumberRange) -> dict[int, bytes]:
        return self._read(span.name, dict[int, bytes])

    def _read(self, name: str, kind: type[T]) -> T:
        return msgspec.msgpack.decode((self.incoming / name).read_bytes(), type=kind)

    def _new_packs(self, snapshot: Snapshot, edition: Edition, pages: list[NumberRange]) -> list[NumberRange]:
        """Those with audio that is not here. Numbers alone do not tell: a restored catalogue gives them again."""
        new: set[int] = set()
        for page in pages:
            held = _sounds(snapshot.numbered(manifest.ENTRY, page.start, page.stop))
            new.update(number for number, _ in _sounds(self._rows(page).items()) - held)
        return [pack for pack in edition.packs if not new.isdisjoint(range(pack.start, pack.stop))]


def _named(kind: str, parts: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return f"{kind}-{digest.hexdigest()[:32]}"


def _models(snapshot: Snapshot) -> dict[str, bytes]:
    return {_named("model", [model]): model for model in snapshot.models.values()}


def _pages(snapshot: Snapshot) -> Iterator[NumberRange]:
    for start in range(0, snapshot.next_number, _PAGE_NUMBERS):
        stop = min(start + _PAGE_NUMBERS, snapshot.next_number)
        if rows := snapshot.numbered(manifest.ENTRY, start, stop):
            yield NumberRange(_named("entries", (value for _, value in rows)), start, stop)


def _packs(snapshot: Snapshot, page: NumberRange) -> Iterator[NumberRange]:
    """Full packs, then ever smaller halves, so that a new reference seldom travels with many old ones."""
    start, size = page.start, _PACK_NUMBERS
    while start < page.stop:
        while start + size > page.stop:
            size //= 2
        if sounds := _sounds(snapshot.numbered(manifest.ENTRY, start, start + size)):
            yield NumberRange(_named("waveforms", [msgspec.json.encode(sorted(sounds))]), start, start + size)
        start += size


def _sounds(rows: Iterable[tuple[int, bytes | memoryview]]) -> set[tuple[int, str]]:
    return {(number, _decode_entry(value).origin.audio_digest) for number, value in rows}
