"""The contour follows a voice over its bed, through a station's processing."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.recognition.fingerprint.block import Blocks
from monitor.repeats.contours import Contours
from monitor.training.degradation import Broadcast

SPOT = synth.spot(1, 8, bed=7)


def contours_of(*chunks):
    blocks, contours = Blocks(), Contours(9)
    return np.concatenate([contours.feed(block) for chunk in chunks for block in blocks.feed(chunk)])


def wrong_share(one, other):
    return np.unpackbits((contours_of(one) ^ contours_of(other))[16:].view(np.uint8)).mean()


def test_a_processed_copy_is_alike_and_another_voice_on_the_bed_is_not():
    station = Broadcast(multiband_compression=1, phase_rotation=1, equalisation=1, echo=0, reverberation=0, codec=1)
    assert wrong_share(SPOT, station(SPOT, np.random.default_rng(0))) < 0.2
    assert wrong_share(SPOT, synth.spot(2, 8, bed=7)) > 0.33


@settings(max_examples=20)
@given(st.lists(st.integers(0, len(SPOT)), max_size=6))
def test_the_chunks_play_no_part(cuts):
    assert (contours_of(*np.split(SPOT, sorted(cuts))) == contours_of(SPOT)).all()


def test_silence_and_a_steady_buzz_have_none():
    buzz = np.resize(np.random.default_rng(0).normal(0, 0.1, 256).astype(np.float32), 3 * RATE_HZ)
    assert not contours_of(buzz)[16:].any() and not contours_of(0 * buzz).any()
