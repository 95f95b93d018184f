"""Reading the index as it was at one moment."""

import re
import threading
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import msgspec

from store.index import manifest, waveforms
from store.index.environment import Handle, in_place
from store.index.records import IndexEntry, Kind, Reference, Scheme, Segment
from store.index.segments import SegmentFile

_decode_entry = msgspec.json.Decoder(IndexEntry).decode


class Snapshot:
    """One read transaction, which lasts as long as this object or any view that it gave. Any thread may use it."""

    def __init__(self, folder: Path, handle: Handle | None) -> None:
        self._handle = handle
        self._transaction = None if handle is None else handle.environment.begin(buffers=True)
        self._reading = threading.Lock()
        self.generation = int.from_bytes(self._get(manifest.GENERATION) or b"")
        self.manifest = manifest.decode_manifest(self._get(manifest.MANIFEST))
        self._files = [SegmentFile(folder / manifest.SEGMENTS_FOLDER, part) for part in self.manifest.parts]

    def _get(self, key: bytes) -> memoryview | None:
        with self._reading:
            return None if self._transaction is None else self._transaction.get(key)

    def _require(self, key: bytes) -> memoryview:
        value = self._get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __len__(self) -> int:
        return sum(part.references - len(part.removed) for part in self.manifest.parts) + self.manifest.copies

    def __bool__(self) -> bool:
        return True

    @property
    def duration_s(self) -> float:
        """The length of all stored recordings. Copies add nothing to it."""
        return sum(part.duration_s - part.removed_s for part in self.manifest.parts)

    @property
    def next_number(self) -> int:
        """Above every number that was given so far."""
        return self.manifest.next_number

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        return tuple(file.segment(list(self.manifest.layouts)) for file in self._files)

    @cached_property
    def models(self) -> dict[str, bytes]:
        """By method. Empty where no catalogue was made yet."""
        return {method: bytes(self._require(manifest.MODEL + method.encode())) for method in self.manifest.layouts}

    @cached_property
    def decision_model(self) -> bytes | None:
        """The user's own, or None where the release's applies."""
        value = self._get(manifest.DECISION_MODEL)
        return None if value is None else bytes(value)

    @property
    def schemes(self) -> dict[str, Scheme]:
        layouts, shipped = self.manifest.layouts, self.manifest.shipped
        return {method: Scheme(model, layouts[method], method in shipped) for method, model in self.models.items()}

    def entry(self, number: int) -> IndexEntry:
        """Raises `KeyError` for a reference that was removed, as do `reference` and `waveform`."""
        return _decode_entry(self._require(manifest.ENTRY + manifest.packed(int(number))))

    def reference(self, number: int) -> Reference:
        return self.entry(number).reference

    def waveform(self, number: int) -> memoryview:
        """Raises `KeyError` also for a copy, whose holder has the waveform."""
        return in_place(self._require(waveforms.key(self.entry(number))), self).data

    def copies(self, holder: int) -> dict[int, str]:
        """The ids of the other references that name this one's recording, by number and oldest first."""
        rows = self._under(manifest.COPY + manifest.packed(int(holder)))
        return {int.from_bytes(key[-manifest.NUMBER_BYTES :]): str(value, "utf-8") for key, value in rows}

    def _under(self, prefix: bytes) -> Iterator[tuple[memoryview, memoryview]]:
        """The keys that start with a prefix, in order, each with its value. Nothing else can be read meanwhile."""
        if self._transaction is None:
            return
        with self._reading:
            cursor = self._transaction.cursor()
            rows = cursor.iternext() if cursor.set_range(prefix) else ()
            yield from takewhile(lambda row: row[0][: len(prefix)] == prefix, rows)

    def encoded_entries(self, start: int, stop: int) -> list[tuple[int, memoryview]]:
        """The entries with numbers in a range, as they are stored. They are valid while this snapshot is referenced."""
        prefix = manifest.ENTRY
        if self._transaction is None:
            return []
        with self._reading:
            rows = self._transaction.cursor().getmulti([prefix + manifest.packed(n) for n in range(start, stop)])
        return [(int.from_bytes(key[len(prefix) :]), value) for key, value in rows]

    def find(self, reference_id: str) -> IndexEntry | None:
        name = reference_id.encode(errors="surrogateescape")
        value = self._get(manifest.ID + name) if len(name) <= manifest.MAX_ID_BYTES else None
        return None if value is None else self.entry(int.from_bytes(value[: manifest.NUMBER_BYTES]))

    def search(
        self,
        text: str = "",
        kind: Kind | None = None,
        *,
        ids: Iterable[str] | None = None,
        values: Collection[bytes] = (),
    ) -> list[int]:
        """The numbers of the references whose id or metadata hold every word of the text, in the order of their ids.

        Given `ids`, it looks only among those. Given folded `values`, only among those with one of them in some field.
        """
        if ids is None:
            found = [bytes(value) for _, value in self._under(manifest.ID)]
        else:
            found = [bytes(value) for id in sorted(ids) if (value := self._get(manifest.ID + id.encode()))]
        if values:
            spellings = (rb"\s+".join(map(re.escape, value.split())) for value in values)
            found = list(filter(re.compile(rb"\n\s*(?:%s)\s*(?:\n|$)" % b"|".join(spellings)).search, found))
        if kind is not None:
            found = [value for value in found if value[manifest.NUMBER_BYTES] == ord(kind[0])]
        for word in manifest.folded(text).split():
            found = [value for value in found if value.find(word, manifest.NUMBER_BYTES + 1) >= 0]
        return [int.from_bytes(value[: manifest.NUMBER_BYTES]) for value in found]

    def searched_texts(self) -> list[tuple[int, bytes]]:
        """Each reference's number, and its id and its metadata's values as `search` sees them, each on a line."""
        size = manifest.NUMBER_BYTES
        return [(int.from_bytes(value[:size]), bytes(value[size + 1 :])) for _, value in self._under(manifest.ID)]

    def entries(self) -> Iterator[IndexEntry]:
        """All living references, in the order of their ids."""
        return map(self.entry, self.search())
