"""Whether all of a reference's sound is on the air, or only a part that it shares with something else.

Versions of a spot share a music bed, and songs share loops and samples, so the waveform correlates for all of them.
They differ where the reference is loud and the stream is not. A true copy, however buried, correlates best there:
nothing else is in the way. A mere relative correlates worst there, since that is the sound that it lacks.
"""

from enum import Enum

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint.waveform import BANDS, Heard, Waveform
from monitor.jit import kernel
from monitor.matching.cells import CELLS, cells
from monitor.matching.identity import Trace
from store.index.records import Kind

# These lie between what true copies and what relatives gave on held-out training audio.
_CLEAR = 0.48  # A correlation that no shared loop reached for long.
_FAINT = 0.32  # A copy correlates less than this only if something covers it,
_COVERED_RISE = 1.15  # and then it correlates this much better where it is exposed than where it is buried.
_LEAST_MUSIC_RATIO = 0.88  # Of the correlation where it is exposed to that in the middle half.
_LEAST_SPOT_RATIO = 0.85
_LEAST_PASSAGE = 0.55  # Below this, a few seconds of the spot have other words.

_EXPOSED, _MIDDLING, _BURIED, _ALL = range(4)
_LEAST_CLEAR_HOPS = 12
_ENOUGH_HOPS = 320  # 15 s
_LEAST_HOPS = {"music": 30, "spot": 54}
_PASSAGE_HOPS = 43  # 2 s


class Presence(Enum):
    UNDECIDED = "undecided"
    WHOLE = "whole"
    FOREIGN = "foreign"


class Inspection:
    """The verdict on one track, from all of its traces."""

    def __init__(self, waveform: Waveform, kind: Kind, slack: float) -> None:
        self._waveform, self._kind, self._slack = waveform, kind, slack
        self._cells = np.empty(0, CELLS)
        self.verdict = Presence.UNDECIDED
        self.settled = False
        """Music needs only a while of looking. A spot needs it to the end."""

    def add(self, heard: Heard, trace: Trace, first: int, end: int) -> None:
        """Take in a trace's hops from `first` to `end`."""
        first = max(first, 0)
        if self.settled or end <= first:
            return
        music = self._kind == "music"
        if music and end - first >= _LEAST_CLEAR_HOPS and trace.correlations[first:end].mean() >= _CLEAR:
            self.vouch()
            return
        self._cells = np.concatenate((self._cells, cells(heard, self._waveform, trace, first, end)))
        if music:
            self._cells = self._cells[-_ENOUGH_HOPS:]
        if len(self._cells) >= max(1, min(_LEAST_HOPS[self._kind], 0.6 * len(self._waveform.levels_db))):
            self.verdict = self._judge()
            self.settled = music and self.verdict is Presence.WHOLE and len(self._cells) == _ENOUGH_HOPS

    def vouch(self) -> None:
        """Music that is heard in the clear needs no closer look."""
        if self._kind == "music":
            self.verdict, self.settled = Presence.WHOLE, True

    def _judge(self) -> Presence:
        means, weakest_passage = _profile(self._cells)
        weights = np.maximum(means[_ALL], 0)
        exposed, middling, buried, _ = (means @ weights / (weights.sum() + 1e-9)).tolist()
        covered = exposed >= _COVERED_RISE * buried
        doubt = len(self._cells) ** -0.5
        if exposed < _FAINT and not (covered and exposed >= middling):
            return Presence.FOREIGN
        if self._kind == "music":
            return Presence.WHOLE if exposed >= (_LEAST_MUSIC_RATIO - doubt) * middling else Presence.FOREIGN
        # Another voice can show in just two bands. A spot gets no benefit of the doubt while more of it is to come.
        bands = means[:, weights > 0.3 * weights.max()]
        worst = np.sort((bands[_EXPOSED] + 0.05) / (bands[_MIDDLING] + 0.05))[:2].mean()
        ratio = (worst + means[_EXPOSED].sum() / max(means[_MIDDLING].sum(), 1e-9)) / 2
        lenient = self.verdict is Presence.WHOLE or len(self._waveform.levels_db) < 2 * _LEAST_HOPS["spot"]
        lacking = ratio < _LEAST_SPOT_RATIO - self._slack - (doubt - _ENOUGH_HOPS**-0.5 if lenient else 0)
        return Presence.FOREIGN if lacking or (not covered and weakest_passage < _LEAST_PASSAGE) else Presence.WHOLE


@kernel
def _profile(hops: NDArray[np.void]) -> tuple[NDArray[np.float64], float]:
    """Each band's mean correlation by how far the reference leads, and how the worst passage compares with the rest.

    The exposed cells are the fifth where it leads most, the buried ones the three tenths where it leads least.
    """
    means = np.zeros((4, BANDS))
    found, expected = np.zeros(len(hops) + 1), np.zeros(len(hops) + 1)
    for band in range(BANDS):
        low_db, high_db = _lead_quantiles(hops, band, 0.3, 0.8)
        counts = np.zeros(4)
        for hop in range(len(hops)):
            lead = hops[hop]["leads_db"][band]
            for group, member in enumerate((lead >= high_db, low_db <= lead <= high_db, lead <= low_db, True)):
                means[group, band] += hops[hop]["correlations"][band] * member
                counts[group] += member
        for group in range(4):
            means[group, band] /= max(counts[group], 1)
        for hop in range(len(hops)):
            if hops[hop]["leads_db"][band] >= high_db:
                found[hop + 1] += hops[hop]["correlations"][band]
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
def _lead_quantiles(hops: NDArray[np.void], band: int, low_share: float, high_share: float) -> tuple[int, int]:
    counts = np.zeros(512, np.int32)
    for hop in range(len(hops)):
        counts[hops[hop]["leads_db"][band] + 256] += 1
    below, low_db, high_db = 0, 0, 0
    for lead in range(-256, 256):
        low_db = lead if below <= low_share * len(hops) else low_db
        high_db = lead if below <= high_share * len(hops) else high_db
        below += counts[lead + 256]
    return low_db, high_db
