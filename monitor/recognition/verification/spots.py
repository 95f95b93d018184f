"""The presence of a spot, which counts only if every part of it is that spot's own."""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import kernel
from monitor.recognition.fingerprint.waveform import BANDS
from monitor.recognition.verification.cells import CORRELATIONS, LEADS_DB, Cells
from monitor.recognition.verification.presence import Inspection, Presence

# These lie between what true spots and what other voices on their beds gave, on held-out training audio.
_FAINT = 0.32  # A copy correlates less than this only if something covers it,
_COVERED_RISE = 1.15  # and then it correlates this much better where it is exposed than where it is buried.
_LEAST_RATIO = 0.85  # Of the correlation where it is exposed to that in the middle half.
_SEAMS = 0.05  # Off that ratio: the seams of a changed tempo look a little like missing sound.
_LEAST_PASSAGE = 0.55  # Below this, a few seconds of the spot have other words.

_LEAST_HOPS = 54  # 2.5 s
_TYPICAL_HOPS = 320
_LONGEST_HOPS = 2600  # 2 minutes, the most that is judged at once.
_PASSAGE_HOPS = 43
_EXPOSED, _MIDDLING, _BURIED, _ALL = range(4)


class SpotInspection(Inspection):
    def __init__(self, reference_hops: int, warped: bool) -> None:
        super().__init__(reference_hops)
        self._least_ratio = _LEAST_RATIO - _SEAMS * warped

    def add(self, cells: Cells, word_gain: float, trail: float) -> None:
        self._cells = np.concatenate((self._cells, cells))[-_LONGEST_HOPS:]
        if len(cells) and len(self._cells) >= min(_LEAST_HOPS, 0.6 * self._reference_hops):
            self.verdict, self.chance = (Presence.WHOLE, 1.0) if self._is_whole() else (Presence.FOREIGN, 0.0)

    def _is_whole(self) -> bool:
        means, weakest_passage = _profile(self._cells)
        weights = np.maximum(means[_ALL], 1e-9)
        exposed, middling, buried, _ = (means @ weights / weights.sum()).tolist()
        covered = exposed >= _COVERED_RISE * buried
        if exposed < _FAINT and not (covered and exposed >= middling):
            return False
        # Another voice can show in just two bands.
        bands = np.maximum(means[:, weights > 0.3 * weights.max()], 0) + 0.05
        worst = np.sort(bands[_EXPOSED] / bands[_MIDDLING])[:2].mean()
        ratio = (worst + means[_EXPOSED].sum() / max(means[_MIDDLING].sum(), 1e-9)) / 2
        # Few cells give a noisy ratio, but a spot gets no benefit of that doubt until it has passed once.
        lenient = self.verdict is Presence.WHOLE or self._reference_hops < 2 * _LEAST_HOPS
        doubt = max(0.0, len(self._cells) ** -0.5 - _TYPICAL_HOPS**-0.5) if lenient else 0.0
        return bool(ratio >= self._least_ratio - doubt and (covered or weakest_passage >= _LEAST_PASSAGE))


@kernel
def _profile(hops: Cells) -> tuple[NDArray[np.float64], float]:
    """Each band's mean correlation by how far the reference leads, and how the worst passage compares with the rest.

    The exposed cells are the fifth where it leads most, the buried ones the three tenths where it leads least.
    """
    means = np.zeros((4, BANDS))
    found, expected = np.zeros(len(hops) + 1), np.zeros(len(hops) + 1)
    for band in range(BANDS):
        low_db, high_db = _lead_quantiles(hops, band, 0.3, 0.8)
        counts = np.zeros(4)
        for hop in range(len(hops)):
            lead = hops[hop, LEADS_DB, band]
            for group, member in enumerate((lead >= high_db, low_db <= lead <= high_db, lead <= low_db, True)):
                means[group, band] += hops[hop, CORRELATIONS, band] * member
                counts[group] += member
        for group in range(4):
            means[group, band] /= max(counts[group], 1)
        for hop in range(len(hops)):
            if hops[hop, LEADS_DB, band] >= high_db:
                found[hop + 1] += hops[hop, CORRELATIONS, band]
                expected[hop + 1] += means[_EXPOSED, band]
    for hop in range(len(hops)):
        found[hop + 1] += found[hop]
        expected[hop + 1] += expected[hop]
    weakest = 1.0
    for end in range(_PASSAGE_HOPS, len(found)):
        wanted = expected[end] - expected[end - _PASSAGE_HOPS]
        if wanted > max(0.0, 0.5 * expected[-1] * _PASSAGE_HOPS / len(hops)):
            weakest = min(weakest, (found[end] - found[end - _PASSAGE_HOPS]) / wanted)
    return means, weakest


@kernel
def _lead_quantiles(hops: Cells, band: int, low_share: float, high_share: float) -> tuple[int, int]:
    counts = np.zeros(512, np.int32)
    for hop in range(len(hops)):
        counts[int(hops[hop, LEADS_DB, band]) + 256] += 1
    below, low_db, high_db = 0, 0, 0
    for lead in range(-256, 256):
        low_db = lead if below <= low_share * len(hops) else low_db
        high_db = lead if below <= high_share * len(hops) else high_db
        below += counts[lead + 256]
    return low_db, high_db
