"""The presence of music, which counts from any few seconds, however faint."""

import math

import numpy as np

from monitor.kernels.jit import lean_kernel
from monitor.recognition.fingerprint.waveform import BANDS
from monitor.recognition.verification.cells import CORRELATIONS, LEADS_DB, LEVELS_DB, Cells
from monitor.recognition.verification.presence import Inspection, Presence

# A logistic regression on 1,596 true and 119 false airings of held-out training audio. Nearly all of the false ones
# were songs that share loops or samples.
_CORRELATION, _WORDS, _LEAD, _ONSET, _LENGTH, _CONSTANT = 5.73, 5.78, 15.06, 17.63, 1.31, -10.33
# Reverberation explains a faint correlation. No false airing of that audio trailed by more than 0.13.
_TRAIL, _CHANCE_TRAIL, _MOST_FROM_TRAIL = 8.0, 0.13, 3.0

_CLEAR = 0.42
_ENOUGH_HOPS = 320  # 15 s
_WHOLE_REFERENCE_HOPS = 160  # All of a jingle says as much as this much of a song.
_FIRST_LOOK_HOPS = 43
_CERTAIN, _LIKELY = 7.0, 3.0  # In log odds: enough to stop looking at once, and after `_ENOUGH_HOPS`.


class MusicInspection(Inspection):
    def add(self, cells: Cells, word_gain: float, trail: float) -> None:
        self._cells = np.concatenate((self._cells, cells))[-_ENOUGH_HOPS:]
        if not (hops := len(self._cells)):
            return
        correlation, lead, onset = _measures(self._cells)
        length = max(hops, _WHOLE_REFERENCE_HOPS * hops / self._reference_hops)
        # The regression was fitted to the words of `learned`. A clear waveform speaks for words that score less.
        word_gain = max(word_gain, 2 * (correlation - _CLEAR))
        trust = hops / (hops + 8)  # The trends of a few hops are mostly noise.
        log_odds = _CORRELATION * correlation + _WORDS * word_gain + trust * (_LEAD * lead + _ONSET * onset)
        log_odds += _LENGTH * math.log(length) + _CONSTANT
        log_odds += min(max(_TRAIL * (trail - _CHANCE_TRAIL), 0.0), _MOST_FROM_TRAIL)
        self.chance = 1 / (1 + math.exp(-max(log_odds, -50)))
        self.settled = log_odds >= (_LIKELY if hops == _ENOUGH_HOPS else _CERTAIN)
        if log_odds > 0:
            self.verdict = Presence.WHOLE
        else:
            self.verdict = Presence.FOREIGN if hops >= _FIRST_LOOK_HOPS else Presence.UNDECIDED


@lean_kernel
def _measures(hops: Cells) -> tuple[float, float, float]:
    """The mean correlation, and how it rises with the reference's lead and with its onsets, relative to that mean.

    Reverberation spares onsets, as speech and noise spare the cells where the reference leads.
    """
    mean = lead_trend = onset_trend = 0.0
    for band in range(BANDS):
        total = leads = leads_2 = lead_products = onsets = onsets_2 = onset_products = 0.0
        for hop in range(len(hops)):
            correlation, lead = hops[hop, CORRELATIONS, band], hops[hop, LEADS_DB, band]
            onset = hops[hop, LEVELS_DB, band] - hops[max(hop - 1, 0), LEVELS_DB, band]
            total += correlation
            leads, leads_2, lead_products = leads + lead, leads_2 + lead**2, lead_products + lead * correlation
            onsets, onsets_2, onset_products = onsets + onset, onsets_2 + onset**2, onset_products + onset * correlation
        mean += total / len(hops) / BANDS
        lead_trend += _trend(len(hops), total, leads, leads_2, lead_products) / BANDS
        onset_trend += _trend(len(hops), total, onsets, onsets_2, onset_products) / BANDS
    return mean, lead_trend / (max(mean, 0) + 0.05), onset_trend / (max(mean, 0) + 0.05)


@lean_kernel
def _trend(count: int, sum_y: float, sum_x: float, sum_xx: float, sum_xy: float) -> float:
    """The covariance of y with x in dB, over the deviation of x plus one."""
    deviation = math.sqrt(max(sum_xx / count - (sum_x / count) ** 2, 0.0))
    return (sum_xy / count - sum_x * sum_y / count**2) / (deviation + 1)
