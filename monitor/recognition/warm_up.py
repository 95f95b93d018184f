"""Compiling or loading every kernel ahead of time, so that no stream waits for one."""

import numpy as np
import soxr

from monitor.base.samples import RATE_HZ
from monitor.recognition.recognizer import Matcher, Recognizer
from monitor.recognition.scratch import scratch_catalogue

_SECONDS = 5


def warm_up(matcher: Matcher) -> None:
    """Recognise a spot and the same sound as music, also sped up, in a throwaway catalogue with these methods."""
    noise = np.random.default_rng(0).normal(0, 0.1, _SECONDS * RATE_HZ).astype(np.float32)
    with scratch_catalogue([("a", "spot", noise), ("b", "music", noise)], matcher.models) as scratch:
        for sound in (noise, soxr.resample(noise, 1.016, 1, "QQ")):
            recognizer = Recognizer(scratch)
            recognizer.feed(sound)
            recognizer.finish()
