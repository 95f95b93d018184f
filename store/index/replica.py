"""Keeping a replica of an index up to date by moving only what it lacks.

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
from store.index import manifest, waveforms
from store.index.environment import flush
from store.index.index import Index
from store.index.records import IndexEntry
from store.index.snapshot import Snapshot
from store.index.writer import Writer, file_decision_model, file_entry, sweep, unfile_entry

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
    decision_model: str | None = None
    """The name of its piece, if the user has given one."""

    def model_names(self) -> list[str]:
        return [*self.models.values(), *filter(None, [self.decision_model])]

    def names(self) -> list[str]:
        return [*self.segments, *self.model_names(), *(span.name for span in (*self.pages, *self.packs))]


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
            None if snapshot.decision_model is None else _named("model", [snapshot.decision_model]),
        )


def content(index: Index, snapshot: Snapshot, edition: Edition, name: str) -> BinaryIO:
    """Open a piece, which is never empty. Raises `FileNotFoundError` for a segment that was merged away since."""
    if name in edition.segments:
        return (index.folder / manifest.SEGMENTS_FOLDER / name).open("rb")
    if name in edition.model_names():
        return BytesIO(msgspec.msgpack.encode(_models(snapshot)[name]))
    span = next(span for span in (*edition.pages, *edition.packs) if span.name == name)
    rows = snapshot.encoded_entries(span.start, span.stop)
    if name.startswith("waveforms"):
        rows = [(number, snapshot.waveform(number)) for number, *_ in sorted(_sounds(rows))]
    return BytesIO(msgspec.msgpack.encode(dict(rows)))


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
        first = [name for name in (*edition.segments, *edition.model_names()) if name not in held]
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
            if not pages and not stale and state == snapshot.manifest and set(models) == set(edition.model_names()):
                return snapshot.generation
            for name in set(edition.segments).difference(part.file for part in snapshot.manifest.parts):
                (writer.segments_folder / name).hardlink_to(self.incoming / name)
            flush(writer.segments_folder)
            self._stage_waveforms(writer, edition, pages)
            for name in set(edition.model_names()) - models.keys():
                models[name] = self._read(name, bytes)
            with writer.publishing(state) as transaction:
                for method in snapshot.models:
                    transaction.delete(manifest.MODEL + method.encode())
                for method, name in edition.models.items():
                    transaction.put(manifest.MODEL + method.encode(), models[name])
                file_decision_model(transaction, models.get(edition.decision_model or ""))
                for start in stale:
                    for _, value in snapshot.encoded_entries(start, start + _PAGE_NUMBERS):
                        unfile_entry(transaction, _decode_entry(value))
                for page in pages:
                    for row in self._rows(page).values():
                        file_entry(transaction, _decode_entry(row), row)
            writer.sweep_waveforms()
            self._pages = {writer.snapshot.generation: set(edition.pages)}
            sweep(self.incoming, ())
            return writer.snapshot.generation

    def _stage_waveforms(self, writer: Writer, edition: Edition, pages: list[NumberRange]) -> None:
        """Store the new waveforms a pack at a time, so that memory does not grow with the catalogue."""
        packs = self._new_packs(writer.snapshot, edition, pages)
        for page in pages:
            entries = self._rows(page)
            for pack in packs:
                if page.start <= pack.start < page.stop:
                    rows = self._rows(pack).items()
                    waveforms.stage(writer.handle, ((_decode_entry(entries[n]), waveform) for n, waveform in rows))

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
        """The packs with a waveform that is not here. A restored catalogue may give a known number to other audio."""
        new: set[int] = set()
        for page in pages:
            held = _sounds(snapshot.encoded_entries(page.start, page.stop))
            new.update(number for number, *_ in _sounds(self._rows(page).items()) - held)
        return [pack for pack in edition.packs if not new.isdisjoint(range(pack.start, pack.stop))]


def _named(kind: str, parts: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return f"{kind}-{digest.hexdigest()[:32]}"


def _models(snapshot: Snapshot) -> dict[str, bytes]:
    models = [*snapshot.models.values(), snapshot.decision_model]
    return {_named("model", [model]): model for model in models if model is not None}


def _pages(snapshot: Snapshot) -> Iterator[NumberRange]:
    for start in range(0, snapshot.next_number, _PAGE_NUMBERS):
        stop = min(start + _PAGE_NUMBERS, snapshot.next_number)
        if rows := snapshot.encoded_entries(start, stop):
            yield NumberRange(_named("entries", (value for _, value in rows)), start, stop)


def _packs(snapshot: Snapshot, page: NumberRange) -> Iterator[NumberRange]:
    """Full packs, then ever smaller halves, so that a new reference seldom travels with many old ones."""
    start, size = page.start, _PACK_NUMBERS
    while start < page.stop:
        while start + size > page.stop:
            size //= 2
        if sounds := _sounds(snapshot.encoded_entries(start, start + size)):
            yield NumberRange(_named("waveforms", [msgspec.json.encode(sorted(sounds))]), start, start + size)
        start += size


def _sounds(rows: Iterable[tuple[int, bytes | memoryview]]) -> set[tuple[int, str, str]]:
    """What identifies the waveform of each entry that has one. In format 1, only the digest of the audio does."""
    entries = (_decode_entry(value) for _, value in rows)
    return {(each.number, each.origin.audio_digest, each.waveform_digest) for each in entries if each.holder is None}
