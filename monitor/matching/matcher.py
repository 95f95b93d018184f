"""The catalogue as matching reads it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint.registry import load_method
from monitor.fingerprint.waveform import Waveform
from store.errors import UsageError
from store.index import Snapshot

_MOST_WAVEFORMS = 4096  # Views, not copies.


@dataclass(frozen=True, slots=True)
class Known:
    """One reference's arrays, in place in the index."""

    number: int
    codes: dict[str, NDArray[np.uint64]]
    """By method."""
    waveform: Waveform


class Matcher:
    """One snapshot with its methods loaded. It is read-only, and all streams of a process share it.

    `methods` narrows the search to some of the catalogue's methods.
    """

    def __init__(self, snapshot: Snapshot, methods: Collection[str] | None = None) -> None:
        for name in set(methods or ()) - snapshot.models.keys():
            raise UsageError(f"the catalogue has no method {name}: it has {', '.join(snapshot.models) or 'none'}")
        self.snapshot = snapshot
        self.models = {name: model for name, model in snapshot.models.items() if methods is None or name in methods}
        self.methods = [load_method(name, model) for name, model in self.models.items()]
        self.segments = snapshot.segments
        self.hours = snapshot.duration_s / 3600
        self._waveforms: dict[int, Waveform] = {}
        self._places = {
            number: (segment, index)
            for segment in self.segments
            for index, number in enumerate(segment.numbers.tolist())
        }

    def waveform(self, number: int) -> Waveform:
        if (waveform := self._waveforms.get(number)) is None:
            if len(self._waveforms) == _MOST_WAVEFORMS:
                self._waveforms.clear()
            waveform = self._waveforms[number] = Waveform.from_bytes(self.snapshot.waveform(number))
        return waveform

    def known(self, number: int) -> Known:
        segment, index = self._places[number]
        codes = {
            name: postings.codes[postings.reference_starts[index] : postings.reference_starts[index + 1]]
            for name, postings in segment.postings.items()
        }
        return Known(number, codes, self.waveform(number))
