"""Adding many recordings: prepared on all cores, and published a batch at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from monitor.catalogue.copies import Copies
from monitor.catalogue.filing import Filing
from monitor.catalogue.methods import Models, schemes_of
from monitor.catalogue.preparing import Prepared, Preparer
from monitor.catalogue.records import Added, Source
from monitor.catalogue.sheet import MetadataSheet
from monitor.parallel import in_order
from store.errors import AirtallyError
from store.index import Index

_BATCH_S = 15  # Of work: as much as a kill can lose.
_BYTES_A_WORKER = 4 << 20  # Less is done sooner than a worker starts.

Outcome = Added | AirtallyError


@dataclass
class Adding:
    data_dir: Path
    models: Models
    """The catalogue's, or those with which to create it."""
    sheet: MetadataSheet | None = None
    replace_audio: bool = False
    _added_s: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        self._index = Index(self.data_dir)
        self._copies = Copies(self.data_dir)
        self._preparer = Preparer(self.data_dir, self.models)

    def run(self, sources: Sequence[Source], workers: int, progress: Callable[[int], None]) -> Iterator[Outcome]:
        """Yield what came of each source, once that is published. Ctrl-C publishes what was prepared until then."""
        size = sum(_size(source) for source in sources)
        workers = min(workers, len(sources), size // _BYTES_A_WORKER)
        batch: list[Prepared] = []
        due = time.monotonic() + _BATCH_S
        with self._copies.receiving():
            try:
                with closing(in_order(self._preparer, sources, workers)) as results:
                    for done, result in enumerate(results, 1):
                        progress(done)
                        if isinstance(result, Prepared):
                            batch.append(result)
                        else:
                            yield result
                        if time.monotonic() > due:
                            full, batch = batch, []
                            yield from self._publish(full, last=False)
                            due = time.monotonic() + _BATCH_S
            except KeyboardInterrupt:
                yield from self._publish(batch, last=False)
                raise
            yield from self._publish(batch, last=True)

    def _publish(self, batch: Sequence[Prepared], last: bool) -> Iterator[Outcome]:
        if batch:
            outcomes, stale = self._file(batch)
            yield from outcomes
            again = [self._preparer(source) for source in stale]
            yield from (result for result in again if not isinstance(result, Prepared))
            yield from self._publish([result for result in again if isinstance(result, Prepared)], last)
        elif self._added_s:
            with self._index.writer() as writer:
                writer.merge(self._added_s if last else 0)

    def _file(self, batch: Sequence[Prepared]) -> tuple[list[Outcome], list[Source]]:
        """Publish a batch. Returns its outcomes, and the sources that have to be prepared again."""
        outcomes: list[Outcome] = []
        stale: list[Source] = []
        with self._index.writer() as writer:
            if not writer.snapshot.models:
                writer.set_methods(schemes_of(self._preparer.models))
            if writer.snapshot.models != self._preparer.models:  # It was reindexed meanwhile.
                self._preparer = Preparer(self.data_dir, writer.snapshot.models)
                return [], [prepared.source for prepared in batch]
            filing = Filing(writer, self._copies, self.replace_audio)
            for prepared in batch:
                source = prepared.source
                try:
                    if self.sheet:
                        source = self.sheet.apply(source, prepared.origin.tags.get("isrc"))
                    added = filing.take(replace(prepared, source=source))
                except AirtallyError as error:
                    outcomes.append(type(error)(f"{source.name}: {error}"))
                    continue
                if added is None:
                    stale.append(source)
                else:
                    outcomes.append(added)
                    self._added_s += prepared.duration_s if added.change in ("added", "replaced") else 0
            filing.publish()
        return outcomes, stale


def _size(source: Source) -> int:
    try:
        return source.audio.stat().st_size if isinstance(source.audio, Path) else source.audio.nbytes
    except OSError:  # Reading it will say why.
        return 0
