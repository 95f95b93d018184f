"""A programme in which items can overlap, as a station's playout mixes them."""

import numpy as np

from benchmarks.recognition.audio import RATE_HZ, Audio, samples


def faded(sound: Audio, in_s: float, out_s: float) -> Audio:
    """With equal-power fades."""
    time_s = np.arange(len(sound), dtype=np.float32) / RATE_HZ
    rising, falling = (time_s + 1e-6) / (in_s + 1e-6), (time_s[::-1] + 1e-6) / (out_s + 1e-6)
    return sound * np.sqrt(np.minimum(np.minimum(rising, falling), 1))


class Mixer:
    def __init__(self) -> None:
        self._placed: list[tuple[int, Audio]] = []
        self._end = 0

    @property
    def end_s(self) -> float:
        return self._end / RATE_HZ

    def add(self, sound: Audio, overlap_s: float = 0.0) -> dict[str, float]:
        """Start a sound this long before the end of all the others, and tell where it lies."""
        start = max(self._end - samples(overlap_s), 0)
        self._placed.append((start, sound))
        self._end = max(self._end, start + len(sound))
        return {"start": start / RATE_HZ, "end": (start + len(sound)) / RATE_HZ}

    def mixed(self) -> Audio:
        mix = np.zeros(self._end, np.float32)
        for start, sound in self._placed:
            mix[start : start + len(sound)] += sound
        return mix
