"""Adding many recordings: prepared on all cores, and published a batch at a time."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from monitor.base.processes import in_order
from monitor.catalogue.change import CatalogueChange
from monitor.catalogue.copies import Copies
from monitor.catalogue.folding import CopyFinder
from monitor.catalogue.isrcs import isrc_warnings
from monitor.catalogue.methods import Models, schemes_of
from monitor.catalogue.overlaps import Overlaps
from monitor.catalogue.preparing import Prepared, Preparer
from monitor.catalogue.records import Added, Source
from monitor.catalogue.rotation import rotate
from monitor.catalogue.sheet import MetadataSheet
from store.errors import AirtallyError
from store.index import Index, Writer
from store.journal import Journal

# A batch is published when it holds this much audio, or after this long. The workers go on meanwhile, so that little
# is left to do after their last file.
_BATCH_AUDIO_S = 3600
_BATCH_S = 5
_BYTES_A_WORKER = 4 << 20  # Less than this is decoded sooner than a worker starts.

Outcome = Added | AirtallyError


class Adding:
    """One run of `add`. `models` are the catalogue's, or those with which to create it."""

    def __init__(
        self,
        data_dir: Path,
        models: Models,
        decision_model: bytes | None,
        sheet: MetadataSheet | None,
        replace_audio: bool,
    ) -> None:
        self._data_dir, self._index = data_dir, Index(data_dir)
        self._copies = Copies(data_dir)
        self._preparer = Preparer(data_dir, models)
        self._decision_model = decision_model
        self._sheet = sheet
        self._replace_audio = replace_audio
        self._added_s = 0.0
        # The journal may have outlived a catalogue that was deleted, or restored to an earlier state. Its air would
        # pass for searched if a new reference took one of the numbers that were given then.
        with Journal(data_dir, create=False) as journal:
            self._least_number = journal.air.highest_searched_below()

    def run(self, sources: Sequence[Source], workers: int, progress: Callable[[int], None]) -> Iterator[Outcome]:
        """Yield what came of each source, once that is published. Ctrl-C publishes what was prepared until then."""
        workers = min(workers, len(sources), sum(map(_size, sources)) // _BYTES_A_WORKER)
        batch: list[Prepared] = []
        batch_s, due = 0.0, time.monotonic() + _BATCH_S
        with self._copies.receiving():
            try:
                with closing(in_order(self._preparer, sources, workers)) as results:
                    for done, result in enumerate(results, 1):
                        progress(done)
                        if isinstance(result, AirtallyError):
                            yield result
                            continue
                        batch.append(result)
                        batch_s += result.duration_s if result.fingerprints else 0
                        if batch_s > _BATCH_AUDIO_S or time.monotonic() > due:
                            full, batch = batch, []
                            yield from self._publish(full)
                            batch_s, due = 0.0, time.monotonic() + _BATCH_S
            except KeyboardInterrupt:
                yield from self._publish(batch)
                raise
            yield from self._publish(batch)
        if self._added_s:
            with self._index.writer() as writer:
                writer.merge(self._added_s)

    def _publish(self, batch: Sequence[Prepared]) -> Iterator[Outcome]:
        while batch:
            outcomes, stale = self._file(batch)
            yield from outcomes
            again = [self._preparer(source) for source in stale]
            yield from (result for result in again if isinstance(result, AirtallyError))
            batch = [result for result in again if isinstance(result, Prepared)]

    def _file(self, batch: Sequence[Prepared]) -> tuple[list[Outcome], list[Source]]:
        """Publish a batch. Returns its outcomes, and the sources that have to be prepared again."""
        taken: list[tuple[Prepared, Added]] = []
        refused: list[Outcome] = []
        stale: list[Source] = []
        with self._index.writer() as writer:
            if not writer.snapshot.models:
                writer.set_methods(schemes_of(self._preparer.models))
            if self._decision_model:
                writer.set_decision_model(self._decision_model)
            if writer.snapshot.models != self._preparer.models:  # It was reindexed meanwhile.
                self._preparer = replace(self._preparer, models=writer.snapshot.models)
                return [], [prepared.source for prepared in batch]
            filing = CatalogueChange(writer, self._copies, self._replace_audio)
            for prepared in batch:
                source = prepared.source
                try:
                    source = self._sheet.apply(source, prepared.origin.tags.get("isrc")) if self._sheet else source
                    if added := filing.take(replace(prepared, source=source)):
                        taken.append((prepared, added))
                    else:
                        stale.append(source)
                except AirtallyError as error:
                    refused.append(type(error)(f"{source.name}: {error}"))
            filing.publish(self._least_number)
            new = {added.reference.id: prepared for prepared, added in taken if added.change in ("added", "replaced")}
            notes = self._fold_and_note(writer, new)
            rotate(writer, self._data_dir)
            writer.merge()
            changed = (added.reference.id for _, added in taken if added.change != "unchanged")
            noted, warnings = [], isrc_warnings(writer.snapshot, changed)
            for prepared, added in taken:
                id = added.reference.id
                of_isrc = [warnings[id]] if id in warnings and added.change != "unchanged" else []
                of_audio = notes[id] if new.get(id) is prepared else ()
                noted.append(replace(added, notes=(*added.notes, *of_audio, *of_isrc)))
        return [*refused, *noted], stale

    def _fold_and_note(self, writer: Writer, new: Mapping[str, Prepared]) -> dict[str, tuple[str, ...]]:
        """Turn the new references whose recording was there already into copies. Returns each one's notes, by id."""
        overlaps, finder, notes = Overlaps(writer.snapshot), CopyFinder(writer.snapshot, self._copies), {}
        for reference_id, prepared in new.items():
            entry, query = writer.snapshot.find(reference_id), prepared.query
            assert entry and query
            found = None
            if not (holder := finder.identical(entry)):
                found = overlaps.look_up(entry.number, query)
                holder = finder.among(entry, found.likeliest)
            if holder:
                notes[reference_id] = (*prepared.notes, f"duplicates {holder.reference.id}")
            elif found:
                notes[reference_id] = (*prepared.notes, *overlaps.notes(entry.number, query, found, finder.holders))
                self._added_s += prepared.duration_s
        writer.fold(finder.holders)
        return notes


def _size(source: Source) -> int:
    try:
        return source.audio.stat().st_size if isinstance(source.audio, Path) else source.audio.nbytes
    except OSError:  # Reading it will say why.
        return 0
