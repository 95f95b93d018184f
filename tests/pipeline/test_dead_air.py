import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.base.samples import RATE_HZ
from monitor.pipeline.dead_air import DeadAirDetector


def air(*stretches):
    random = np.random.default_rng(0)
    noise = [random.normal(0, 10 ** (level_db / 20), seconds * RATE_HZ) for seconds, level_db in stretches]
    return np.concatenate(noise).astype(np.float32)


@given(st.integers(500, 60_000), st.sampled_from([0, 0.05]))
def test_only_a_long_quiet_stretch_is_dead_air_whatever_the_chunks_and_the_offset(chunk, offset):
    samples = air((2, -20), (4, -70), (1, -20), (6, -45), (7, -70), (8, -20)) + np.float32(offset)
    detector = DeadAirDetector("radio", level_db=-55, seconds=5)
    edges = [e for i in range(0, len(samples), chunk) for e in detector.feed(samples[i : i + chunk], 100 + i / RATE_HZ)]
    assert [edge.silent for edge in edges] == [True, False]
    assert [edge.at for edge in edges] == pytest.approx([113, 120], abs=0.2)
    assert detector.level_db == pytest.approx(-20, abs=0.5)
