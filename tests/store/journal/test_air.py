from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from store.journal import Journal
from store.journal.air import NOT_RUNNING, NOT_YET_MONITORED
from store.journal.records import Fault, Monitored, Outage

spans = st.tuples(st.integers(0, 50), st.integers(1, 15), st.integers(0, 3))


def air_of_radio():
    journal = Journal(None)
    journal.streams.declare("radio", None)
    return journal.air


@settings(max_examples=100)
@given(st.lists(spans, max_size=12))
def test_each_second_is_monitored_or_an_outage_and_keeps_its_best_search(added):
    air, expected = air_of_radio(), {}
    for start, length, below in added:
        air.add_monitored("radio", Monitored(start, start + length, below))
        for second in range(start, start + length):
            expected[second] = max(expected.get(second, 0), below)
    stored = air.monitored("radio")
    assert {second: s.searched_below for s in stored for second in range(int(s.start), int(s.end))} == expected
    assert all(
        a.end < b.start or (a.end == b.start and a.searched_below != b.searched_below) for a, b in pairwise(stored)
    )
    lost = [second for outage in air.outages("radio", 5, 60) for second in range(int(outage.start), int(outage.end))]
    assert lost == [second for second in range(5, 60) if second not in expected]


def test_an_outage_is_split_by_cause_and_by_what_fills_it():
    air = air_of_radio()
    for start, end in (10, 20), (25, 30), (60, 70):
        air.add_monitored("radio", Monitored(start, end, 1))
    air.save_fault("radio", Fault(20, 40, "stopped", announced=False))
    air.save_fault("radio", Fault(40, 60, "refused", announced=True))
    assert air.outages("radio", 0, 80) == [
        Outage(0, 10, NOT_YET_MONITORED),
        Outage(20, 25, "stopped"),
        Outage(30, 40, "stopped"),
        Outage(40, 60, "refused"),
        Outage(70, 80, NOT_RUNNING),
    ]


def test_rounding_between_spans_is_no_outage():
    air = air_of_radio()
    air.add_monitored("radio", Monitored(0, 10, 1))
    air.add_monitored("radio", Monitored(10.001, 20, 1))
    assert air.monitored("radio") == [Monitored(0, 20, 1)]
