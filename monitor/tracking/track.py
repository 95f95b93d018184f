"""One alignment of one reference with the stream, followed for as long as it holds."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint.waveform import HOP_BITS, HOP_SAMPLES
from monitor.matching.hearing import Hearing
from monitor.matching.identity import Trace
from monitor.matching.matcher import Known
from monitor.samples import RATE_HZ
from monitor.tracking.presence import Presence, audible, presence
from store.index.records import Reference

HOPS_A_SECOND = RATE_HZ / HOP_SAMPLES
_SHORTEST_GAP_HOPS = HOPS_A_SECOND


class Track(ABC):
    """Positions are in hops of the waveform, of the stream unless their name says reference."""

    def __init__(self, known: Known, reference: Reference) -> None:
        self.known, self.reference = known, reference
        self.first = self.end = self.followed = 0
        """The stretch in which it was heard, and how far it was looked for."""
        self.reference_first = self.reference_end = 0.0
        self.gaps: list[tuple[float, float]] = []
        """Stretches of the reference, of a second or more, that were not heard."""
        self.speed = self.pitch = 1.0
        self.explained = 0.0
        """How much of the stream's sound it accounts for: about 1 for each hop of a clean copy."""
        self.presence = Presence.WHOLE
        self._correlations: NDArray[np.float32] | None = None
        if reference.kind == "spot":
            self.presence = Presence.UNDECIDED
            self._correlations = np.full(len(known.waveform.levels_db), np.nan, np.float32)

    @property
    @abstractmethod
    def evidence(self) -> float:
        """In nats."""

    @property
    @abstractmethod
    def identified(self) -> bool:
        """Whether the waveform vouches for it, and not the words alone."""

    @abstractmethod
    def reference_at(self, hop: float) -> float: ...

    @abstractmethod
    def follow(self, hearing: Hearing) -> None:
        """Look at what the stream has brought since the last call."""

    @property
    def absent_hops(self) -> int:
        return self.followed - self.end

    def _extend(self, end: int, skipped_hops: int) -> None:
        self._note_gap(self.end, self.end + skipped_hops)
        self.end, self.reference_end = end, self.reference_at(end)

    def _extend_back(self, first: int, skipped_hops: int) -> None:
        self._note_gap(self.first - skipped_hops, self.first)
        self.first, self.reference_first = first, self.reference_at(first)

    def _note_gap(self, first: int, end: int) -> None:
        if end - first >= _SHORTEST_GAP_HOPS:
            self.gaps.append((self.reference_at(first), self.reference_at(end)))

    def _judge_presence(self, trace: Trace) -> None:
        """Add a trace to what is known of a spot."""
        if self._correlations is None:
            return
        levels_db, hops = self.known.waveform.levels_db, len(trace.correlations)
        places = np.rint(np.repeat(trace.offsets, hops // len(trace.offsets)) / HOP_BITS).astype(int) + np.arange(hops)
        inside = (places >= 0) & (places < len(levels_db))
        self._correlations[places[inside]] = trace.correlations[inside]
        heard = slice(max(0, round(self.reference_first)), max(0, round(self.reference_end)))
        sounding = audible(levels_db)
        measured = sounding[heard] & ~np.isnan(self._correlations[heard])
        self.presence = presence(self._correlations[heard][measured], levels_db[heard][measured], int(sounding.sum()))
