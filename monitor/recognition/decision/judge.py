"""Measuring tracks of one reference into one record, and having the fitted model weigh it."""

import math
from collections.abc import Sequence

import numpy as np

from monitor.recognition.budgets import BUDGETS
from monitor.recognition.decision.model import DecisionModel
from monitor.recognition.decision.record import Excerpt, Facts
from monitor.recognition.decision.rules import RULES
from monitor.recognition.search.matcher import LoadedReference
from monitor.recognition.tracking.track import HOPS_A_SECOND, Track
from monitor.recognition.verification.cells import COLUMNS

_LONG_HOPS = 10 * HOPS_A_SECOND  # Beyond this, the length of a reference says nothing of its airing.


class Judge:
    def __init__(self, model: bytes | None = None) -> None:
        """`model` is the content of a model file, if not that of the release."""
        self._content = model

    def confidence(self, tracks: Sequence[Track]) -> float:
        """The chance that these tracks, in order of time, follow the reference itself and no relative of it."""
        loaded, model = tracks[0].loaded, DecisionModel.load(self._content)
        record = excerpt_of(tracks).record(model.cell_network)
        return model.confidence(record, loaded.reference.kind, len(loaded.waveform.peaks) > 0)


def beyond_hops(loaded: LoadedReference, hops: int) -> int:
    """How much air beside an airing has a say in it.

    A dry voice has no bed that could go on there, and beside a long stretch of music may be an edit of the same song.
    """
    alone = loaded.dry if loaded.reference.kind == "spot" else hops >= RULES.longest_moment_s * HOPS_A_SECOND
    return 0 if alone else BUDGETS.beyond_hops


def excerpt_of(tracks: Sequence[Track]) -> Excerpt:
    """Each hop comes from the track that is nearest to it, or from the clearest of those that hold it."""
    first, end = min(track.first for track in tracks), max(track.end for track in tracks)
    beyond = beyond_hops(tracks[0].loaded, end - first)
    low = max(first - beyond, min(track.comparison.first for track in tracks))
    high = max(low, min(end + beyond, max(track.comparison.end for track in tracks)))
    most = BUDGETS.judged_spot_hops if tracks[0].reference.kind == "spot" else BUDGETS.judged_music_hops
    low = max(low, min(end, high) - most - beyond)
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
    first, end = min(max(first, low), high) - low, min(max(end, low), high) - low
    return Excerpt(cells, low, first, end, _facts_of(tracks, end - first))


def _facts_of(tracks: Sequence[Track], hops: int) -> Facts:
    """`hops` is the length of what is judged of them."""
    main = max(tracks, key=lambda track: track.explained)
    hops, reference_hops = max(hops, 1), main.loaded.audible_hops
    claimed = max(sum(track.end - track.first for track in tracks), 1)
    evidence = max(1, *(track.evidence for track in tracks))
    return Facts(
        warped=float(main.warped),
        tempo=math.log1p(abs(math.log(main.speed / main.pitch)) * 100) / 2,
        pitch=math.log1p(abs(math.log(main.pitch)) * 100),
        changed=float(main.changed),
        spot=float(main.reference.kind == "spot"),
        evidence=math.log(min(evidence, 300)),
        evidence_rate=math.log(evidence / max(main.end - main.first, 1)),
        share=min(hops * main.speed / min(reference_hops, _LONG_HOPS), 1),
        reference_length=math.log(min(reference_hops, _LONG_HOPS) / HOPS_A_SECOND),
        trail=main.trail,
        pieces=math.log(len(tracks)),
        claimed=min(claimed / hops, 1),
        gaps=min(sum(high - low for track in tracks for low, high in track.gaps) / claimed, 1),
    )
