"""The catalogue of one data folder. Whatever needs numba or FFmpeg is imported only when it is used."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from monitor.base.samples import RATE_HZ
from monitor.catalogue.copies import Copies
from monitor.catalogue.errors import UnknownReferenceError
from monitor.catalogue.finding import Recording, printable
from monitor.catalogue.isrcs import isrc_warnings
from monitor.catalogue.metadata import check_new_fields, checked_kind, cleaned, makes_a_spot
from monitor.catalogue.past_plays import update_past_plays
from monitor.catalogue.records import Added, Filing, Source
from monitor.catalogue.rotation import rotate
from store.errors import AirtallyError, UsageError
from store.index import Index, Snapshot
from store.index.records import IndexEntry, Kind, Reference
from store.journal import Journal
from store.journal.records import UNNAMED_AUTHOR

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from monitor.catalogue.methods import Models
    from monitor.catalogue.sheet import MetadataSheet
    from monitor.catalogue.sheet_edits import AppliedSheet


@dataclass(frozen=True, slots=True)
class CataloguePage:
    references: list[Reference]
    total: int
    """How many match, on all pages."""

    @classmethod
    def of(cls, snapshot: Snapshot, numbers: list[int], after: str | None, limit: int | None) -> CataloguePage:
        """Of the references with these numbers, which are in the order of their ids, those after an id."""
        first = 0 if after is None else bisect_right(numbers, after, key=lambda number: snapshot.reference(number).id)
        return cls([snapshot.reference(number) for number in numbers[first:][:limit]], len(numbers))


class Catalogue:
    """Any number of processes and threads may read and change one catalogue at once.

    `methods` and `model_files` apply when it is created, which its first reference does, and when it is reindexed.
    A decision model among the files is stored whenever references are added, too.
    `author` is on record for the amendments that its edits make to past plays.
    """

    def __init__(
        self,
        data_dir: str | PathLike[str],
        methods: Sequence[str] = (),
        model_files: Sequence[Path] = (),
        *,
        author: str = UNNAMED_AUTHOR,
    ) -> None:
        self._author = author
        self.data_dir = Path(data_dir).resolve()
        self.index = Index(self.data_dir)
        self._copies = Copies(self.data_dir)
        self._methods = methods
        self._model_files = model_files

    def get(self, reference_id: str) -> Reference:
        return _entry(self.index.snapshot(), reference_id).reference

    def copy_path(self, reference_id: str) -> Path:
        """The catalogue's own copy of a reference's audio, which is a FLAC file."""
        return self._copies.path(_entry(self.index.snapshot(), reference_id).origin.copy)

    def page(
        self, text: str = "", kind: Kind | None = None, after: str | None = None, limit: int | None = 50
    ) -> CataloguePage:
        """The references whose id or metadata hold every word of `text`, in the order of their ids, after this id."""
        snapshot = self.index.snapshot()
        return CataloguePage.of(snapshot, snapshot.search(text, kind), after, limit)

    def update(
        self,
        reference_id: str,
        *,
        kind: Kind | None = None,
        metadata: Mapping[str, str] | None = None,
        since: date | datetime | None = None,
    ) -> Reference:
        """Set a reference's kind, or put this metadata in the place of all that it has. See `edit`."""
        known = self.get(reference_id)
        values = {} if metadata is None else {**dict.fromkeys(known.metadata, ""), **metadata}
        return self.edit(reference_id, kind=kind or known.kind, values=values, since=since).reference

    def edit(
        self,
        reference_id: str,
        *,
        kind: Kind | None = None,
        values: Mapping[str, str] | None = None,
        since: date | datetime | None = None,
    ) -> Added:
        """Set a reference's kind, or some of its metadata. An empty value removes its field.

        The kind, and the fields that past plays lack, apply to those too. Changed values apply from `since`, or now.
        Without `values`, all the metadata applies from `since`. A new advertiser or Ad-ID makes the reference a spot.
        """
        values = values or {}
        with self.index.writer() as writer:
            entry = _entry(writer.snapshot, reference_id)
            known = entry.reference
            metadata = cleaned({**known.metadata, **values})
            check_new_fields(name for name in metadata if name not in known.metadata)
            usual = "spot" if makes_a_spot(dict(metadata.items() - known.metadata.items())) else known.kind
            reference = replace(known, kind=checked_kind(kind or usual), metadata=metadata)
            writer.change(update=[replace(entry, reference=reference)])
            if reference.kind != known.kind:
                rotate(writer, self.data_dir)
            notes = tuple(isrc_warnings(writer.snapshot, [reference_id]).values()) if "isrc" in values else ()
        filing = Filing(
            entry, reference, entry.origin.audio_digest, [*(values or metadata), *(["kind"] if kind else [])]
        )
        with self._journal(since) as journal:
            amended = update_past_plays(journal, [filing], since, self._author)
        return Added(
            reference, "unchanged" if reference == entry.reference else "updated", notes, amended_plays=amended
        )

    def apply_sheet(
        self,
        path: str | PathLike[str],
        *,
        since: date | datetime | None = None,
        encoding: str | None = None,
        name: str | None = None,
    ) -> AppliedSheet:
        """Edit the references that a sheet's rows name, without their audio. `name` stands for the path in messages."""
        from monitor.catalogue.sheet_edits import SheetEdits

        sheet = SheetEdits(Path(path), name or printable(Path(path)), encoding)
        with self.index.writer() as writer:
            edits = sheet.of(writer.snapshot)
            changed = [edit for edit in edits if edit.reference != edit.entry.reference]
            if changed:
                writer.change(update=[replace(edit.entry, reference=edit.reference) for edit in changed])
                rotate(writer, self.data_dir)
            warnings = isrc_warnings(writer.snapshot, (edit.reference.id for edit in changed))
        sheet.result.notes += (f"{id} {warning}" for id, warning in warnings.items())
        sheet.result.updated, sheet.result.unchanged = len(changed), len(edits) - len(changed)
        filings = (
            Filing(edit.entry, edit.reference, edit.entry.origin.audio_digest, edit.source.given) for edit in edits
        )
        with self._journal(since) as journal:
            sheet.result.amended_plays = update_past_plays(journal, filings, since, self._author)
        return sheet.result

    def _journal(self, since: date | datetime | None) -> Journal:
        """Without a journal there are no plays to amend, but a date must be kept for those that are yet to be found."""
        return Journal(self.data_dir, create=since is not None)

    def remove(self, reference_ids: str | Sequence[str]) -> None:
        """Remove all of these, or none if one is unknown."""
        ids = [reference_ids] if isinstance(reference_ids, str) else list(dict.fromkeys(reference_ids))
        snapshot = self.index.snapshot()
        for reference_id in ids:
            _entry(snapshot, reference_id)
        with self.index.writer() as writer:
            with self._journal(None) as journal, journal.transaction():
                for entry in filter(None, map(writer.snapshot.find, ids)):
                    journal.names.vacate(entry.reference.id, entry.origin.audio_digest)
            for entry in writer.change(remove=ids):
                self._copies.delete(entry.origin.copy)
            rotate(writer, self.data_dir)
            writer.merge()

    def add_file(
        self,
        path: str | PathLike[str],
        *,
        id: str | None = None,
        kind: Kind | None = None,
        metadata: Mapping[str, str] | None = None,
        replace: bool = False,
        name: str | None = None,
        encoding: str | None = None,
    ) -> Added:
        """Add one recording. `name` stands for the path in messages, and gives the id where there is none.

        `encoding` is that of old tags which are not in UTF-8. By default it is guessed.
        """
        shown = name or printable(Path(path))
        reference_id = Recording(Path(path), Path(Path(shown).name or "unnamed")).id if id is None else id
        return self._add_one(Source(Path(path), shown, reference_id, kind, metadata or {}, encoding), replace)

    def add_samples(
        self,
        samples: ArrayLike,
        id: str,
        *,
        rate_hz: float = RATE_HZ,
        kind: Kind | None = None,
        metadata: Mapping[str, str] | None = None,
        replace: bool = False,
    ) -> Added:
        """Add audio of shape (frames,) or (frames, channels)."""
        from monitor.audio import AudioError, convert

        audio, name = convert(samples, rate_hz), f"the samples given as {id}"
        if not len(audio):
            raise AudioError(f"{name}: there are none")
        return self._add_one(Source(audio, name, id, kind, metadata or {}), replace)

    def _add_one(self, source: Source, replace: bool) -> Added:
        (outcome,) = self.add([source], replace=replace)
        if isinstance(outcome, AirtallyError):
            raise outcome
        return outcome

    def add(
        self,
        sources: Sequence[Source],
        *,
        sheet: MetadataSheet | None = None,
        replace: bool = False,
        since: date | datetime | None = None,
        workers: int = 1,
        progress: Callable[[int], None] = lambda _done: None,
    ) -> Iterator[Added | AirtallyError]:
        """Add many recordings as it is iterated, and yield what came of each. A bad one does not stop the rest.

        The past plays of a recording that is known follow its names, as in `edit`.
        """
        from monitor.catalogue.adding import Adding
        from monitor.catalogue.methods import split_models

        _, decision_model = split_models(self._model_files)
        outcomes = Adding(self.data_dir, self.models(), decision_model, sheet, replace).run(sources, workers, progress)
        return self._with_past_plays(outcomes, since)

    def _with_past_plays(
        self, outcomes: Iterator[Added | AirtallyError], since: date | datetime | None
    ) -> Iterator[Added | AirtallyError]:
        with self._journal(since) as journal:
            for outcome in outcomes:
                if isinstance(outcome, Added) and outcome.filing:
                    yield replace(
                        outcome, amended_plays=update_past_plays(journal, [outcome.filing], since, self._author)
                    )
                else:
                    yield outcome

    def models(self) -> Models:
        """The content of the model file of each method that the catalogue has, or that it would be created with."""
        from monitor.catalogue.methods import choose_models, split_models

        return self.index.snapshot().models or choose_models(self._methods, split_models(self._model_files)[0])

    def reindex(
        self,
        workers: int = 1,
        progress: Callable[[int, int], None] = lambda _done, _total: None,
        *,
        shipped_decision: bool = False,
    ) -> dict[str, list[str]]:
        """Rebuild the index from the catalogue's copies, while monitoring goes on. Returns warnings, by id.

        It keeps its methods unless others were given. It keeps a model that the user trained unless methods were given.
        It keeps the user's decision model unless another was given, or `shipped_decision` asks for this release's.
        """
        from monitor.catalogue.methods import renewed_models, split_models
        from monitor.catalogue.reindexing import reindex

        stored = self.index.snapshot().schemes
        if not stored:
            raise AirtallyError(f"there is no catalogue in {self.data_dir}")
        of_methods, decision_model = split_models(self._model_files)
        if decision_model and shipped_decision:
            raise UsageError("a decision model was given, and the shipped one was asked for: choose one")
        notes = reindex(self.data_dir, renewed_models(stored, self._methods, of_methods), workers, progress)
        if decision_model or shipped_decision:
            with self.index.writer() as writer:
                writer.set_decision_model(decision_model)
        return notes


def _entry(snapshot: Snapshot, reference_id: str) -> IndexEntry:
    entry = snapshot.find(reference_id)
    if entry is None:
        raise UnknownReferenceError(f"there is no reference {reference_id!r}")
    return entry
