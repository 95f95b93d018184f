"""The stream's clock and the timebase, on simulated time."""

import random
from itertools import count, pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from monitor.base.samples import RATE_HZ
from monitor.sources.clock import StreamClock
from monitor.sources.events import Gap, Pcm
from monitor.sources.timebase import Timebase
from monitor.sources.timeline import Timeline
from monitor.sources.transport import UndatedAudio

SECOND = UndatedAudio(np.zeros(RATE_HZ, np.float32), Pcm(np.zeros((RATE_HZ, 1), np.float32), RATE_HZ), 0)


def dates(arrivals):
    clock = StreamClock()
    return [dated for at in arrivals for dated in clock.push(SECOND, at)] + clock.flush()


@pytest.mark.parametrize("rate", [0.99, 0.999, 1.001, 1.01])
def test_a_sender_whose_clock_is_off_does_not_drift(rate):
    jitter = random.Random(1)
    dated = dates((second + 1) / rate + jitter.uniform(0, 0.7) for second in range(10000))
    assert max(abs(each.start - second / rate) for second, each in enumerate(dated)) < 0.8
    assert all(before.end == after.start for before, after in pairwise(dated))


@given(
    burst_s=st.integers(0, 100),
    lump_s=st.integers(1, 5),
    stall=st.tuples(st.integers(20, 100), st.floats(0, 8)),
    catch_up=st.floats(20, 1000),
)
@example(burst_s=0, lump_s=4, stall=(77, 4.75), catch_up=20)
@example(burst_s=22, lump_s=5, stall=(21, 2.5), catch_up=800)
def test_late_audio_keeps_its_true_time(burst_s, lump_s, stall, catch_up):
    arrivals, stall_at = [burst_s], burst_s + stall[0]
    for second in range(1, 300):
        sent_at = -(-second // lump_s) * lump_s
        sent_at = max(sent_at, stall_at + stall[1]) if sent_at >= stall_at else sent_at
        arrivals.append(max(sent_at, arrivals[-1] + 1 / catch_up))
    dated = dates(arrivals[1:])
    assert len(dated) == 299
    assert max(abs(each.start - second) for second, each in enumerate(dated)) < 2
    assert all(before.end == after.start for before, after in pairwise(dated))


@pytest.mark.parametrize(("burst_s", "stall_s", "link_speed"), [(30, 0, 4), (20, 0, 2), (0, 5, 1.3), (0, 10, 2)])
def test_a_burst_or_a_backlog_keeps_its_true_time_over_a_slow_link(burst_s, stall_s, link_speed):
    arrivals = [burst_s]
    for second in range(1, 300):
        arrivals.append(max(second + stall_s * (second == 100), arrivals[-1] + 1 / link_speed))
    dated = dates(arrivals[1:])
    assert max(abs(each.start - second) for second, each in enumerate(dated)) < 1.5
    assert all(before.end == after.start for before, after in pairwise(dated))


@pytest.mark.parametrize("trickled", [3, 12])
def test_a_trickle_that_is_caught_up_keeps_its_true_time(trickled):
    over = 23 + 3 * trickled
    dated = dates([*range(1, 21), *range(23, over, 3), *[over] * (over - 20 - trickled), *range(over + 1, 100)])
    assert [each.start for each in dated] == pytest.approx(range(99), abs=1.5)


def test_audio_after_a_hole_is_not_dated_into_the_hole_when_the_connection_ends():
    assert len(dates([*range(1, 21), 30, 31])) == 20


def test_a_recording_that_comes_all_at_once_keeps_its_length():
    dated = dates([0] * 1000)
    assert dated[-1].end - dated[0].start == pytest.approx(1000, abs=2)


def test_a_burst_keeps_its_times_when_only_a_trickle_follows():
    assert dates([10] * 10 + [12, 14, 16, 18])[0].start == pytest.approx(0)


def test_a_trickle_from_the_start_is_never_taken_for_audio():
    assert dates(range(4, 40, 4)) == []


def test_a_stated_time_that_falls_far_back_is_followed_not_waited_out():
    clock, timeline, events = StreamClock(), Timeline(0), []
    for start in 5000, 5001, 1402, 1403:
        (dated,) = clock.push(UndatedAudio(SECOND.samples, SECOND.original, 0, stated_start=start), 0)
        events += timeline.add(dated, "hls", greets=True)
    assert [event.start for event in events[1:] if not isinstance(event, Gap)] == [5000, 5001, 1402, 1403]
    assert "set back" in events[3].cause


class Machine:
    """A system clock that can be stepped, and time that passes on demand."""

    def __init__(self):
        self.true, self.error = 1.8e9, 0
        self.timebase = Timebase(system_clock=lambda: self.true + self.error, steady_clock=lambda: self.true - 1.7e9)

    def readings(self, seconds):
        """Each second's reading, less the true time."""
        found = []
        for _ in range(seconds):
            self.true += 1
            found.append(self.timebase.now() - self.true)
        return found


@pytest.mark.parametrize("step_s", [-3600, -5, 5, 3600])
def test_a_step_of_the_system_clock_that_is_undone_leaves_no_trace(step_s):
    machine = Machine()
    machine.error = step_s
    readings = machine.readings(100)
    machine.error = 0
    assert readings + machine.readings(200) == pytest.approx([0] * 300, abs=1e-3)


@pytest.mark.parametrize("step_s", [3600, -30, -300, -3600])
def test_a_step_that_lasts_is_followed_with_times_in_order(step_s):
    machine = Machine()
    machine.readings(3600)
    machine.error = step_s
    readings = machine.readings(200 - 20 * min(step_s, 0))
    assert readings[-1] == pytest.approx(step_s, abs=0.02)
    assert min(np.diff(readings)) > -0.06


@pytest.mark.parametrize("right_s", [0, 5000], ids=["at boot", "by an earlier step"])
def test_a_clock_that_was_set_far_ahead_a_short_while_ago_is_put_right_at_once(right_s):
    machine = Machine()
    machine.readings(right_s)
    machine.error = 3600 * bool(right_s)
    machine.readings(300)
    machine.error -= 3600
    assert machine.readings(125)[-1] == pytest.approx(machine.error, abs=1e-3)


@pytest.mark.parametrize("held_up_at", range(8))
def test_a_hold_up_between_any_two_looks_at_a_clock_is_no_step(held_up_at):
    looks = count()

    def steady():
        return 30 * (next(looks) > held_up_at)

    timebase = Timebase(system_clock=lambda: 1.8e9 + steady(), steady_clock=steady)
    readings = [timebase.reading() for _ in range(3)]
    assert [now - steady_s for now, steady_s in readings] == [1.8e9] * 3
