from itertools import groupby, pairwise

import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.pipeline.content_tap import ContentTap
from monitor.recognition.fingerprint.block import Blocks

PARTS = {
    "music": synth.song(300, 15),
    "speech": synth.voice(301, 15),
    "silence": np.zeros(15 * RATE_HZ, np.float32),
    "both": synth.spot(302, 15),
    "other": np.random.default_rng(0).normal(0, 0.05, 15 * RATE_HZ).astype(np.float32),
}
AIR = np.concatenate(list(PARTS.values()))


def labels(samples, chunk=RATE_HZ):
    tap, blocks = ContentTap(), Blocks()
    for at in range(0, len(samples), chunk):
        for block in blocks.feed(samples[at : at + chunk]):
            tap.hear(block)
    for block in blocks.flush(RATE_HZ // 2):
        tap.hear(block)
    tap.finish(len(samples) / RATE_HZ)
    return tap.take(float)


@pytest.mark.parametrize("gain", [1, 0.1])
def test_each_kind_of_sound_is_told_with_its_edges_at_any_level(gain):
    starts = {content: next(run).start for content, run in groupby(labels(gain * AIR), lambda each: each.content)}
    assert list(starts) == list(PARTS)
    assert list(starts.values()) == pytest.approx([0, 15, 30, 45, 60], abs=2)


def test_the_labels_do_not_depend_on_the_chunks():
    assert labels(AIR, 3001) == labels(AIR, len(AIR))


@pytest.mark.parametrize("seconds", [0.01, 0.4, 2.3, 23.8, 25.7, 26.1, 49.6])
def test_audio_of_any_length_is_labelled_from_end_to_end(seconds):
    stretches = labels(AIR[: round(seconds * RATE_HZ)])
    assert (stretches[0].start, stretches[-1].end) == pytest.approx((0, seconds), abs=1e-3)
    assert all(one.start < one.end == other.start for one, other in pairwise(stretches))
