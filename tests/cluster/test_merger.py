import pytest

from monitor.cluster.merger import NO_NODE, StreamMerger
from monitor.cluster.protocol import Lease, MessageBatch, NodeReport, Timing
from monitor.pipeline.messages import Down, Heard, SilenceChanged, Titled

FAULT = Down("radio", "503")


class Hub:
    def __init__(self):
        self.merger = StreamMerger(Timing(8))

    def hears(self, node, at, *messages, now=None):
        """What is entered, apart from the heartbeat that goes first."""
        return self.is_told(node, at, Heard("radio", at - 2, at, 0, None, 0), *messages, now=now)

    def is_told(self, node, at, *messages, now=None):
        entered = self.merger.take(MessageBatch(node, 1, node, node, at, list(messages)), now or at)
        return [message for message in entered if not isinstance(message, Heard)]

    def sweeps(self, now, hold=None, node=None):
        live = [NodeReport("a", "a", now, 10, True, {"radio": hold} if hold else {})]
        return list(self.merger.sweep([("radio", node)], live, now))


@pytest.fixture
def hub():
    return Hub()


def test_a_stream_is_down_only_when_no_node_hears_it(hub):
    hub.hears("a", 10)
    hub.hears("b", 11)
    assert hub.is_told("a", 12, FAULT) == []
    assert hub.is_told("b", 12, FAULT) == [FAULT]


def test_a_node_that_was_cut_off_raises_no_old_alarm(hub):
    hub.hears("a", 10)
    assert hub.hears("b", 20) == [Down("radio", "its node a was lost")]
    hub.hears("b", 70)
    old_news = SilenceChanged("radio", 30, True), Titled("radio", 31, "Old"), FAULT
    assert hub.hears("a", 45, *old_news, now=71) == []


def test_a_lost_node_is_named_once_and_then_the_want_of_another(hub):
    hub.hears("a", 10)
    assert hub.sweeps(12) == []
    assert hub.sweeps(17) == [Down("radio", "its node a was lost")]
    assert hub.sweeps(18) == []
    assert hub.sweeps(60) == [Down("radio", NO_NODE)]
    assert hub.hears("b", 61) == []


def test_a_stream_that_waits_for_its_node_raises_an_alarm_only_later(hub):
    assert hub.sweeps(0, node="studio") == [Down("radio", "its node studio is not running", announce=False)]
    assert hub.sweeps(100, node="studio") == [Down("radio", "its node studio is not running")]


def test_a_hub_that_starts_learns_why_a_stream_is_down(hub):
    assert hub.sweeps(0, Lease()) == []
    assert hub.sweeps(1, Lease(down=FAULT)) == [FAULT]
    assert hub.sweeps(2, Lease(down=FAULT)) == []


@pytest.mark.parametrize("both_noticed", [True, False])
def test_dead_air_is_neither_cut_nor_left_open_by_a_hand_over(hub, both_noticed):
    assert hub.hears("a", 20, SilenceChanged("radio", 5, True)) == [SilenceChanged("radio", 5, True)]
    hub.hears("b", 21, *[SilenceChanged("radio", 6, True)] * both_noticed)
    leaving = hub.is_told("a", 22, Down("radio", "it was handed over", announce=False))
    assert leaving == ([] if both_noticed else [SilenceChanged("radio", 22, False)])
