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
from monitor.catalogue.metadata import checked_kind, cleaned, makes_a_spot
from monitor.catalogue.past_plays import update_past_plays
from monitor.catalogue.records import Added, Filing, Source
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


class Catalogue:
    """Any number of processes and threads may read and change one catalogue at once.

    `methods` and `model_files` apply when it is created, which its first reference does, and when it is reindexed.
<<<<<<< HEAD
    `author` is on record for the amendments that its edits make to past plays.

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
