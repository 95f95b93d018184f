"""Noticing a stream that is up and yet unfit to listen to: it hisses, has a dead channel, or cancels in mono."""

import numpy as np

from monitor.audio.downmix import INVERTED_BELOW, UPRIGHT_ABOVE
from monitor.base.balance import Balance
from monitor.base.samples import RATE_HZ, TICK_SAMPLES
from monitor.config.streams import StreamConfig
from monitor.content.texture import HELD_2, LEVEL, WHOLE, Texture
from monitor.pipeline.messages import ImpairmentJudged
from store.journal.records import Impairment

_CLEAR_S = 5.0  # A click or a burst of interference does not end an impairment.
_REPEAT_S = 300.0  # The journal may have heard otherwise from a node that was cut off.

_DEAD_RATIO = 10 ** (-25 / 10)  # Crosstalk and joint stereo leave less than this of the other channel in a dead one.

_HISS_TICKS = 16
_HISS_REGIONS = slice(2, 7)  # From 340 Hz to 2.9 kHz: above hum, and below where a narrow link cuts off.
_HISS_SPREAD_DB = 1.0  # From tick to tick, a region of steady noise varies by 0.2 to 0.6 dB.
_HISS_HELD = 0.04  # Noise holds no ripple from frame to frame, but a codec's holes in it last a little.
_HISS_DRIFT_DB = 1.5  # Applause, rain and surf swell and ebb by more.


class _Watch:
    """One impairment. It begins after enough evidence for it, unless evidence against it has come between."""

    def __init__(self, stream: StreamConfig, impairment: Impairment) -> None:
        self._stream, self._impairment = stream, impairment
        self.present: bool | None = None
        """It is not known at first, so that a reconnection does not end an impairment that goes on."""
        self._since = self._told_at = 0.0
        self._for_s = self._against_s = 0.0
        self._for_since = self._against_since = 0.0
        self._cause = ""

    def weigh(self, cause: str | None, start: float, end: float) -> list[ImpairmentJudged]:
        """Take in a stretch that shows the impairment, as `cause` describes it, or that shows its absence."""
        present = self.present
        if cause:
            self._for_since = self._for_since if self._for_s else start
            self._for_s, self._against_s, self._cause = self._for_s + end - start, 0, cause
            present = True if self._for_s >= self._stream.impairment_s else present
        else:
            self._against_since = self._against_since if self._against_s else start
            self._against_s += end - start
            self._for_s = self._for_s if present and self._against_s < _CLEAR_S else 0
            present = False if self._against_s >= _CLEAR_S else present
        if present is None or (present == self.present and end - self._told_at < _REPEAT_S):
            return []
        if present != self.present:
            self.present, self._since = present, self._for_since if present else self._against_since
        self._told_at = end
        return [ImpairmentJudged(self._stream.name, self._impairment, self._since, self._cause if present else None)]


class ChannelDetector:
    """Compares a stream's first two channels. Silence, and stereo as wide as it can be, are evidence neither way."""

    def __init__(self, stream: StreamConfig) -> None:
        self._least_power = 10 ** (stream.silence_db / 10)
        self._dead, self._cancelling = _Watch(stream, "dead_channel"), _Watch(stream, "cancellation")

    def feed(self, balance: Balance | None, start: float, end: float) -> list[ImpairmentJudged]:
        """`balance` is None for a stream in mono."""
        if balance is None:
            return self._dead.weigh(None, start, end) + self._cancelling.weigh(None, start, end)
        weaker, stronger = sorted((balance.left, balance.right))
        if stronger < self._least_power:
            return []
        if weaker < _DEAD_RATIO * stronger:
            side = "left" if balance.left < balance.right else "right"
            return self._dead.weigh(f"the {side} channel has no sound", start, end)
        judged, correlation = self._dead.weigh(None, start, end), 2 * balance.agreement / (weaker + stronger)
        if correlation < INVERTED_BELOW:
            judged += self._cancelling.weigh("one channel's polarity is inverted", start, end)
        elif correlation > UPRIGHT_ABOVE:
            judged += self._cancelling.weigh(None, start, end)
        return judged


class HissDetector:
    """Finds noise that is too loud to be dead air, and keeps its level and its colour."""

    def __init__(self, stream: StreamConfig) -> None:
        self._silence_db = stream.silence_db
        self._watch = _Watch(stream, "hiss")
        self._texture: list[Texture] = []
        self._ticks = 0
        self._first_db: float | None = None

    def feed(self, texture: Texture, end: float) -> list[ImpairmentJudged]:
        """`end` is when this texture's audio ended."""
        self._texture.append(texture)
        self._ticks += len(texture)
        if self._ticks < _HISS_TICKS:
            return []
        held, self._texture, self._ticks = np.concatenate(self._texture), [], 0
        cause = "steady noise has taken the programme's place" if self._is_hiss(held) else None
        return self._watch.weigh(cause, end - len(held) * TICK_SAMPLES / RATE_HZ, end)

    def _is_hiss(self, texture: Texture) -> bool:
        first_db, self._first_db = self._first_db, None
        if texture[:, HELD_2, _HISS_REGIONS].mean() > _HISS_HELD:
            return False
        levels_db = texture[:, LEVEL, _HISS_REGIONS]
        if levels_db.std(axis=0).max() > _HISS_SPREAD_DB or texture[:, LEVEL, WHOLE].mean() < self._silence_db:
            return False
        level_db = float(levels_db.mean())
        steady = first_db is None or bool(self._watch.present) or abs(level_db - first_db) <= _HISS_DRIFT_DB
        self._first_db = first_db if steady and first_db is not None else level_db
        return steady
