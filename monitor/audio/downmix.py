"""A down-mix that does not cancel a feed with one channel inverted."""

import numpy as np
from numpy.typing import NDArray

from monitor.base.balance import Balance
from monitor.base.samples import Samples

BLOCK_FRAMES = 2048
"""Polarity is decided for fixed blocks of the input, so that chunking cannot change it."""

_MEMORY_S = 2.0  # Long enough to pass over a phasing effect, short enough to lose little of a spot.
INVERTED_BELOW = -0.6  # The sum is then 6 dB under the difference, which a mix made for broadcast avoids.
UPRIGHT_ABOVE = 0.1  # Far from the other limit, so that wide stereo keeps the polarity that its feed has shown.


class Downmix:
    """The mean of the channels, with the second negated for as long as it opposes the first."""

    def __init__(self, rate_hz: float) -> None:
        self._decay = float(np.exp(-BLOCK_FRAMES / rate_hz / _MEMORY_S))
        self._agreement = 0.0
        self._power = 0.0
        self._inverted = False
        self.balance: Balance | None = None
        """Of the latest audio. It is None for mono."""

    def mix(self, channels: NDArray[np.float32]) -> Samples:
        """Mix audio of shape (channels, frames). Only the last call may bring a part of a block."""
        if len(channels) == 1:
            return channels.reshape(-1)
        first, second = channels[:2]
        mono: Samples = first + second
        for start in self._inverted_blocks(channels[:2]):
            block = slice(start, start + BLOCK_FRAMES)
            np.subtract(first[block], second[block], out=mono[block])
        for other in channels[2:]:
            mono += other
        mono *= np.float32(1 / len(channels))
        return mono

    def _inverted_blocks(self, pair: NDArray[np.float32]) -> list[int]:
        whole, rest = divmod(pair.shape[1], BLOCK_FRAMES)
        blocks = pair[:, : whole * BLOCK_FRAMES].reshape(2, whole, BLOCK_FRAMES)
        agreements, powers = np.vecdot(blocks[0], blocks[1]).tolist(), np.vecdot(blocks, blocks).tolist()
        if whole:
            self.balance = Balance(*(sum(sums) / (whole * BLOCK_FRAMES) for sums in (*powers, agreements)))
        starts = []
        for number, (agreement, first_power, second_power) in enumerate(zip(agreements, *powers, strict=True)):
            self._agreement = self._agreement * self._decay + agreement
            self._power = self._power * self._decay + (first_power + second_power) / 2
            limit = UPRIGHT_ABOVE if self._inverted else INVERTED_BELOW
            self._inverted = self._agreement < limit * self._power
            if self._inverted:
                starts.append(number * BLOCK_FRAMES)
        if rest and self._inverted:
            starts.append(whole * BLOCK_FRAMES)
        return starts
