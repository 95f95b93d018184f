"""Finding, among references that were just described, those whose recording is stored already."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from monitor.audio import AudioError, stream_file
from monitor.base.samples import Samples
from monitor.catalogue.copies import Copies
from monitor.catalogue.line_up import Trimmer
from monitor.catalogue.overlaps import Searchable
from monitor.catalogue.sameness import (
    FARTHEST_SHIFT_S,
    MOST_LEVEL_DIFFERENCE_DB,
    is_same_recording,
    level_difference_db,
)
from monitor.recognition.fingerprint.waveform import Waveform
from store.index.records import IndexEntry

_MOST_DECODED = 2  # For one reference. A true copy has the closest levels, or nearly so.
_LONGEST_COMPARED_S = 1200  # Comparing two of this length takes about 500 MB. Longer ones must be identical.


class CopyFinder:
    """Takes one batch, in the order of its numbers. `holders` gives the holder of each copy that it has found."""

    def __init__(self, index: Searchable, copies: Copies) -> None:
        self._index = index
        self._copies = copies
        self._audio = lru_cache(_MOST_DECODED + 1)(self._decode)
        self._by_digest: dict[tuple[str, str], int] = {}
        self.holders: dict[int, int] = {}

    def identical(self, new: IndexEntry) -> IndexEntry | None:
        """The holder of an earlier reference of this batch with the very same samples. This needs no lookup."""
        earlier = self._by_digest.setdefault((new.origin.audio_digest, new.reference.kind), new.number)
        return None if earlier == new.number else self._fold(new, self._holder(earlier))

    def among(self, new: IndexEntry, similar: Iterable[int]) -> IndexEntry | None:
        """The holder of the same recording, if one of these earlier references has it."""
        close = []
        for other in {holder.number: holder for holder in map(self._holder, similar)}.values():
            durations_s = new.reference.duration_s, other.reference.duration_s
            if other.reference.kind != new.reference.kind or np.ptp(durations_s) > FARTHEST_SHIFT_S:
                continue
            if other.origin.audio_digest == new.origin.audio_digest:
                return self._fold(new, other)
            if max(durations_s) <= _LONGEST_COMPARED_S and len(levels := self._levels_db(other)):
                close.append((level_difference_db(self._levels_db(new), levels), other.number, other))
        for difference_db, _, other in sorted(close)[:_MOST_DECODED]:
            if difference_db < MOST_LEVEL_DIFFERENCE_DB and self._sounds_the_same(new, other):
                return self._fold(new, other)
        return None

    def _holder(self, number: int) -> IndexEntry:
        return self._index.entry(self.holders.get(number, number))

    def _fold(self, new: IndexEntry, holder: IndexEntry) -> IndexEntry:
        self.holders[new.number] = holder.number
        return holder

    def _levels_db(self, entry: IndexEntry) -> NDArray[np.uint8]:
        return Waveform.from_bytes(self._index.waveform(entry.number)).levels_db

    def _sounds_the_same(self, one: IndexEntry, other: IndexEntry) -> bool:
        try:
            return is_same_recording(self._audio(one.origin.copy), self._audio(other.origin.copy))
        except AudioError:  # Without its audio nothing can be proved, and the two stay apart.
            return False

    def _decode(self, name: str) -> Samples:
        return np.concatenate(list(Trimmer().of(stream_file(self._copies.path(name)))))
