"""The catalogue as matching reads it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ
from monitor.recognition.fingerprint.registry import load_method
from monitor.recognition.fingerprint.waveform import Waveform
from store.errors import UsageError
from store.index import Snapshot
from store.index.records import Reference

_MOST_LOADED = 8192
_SHORT_S = 6.0
_LEAST_PAUSES = 0.03


@dataclass(frozen=True)
class LoadedReference:
    """One reference, with its arrays in place in the index."""

    number: int
    reference: Reference
    codes: dict[str, NDArray[np.uint64]]
    """By method."""
    waveform: Waveform
    copies: tuple[str, ...] = ()
    """The ids of the other references that name this recording. They are stored only as this one."""

    @cached_property
    def audible(self) -> NDArray[np.bool_]:
        return self.waveform.audible()

    @cached_property
    def audible_hops(self) -> int:
        return max(1, int(np.count_nonzero(self.audible)))

    @cached_property
    def audible_edges(self) -> tuple[int, int]:
        """The first hop with sound, and the end of the last."""
        return int(self.audible.argmax()), len(self.audible) - int(self.audible[::-1].argmax())

    @cached_property
    def dry(self) -> bool:
        """Whether it has silent pauses, as a voice without a bed has."""
        first, end = self.audible_edges
        return self.audible_hops < (1 - _LEAST_PAUSES) * (end - first)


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
        self.decision_model = snapshot.decision_model
        self.segments = snapshot.segments
        self.hours = snapshot.deep_s / 3600
        """Of the references in the deep index."""
        self._loaded: dict[int, LoadedReference] = {}

    @cached_property
    def has_short_references(self) -> bool:
        """Whether any lasts only a few seconds."""
        return any(
            (np.diff(segment.postings[method.name].reference_starts)[segment.alive] * method.stride).min()
            < _SHORT_S * RATE_HZ / method.hop_samples
            for method in self.methods[:1]
            for segment in self.segments
        )

    def loaded(self, number: int) -> LoadedReference:
        if (loaded := self._loaded.get(number)) is None:
            if len(self._loaded) >= _MOST_LOADED:
                self._loaded.clear()
            codes = self.snapshot.codes(number)
            waveform = Waveform.from_bytes(self.snapshot.waveform(number))
            reference, copies = self.snapshot.reference(number), tuple(self.snapshot.copies(number).values())
            loaded = self._loaded[number] = LoadedReference(number, reference, codes, waveform, copies)
        return loaded
