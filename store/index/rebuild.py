"""Building new segments and waveforms beside the index, while it is read and changed as usual."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as amended

from store.index import segments, waveforms
from store.index.environment import Handle, flush
from store.index.manifest import Manifest
from store.index.records import IndexEntry, Scheme, Segment
from store.index.segments import Described, SegmentFile
from store.index.snapshot import Snapshot
from store.index.writer import Writer, buried, merged_once, purged, sweep


class Rebuild:
    """The index to be, for as long as `Index.rebuild` holds its folder. References keep their numbers."""

    def __init__(self, folder: Path, handle: Handle, schemes: Mapping[str, Scheme]) -> None:
        self._folder = folder
        self._handle = handle
        self._schemes = schemes
        self._state = Manifest(layouts={method: scheme.layout for method, scheme in schemes.items()})
        self._holders: dict[int, IndexEntry] = {}  # As the index had them when `missing` was last called.
        self._renewed: dict[int, tuple[float, str]] = {}  # The new duration and waveform digest, by number.
        self._folded: dict[int, int] = {}  # The holder of each reference that has proved to be a copy.

    def missing(self, snapshot: Snapshot) -> list[IndexEntry]:
        """Catch up with the index, and return the references that are yet to be described, oldest first."""
        holders = self._holders = {entry.number: entry for entry in snapshot.entries() if entry.holder is None}
        void = self._renewed.keys() - holders.keys()
        for copy, holder in self._folded.items():
            if copy in void or holder in void or holders[copy].reference.kind != holders[holder].reference.kind:
                void.add(copy)
        self._state = amended(self._state, parts=tuple(buried(self._folder, self._state.parts, void)))
        for number in void:
            del self._renewed[number]
            self._folded.pop(number, None)
        return [holders[number] for number in sorted(holders.keys() - self._renewed.keys())]

    @property
    def segments(self) -> tuple[Segment, ...]:
        return tuple(SegmentFile(self._folder, part).segment(list(self._schemes)) for part in self._state.parts)

    def entry(self, number: int) -> IndexEntry:
        """The entry that a described reference will have, unless it is a copy."""
        entry, (duration_s, digest) = self._holders[number], self._renewed[number]
        return replace(entry, reference=replace(entry.reference, duration_s=duration_s), waveform_digest=digest)

    def waveform(self, number: int) -> bytes:
        """A described reference's new waveform. It may be empty for one that was removed meanwhile."""
        with self._handle.environment.begin() as transaction:
            return bytes(transaction.get(waveforms.key(self.entry(number)), b""))

    def add(self, references: Sequence[Described], find_copies: Callable[[], Mapping[int, int]] = dict) -> None:
        """Take in a batch. `find_copies` is called once it can be read here, and gives the holders of its copies."""
        for each in references:
            self._renewed[each.number] = each.duration_s, waveforms.digest(each.fingerprints.waveform)
        waveforms.stage(self._handle, ((self.entry(each.number), each.fingerprints.waveform) for each in references))
        part = segments.write_new(self._folder, self._state.layouts, references)
        self._state = amended(self._state, parts=(*self._state.parts, part))
        copies = find_copies()
        self._folded.update(copies)
        self._state = amended(self._state, parts=purged(self._folder, self._state, copies))
        self._merge(0)

    def finish(self) -> None:
        """Merge as far as segments can be."""
        self._merge(sum(part.size for part in self._state.parts))

    def _merge(self, added: int) -> None:
        sweep(self._folder, self._state.parts)
        while state := merged_once(self._folder, self._state, added):
            self._state = state
            sweep(self._folder, state.parts)

    def publish(self, writer: Writer) -> bool:
        """Swap the new segments and waveforms in, unless the index has references that they lack."""
        if self.missing(writer.snapshot):
            return False
        for part in self._state.parts:
            (self._folder / part.file).rename(writer.segments_folder / part.file)
        flush(writer.segments_folder)
        entries = []
        for old in writer.snapshot.entries():
            new = self.entry(old.number) if old.holder is None else old
            holder = self._folded.get(old.number if old.holder is None else old.holder)
            entries.append(new if holder is None else new.as_copy_of(holder))
        writer.set_methods(self._schemes, self._state.parts, entries)
        return True
