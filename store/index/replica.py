"""Keeping a replica of an index up to date by moving only what it lacks.

An index is cut into pieces whose names change whenever their content does: segment files, pages of entries, packs of
blobs, and models. An `Edition` lists them.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec
from msgspec.structs import replace as amended

from store.errors import AirtallyError
from store.index import blobs, manifest
from store.index.environment import flush
from store.index.index import Index
from store.index.manifest import Manifest
from store.index.parts import sweep
from store.index.records import IndexEntry
from store.index.snapshot import Snapshot
from store.index.writer import file_decision_model, file_entry, unfile_entry

T = TypeVar("T")

_PACK_NUMBERS = 64  # About 7 MB of songs.

_decode_entry = msgspec.json.Decoder(IndexEntry).decode


class NumberRange(msgspec.Struct, frozen=True, array_like=True):
    """A piece that holds something of the living references with numbers from `start` up to `stop`."""

    name: str
    start: int
    stop: int


_Blobs = set[tuple[bytes, str]]
"""The keys of some blobs, each with the digest of its reference's audio. In format 1, only that identifies a blob."""


class Edition(msgspec.Struct, frozen=True, dict=True):
    manifest: bytes
    segments: list[str]
    models: dict[str, str]
    """The name of each method's piece."""
    pages: list[NumberRange]
    packs: list[NumberRange]
    decision_model: str | None = None
    """The name of its piece, if the user has given one."""

    @cached_property
    def spans(self) -> dict[str, NumberRange]:
        return {span.name: span for span in (*self.pages, *self.packs)}

    @cached_property
    def state(self) -> Manifest:
        return manifest.decode_manifest(memoryview(self.manifest))

    def model_names(self) -> list[str]:
        return [*self.models.values(), *filter(None, [self.decision_model])]

    def names(self) -> list[str]:
        return [*self.segments, *self.model_names(), *self.spans]

    def deep_part(self) -> "Edition":
        """What a new replica needs to search the deep index. It is all of an edition that has no sparse index."""
        state = self.state
        parts = tuple(part for part in state.parts if not part.sparse)
        return amended(self, manifest=msgspec.json.encode(amended(state, parts=parts, partial=parts != state.parts)))


class PieceLister:
    """Lists the pieces of one index's snapshots, one after another. It reads only the pages that have changed."""

    def __init__(self) -> None:
        self._pages: dict[tuple[int, int, bytes], tuple[NumberRange | None, list[NumberRange]]] = {}
        """Each page and its packs, by its range and its stamp."""

    def edition(self, snapshot: Snapshot) -> Edition:
        known, self._pages = self._pages, {}
        for start, stop in _page_ranges(snapshot):
            key = start, stop, snapshot.page_stamp(start)
            if key not in known:
                page = _page(snapshot, start, stop)
                known[key] = page, list(_packs(snapshot, page)) if page else []
            self._pages[key] = known[key]
        return Edition(
            msgspec.json.encode(snapshot.manifest),
            [part.file for part in snapshot.manifest.parts],
            {method: _named("model", [model]) for method, model in snapshot.models.items()},
            [page for page, _ in self._pages.values() if page],
            [pack for _, packs in self._pages.values() for pack in packs],
            None if snapshot.decision_model is None else _named("model", [snapshot.decision_model]),
        )


def content(index: Index, snapshot: Snapshot, edition: Edition, name: str) -> BinaryIO:
    """Open a piece, which is never empty. Raises `FileNotFoundError` for a segment that was merged away since."""
    if name in edition.segments:
        return (index.folder / manifest.SEGMENTS_FOLDER / name).open("rb")
    if name in edition.model_names():
        return BytesIO(msgspec.msgpack.encode(_models(snapshot)[name]))
    span = edition.spans[name]
    rows = snapshot.encoded_entries(span.start, span.stop)
    if name.startswith("entries"):
        return BytesIO(msgspec.msgpack.encode(dict(rows)))
    return BytesIO(msgspec.msgpack.encode({key: snapshot.blob(key) for key, _ in sorted(_pack_choices(rows)[name])}))


class Replica:
    """An index that nothing else writes to. Pieces wait in `incoming`, each under its name, until `adopt`."""

    def __init__(self, data_dir: Path) -> None:
        self._index = Index(data_dir)
        self.incoming = self._index.folder / "incoming"
        self._pages: dict[int, set[NumberRange]] = {}
        self._swept = False

    def is_whole(self) -> bool:
        """Whether it has ever adopted all of an edition."""
        snapshot = self._index.snapshot()
        return bool(snapshot.generation) and not snapshot.manifest.partial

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
        needed = *(part.file for part in edition.state.parts), *edition.model_names()
        first = [name for name in needed if name not in held]
        return self._absent([*first, *(page.name for page in pages)]) or self._absent(
            self._new_packs(snapshot, edition, pages)
        )

    def adopt(self, edition: Edition) -> int:
        """Publish an edition of which nothing is lacking, in one transaction. Returns the index's generation."""
        state = edition.state
        with self._index.writer() as writer:
            snapshot = writer.snapshot
            pages = self._changed(snapshot, edition)
            stale = {page.start for page in self._held(snapshot).difference(edition.pages)}
            models = _models(snapshot)
            if not pages and not stale and state == snapshot.manifest and set(models) == set(edition.model_names()):
                return snapshot.generation
            for name in {part.file for part in state.parts}.difference(part.file for part in snapshot.manifest.parts):
                (writer.segments_folder / name).hardlink_to(self.incoming / name)
            flush(writer.segments_folder)
            swept, self._swept = self._swept, False
            for name in self._new_packs(snapshot, edition, pages):  # One at a time, so that memory does not grow.
                blobs.stage(writer.handle, self._read(name, dict[bytes, bytes]).items())
            for name in set(edition.model_names()) - models.keys():
                models[name] = self._read(name, bytes)
            ids, unused = set[str](), set[bytes]()
            with writer.publishing(state, ids) as transaction:
                for method in snapshot.models:
                    transaction.delete(manifest.MODEL + method.encode())
                for method, name in edition.models.items():
                    transaction.put(manifest.MODEL + method.encode(), models[name])
                file_decision_model(transaction, models.get(edition.decision_model or ""))
                for start in stale:
                    for _, value in snapshot.encoded_entries(start, start + manifest.PAGE_NUMBERS):
                        unfile_entry(transaction, entry := _decode_entry(value))
                        ids.add(entry.reference.id)
                        unused.update(blobs.keys(entry))
                for page in pages:
                    for row in self._rows(page).values():
                        file_entry(transaction, entry := _decode_entry(row), row)
                        ids.add(entry.reference.id)
                        unused.difference_update(blobs.keys(entry))
            if swept:
                blobs.delete(writer.handle, sorted(unused))
            else:  # An adoption that failed, also in an earlier process, may have staged some in vain.
                writer.sweep_blobs()
            self._swept = True
            self._pages = {writer.snapshot.generation: set(edition.pages)}
            if not state.partial:  # Otherwise the pieces that wait are those of the rest.
                sweep(self.incoming, ())
            return writer.snapshot.generation

    def _held(self, snapshot: Snapshot) -> set[NumberRange]:
        if snapshot.generation not in self._pages:
            pages = (_page(snapshot, *numbers) for numbers in _page_ranges(snapshot))
            self._pages = {snapshot.generation: set(filter(None, pages))}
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

    def _new_packs(self, snapshot: Snapshot, edition: Edition, pages: list[NumberRange]) -> list[str]:
        """Packs with all the needed blobs that are not here. A restored catalogue may give a number to other audio."""
        partial, names = edition.state.partial, []
        changed = set(pages)
        for page in edition.pages if snapshot.manifest.partial and not partial else pages:
            here = snapshot.encoded_entries(page.start, page.stop)
            held = _blobs(here, deep_only=snapshot.manifest.partial)
            rows = self._rows(page) if page in changed else dict(here)
            for start, stop in _pack_ranges(page):
                own = [(number, rows[number]) for number in range(start, stop) if number in rows]
                new = _blobs(own, deep_only=partial) - held
                for name, pack in _pack_choices(own).items() if new else ():
                    if pack & new:
                        names.append(name)
                        new -= pack
        return names


def _named(kind: str, parts: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return f"{kind}-{digest.hexdigest()[:32]}"


def _models(snapshot: Snapshot) -> dict[str, bytes]:
    models = [*snapshot.models.values(), snapshot.decision_model]
    return {_named("model", [model]): model for model in models if model is not None}


def _page_ranges(snapshot: Snapshot) -> Iterator[tuple[int, int]]:
    return pairwise([*range(0, snapshot.next_number, manifest.PAGE_NUMBERS), snapshot.next_number])


def _page(snapshot: Snapshot, start: int, stop: int) -> NumberRange | None:
    rows = snapshot.encoded_entries(start, stop)
    return NumberRange(_named("entries", (value for _, value in rows)), start, stop) if rows else None


def _pack_ranges(page: NumberRange) -> Iterator[tuple[int, int]]:
    """Full packs, then ever smaller halves, so that a new reference seldom travels with many old ones."""
    start, size = page.start, _PACK_NUMBERS
    while start < page.stop:
        while start + size > page.stop:
            size //= 2
        yield start, start + size
        start += size


def _packs(snapshot: Snapshot, page: NumberRange) -> Iterator[NumberRange]:
    for start, stop in _pack_ranges(page):
        yield from (NumberRange(name, start, stop) for name in _pack_choices(snapshot.encoded_entries(start, stop)))


def _pack_choices(rows: Sequence[tuple[int, bytes | memoryview]]) -> dict[str, _Blobs]:
    """The packs of some entries by name: the waveforms of the deep ones, the codes of the others, and all waveforms.

    So a new replica can fetch the deep index first, and a move between the indexes does not rename the largest pack.
    """
    every = _blobs(rows)
    codes = {blob for blob in every if blob[0].startswith(manifest.CODES)}
    packs = ("waveforms", _blobs(rows, deep_only=True)), ("codes", codes), ("waveforms", every - codes)
    return {_named(kind, [msgspec.msgpack.encode(sorted(pack))]): pack for kind, pack in packs if pack}


def _blobs(rows: Iterable[tuple[int, bytes | memoryview]], *, deep_only: bool = False) -> _Blobs:
    entries = (_decode_entry(value) for _, value in rows)
    wanted = (entry for entry in entries if not (deep_only and entry.codes_digest))
    return {(key, entry.origin.audio_digest) for entry in wanted for key in blobs.keys(entry)}
