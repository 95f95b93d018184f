"""Building new segments beside the index, while it is read and changed as usual."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from store.index import segments
from store.index.environment import flush
from store.index.manifest import Manifest
from store.index.records import IndexEntry, Scheme
from store.index.segments import Described
from store.index.snapshot import Snapshot
from store.index.writer import Writer, buried, merged_once, sweep


class Rebuild:
    """The index to be, for as long as `Index.rebuild` holds its folder. References keep their numbers and waveforms."""

    def __init__(self, folder: Path, schemes: Mapping[str, Scheme]) -> None:
        self._folder = folder
        self._schemes = schemes
        self._state = Manifest(layouts={method: scheme.layout for method, scheme in schemes.items()})
        self._numbers: set[int] = set()

    def missing(self, snapshot: Snapshot) -> list[IndexEntry]:
        """The references that are yet to be described."""
        return [snapshot.entry(number) for number in snapshot.search() if number not in self._numbers]

    def add(self, references: Sequence[Described]) -> None:
        part = segments.write_new(self._folder, self._state.layouts, references)
        self._state = replace(self._state, parts=(*self._state.parts, part))
        self._numbers.update(reference.number for reference in references)
        self._merge(0)

    def finish(self) -> None:
        """Merge as far as segments can be."""
        self._merge(sum(part.size for part in self._state.parts))

    def _merge(self, added: int) -> None:
        while state := merged_once(self._folder, self._state, added):
            self._state = state
            sweep(self._folder, state.parts)

    def publish(self, writer: Writer) -> bool:
        """Swap the new segments in, unless references were added that they lack."""
        living = set(writer.snapshot.search())
        if not living <= self._numbers:
            return False
        parts = buried(self._folder, self._state.parts, self._numbers - living)
        for part in parts:
            (self._folder / part.file).rename(writer.segments_folder / part.file)
        flush(writer.segments_folder)
        writer.set_methods(self._schemes, parts)
        return True
