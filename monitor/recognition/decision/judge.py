"""Measuring tracks of one reference into one record, and having the fitted model weigh it."""

import math
from collections.abc import Sequence

import numpy as np

from monitor.recognition.budgets import BUDGETS
from monitor.recognition.decision.model import FEATURES, DecisionModel, Record
from monitor.recognition.tracking.track import HOPS_A_SECOND, Track
from monitor.recognition.verification.cells import COLUMNS, Cells
from monitor.recognition.verification.measures import MEASURES, measure

_LONG_HOPS = 10 * HOPS_A_SECOND  # Beyond this, the length of a reference says nothing of its airing.


class Judge:
    def __init__(self, model: bytes | None = None) -> None:
        """`model` is the content of a model file, if not that of the release."""
        self._content = model

    def confidence(self, tracks: Sequence[Track]) -> float:
        """The chance that these tracks, in order of time, follow the reference itself and no relative of it."""
        loaded = tracks[0].loaded
        record = record_of(tracks, *cells_of(tracks))
        return DecisionModel.load(self._content).confidence(
            record, loaded.reference.kind, len(loaded.waveform.peaks) > 0
        )


def cells_of(tracks: Sequence[Track]) -> tuple[Cells, int, int]:
    """The cells of the tracks and of the air beside them, with the first and the end of the rows that were heard.

    Each hop comes from the track that is nearest to it, or from the clearest of those that hold it.
    """
    first, end = min(track.first for track in tracks), max(track.end for track in tracks)
    low = max(first - BUDGETS.beyond_hops, min(track.comparison.first for track in tracks))
    high = max(low, min(end + BUDGETS.beyond_hops, max(track.comparison.end for track in tracks)))
    most = BUDGETS.judged_spot_hops if tracks[0].reference.kind == "spot" else BUDGETS.judged_music_hops
    low = max(low, min(end, high) - most - BUDGETS.beyond_hops)
    if len(tracks) == 1:
        cells = tracks[0].comparison.cells(low, high)
    else:
        cells, nearest = np.zeros((high - low, COLUMNS), np.float32), np.full(high - low, np.inf)
        for track in sorted(tracks, key=lambda track: -track.clarity):
            hops = np.arange(max(low, track.comparison.first), min(high, track.comparison.end))
            distances = np.maximum(np.maximum(track.first - hops, hops + 1 - track.end), 0)
            nearer = distances < nearest[hops - low]
            if nearer.any():
                nearest[hops[nearer] - low] = distances[nearer]
                cells[hops[nearer] - low] = track.comparison.cells(hops[0], hops[-1] + 1)[nearer]
    return cells, min(max(first, low), high) - low, min(max(end, low), high) - low


def record_of(tracks: Sequence[Track], cells: Cells, first: int, end: int) -> Record:
    record = np.empty(FEATURES, np.float32)
    measure(cells, first, end, record)
    main = max(tracks, key=lambda track: track.explained)
    hops, reference_hops = max(end - first, 1), main.loaded.audible_hops
    claimed = max(sum(track.end - track.first for track in tracks), 1)
    evidence = max(1, *(track.evidence for track in tracks))
    record[MEASURES:] = (
        math.log(min(evidence, 300)),
        math.log(evidence / max(main.end - main.first, 1)),
        main.reference.kind == "spot",
        main.warped,
        main.changed,
        math.log1p(abs(math.log(main.pitch)) * 100),
        math.log1p(abs(math.log(main.speed / main.pitch)) * 100),
        min(hops * main.speed / min(reference_hops, _LONG_HOPS), 1),
        math.log(min(reference_hops, _LONG_HOPS) / HOPS_A_SECOND),
        main.trail,
        math.log(len(tracks)),
        min(claimed / hops, 1),
        min(sum(high - low for track in tracks for low, high in track.gaps) / claimed, 1),
    )
    return record
