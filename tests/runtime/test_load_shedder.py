import pytest

from monitor.runtime.load_shedder import LoadSample, LoadShedder


def sample(running, capacity):
    """A worker that is over its capacity hears far less than that."""
    if running > capacity:
        return LoadSample(running, heard_share=0.3 * capacity / running, late_share=0.9, lag_s=10, load=1)
    return LoadSample(running, heard_share=1, late_share=0.1, lag_s=0.3, load=running / capacity)


@pytest.mark.parametrize("capacity", [40, 250, 490])
def test_an_overloaded_worker_settles_a_little_under_what_it_can_carry(capacity):
    shedder, running = LoadShedder(), 500
    for _ in range(30):
        running = shedder.allowed(sample(running, capacity))
    assert 0.8 * capacity <= running <= capacity
    assert shedder.allowed(sample(running, capacity)) == running


def test_neither_a_pause_nor_stalled_senders_cost_a_stream():
    shedder = LoadShedder()
    stalled = LoadSample(100, heard_share=0.1, late_share=0, lag_s=0.3, load=0.1)
    spells = [sample(100, 10), sample(100, 200), sample(100, 10), stalled, stalled]
    assert min(shedder.allowed(each) for each in spells) == 100
