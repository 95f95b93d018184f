import msgspec
from hypothesis import given
from hypothesis import strategies as st

from monitor.cluster.leases import Leases
from monitor.cluster.plans import localised, make_plan
from monitor.cluster.protocol import NodeReport, Timing, decode, encode
from monitor.cluster.shares import shares
from monitor.cluster.tickets import DISCARD, RELEASE, RENEW, Ticket
from monitor.config import Config
from monitor.pipeline.messages import Down, Heard
from tests.support.listening import stream_config

TIMING = Timing(8)


def plan_of(*names, **tied):
    streams = [stream_config("http://127.0.0.1/", name=name, node=tied.get(name)) for name in (*names, *tied)]
    return make_plan(Config(data=None), TIMING, streams)


class Node:
    def __init__(self, name, capacity=100):
        self.name, self.capacity, self.willing = name, capacity, True
        self.leases = Leases(name, name, capacity)

    @property
    def status(self):
        return decode(
            encode(NodeReport(self.name, self.name, 0, self.capacity, self.willing, self.leases.held)), NodeReport
        )

    @property
    def streams(self):
        return set(self.leases.held)

    def take(self, plan, *names, delivery=1, peers=()):
        for name in names:
            self.leases.take(Ticket(plan.queue, name, (0, delivery), name), plan, [peer.status for peer in peers])
        self.leases.note(Heard(name, 0, 1, 0, None, 0) for name in names)

    def review(self, plan, now, *peers):
        return dict(self.leases.review(plan, [peer.status for peer in peers], now, willing=self.willing))


@given(st.integers(0, 300), st.lists(st.tuples(st.integers(1, 100), st.integers(0, 20)), min_size=1, max_size=6))
def test_shares_add_up_and_fit(streams, nodes):
    capacities, tied = ({str(name): node[part] for name, node in enumerate(nodes)} for part in (0, 1))
    rooms = {name: max(0, capacity - tied[name]) for name, capacity in capacities.items()}
    dealt = shares(streams, capacities, tied)
    assert sum(dealt.values()) == min(streams, sum(rooms.values()))
    assert all(dealt[name] <= room for name, room in rooms.items())
    assert shares(streams, dict(reversed(capacities.items())), tied) == dealt


def test_shares_follow_capacity_and_count_tied_streams():
    assert shares(40, {"big": 300, "small": 100}, {}) == {"big": 30, "small": 10}
    assert shares(4, {"a": 10, "b": 10}, {"a": 2}) == {"a": 1, "b": 3}
    assert sorted(shares(4, {"a": 10, "b": 10, "c": 10}, {}).values()) == [1, 1, 2]


def test_a_stream_is_let_go_only_after_both_have_heard_it():
    plan, old, new = plan_of("x", "y"), Node("old"), Node("new")
    old.take(plan, "x", "y")
    assert old.review(plan, 0, new) == {"x": RENEW, "y": RELEASE}
    assert new.review(plan, 0, old) == {}
    assert new.leases.room() == 1
    new.take(plan, "y", delivery=2, peers=[old])
    assert old.review(plan, 2, new) == {"x": RENEW}
    assert old.streams == {"x", "y"}
    old.review(plan, 2 + TIMING.overlap_s, new)
    assert (old.streams, new.streams) == ({"x"}, {"y"})


def test_a_stream_stays_where_it_is_heard_if_the_next_node_cannot_reach_it():
    plan, old, new = plan_of("x"), Node("old"), Node("new")
    old.take(plan, "x")
    new.take(plan, "x", delivery=2)
    new.leases.note([Down("x", "403 Forbidden")])
    for now in 0, 100:
        old.review(plan, now, new)
    assert old.streams == {"x"}


def test_a_ticket_that_an_election_set_free_stays_with_its_node():
    plan, holder, other = plan_of("x"), Node("holder"), Node("other")
    holder.take(plan, "x")
    other.take(plan, "x", delivery=2, peers=[holder])
    assert not other.streams


def test_a_node_that_returns_keeps_its_old_streams_without_connecting_again():
    plan, away, stayed = plan_of("x", "y"), Node("away"), Node("stayed")
    away.take(plan, "x")
    stayed.take(plan, "x", "y", delivery=2)
    for now in range(0, 20, 2):
        stayed.review(plan, now, away)
        assert away.review(plan, now, stayed) == {"x": RENEW}
    assert (away.streams, stayed.streams) == ({"x"}, {"y"})


def test_streams_that_nobody_takes_are_drawn_beyond_the_share():
    plan, able, stuck = plan_of("x", "y"), Node("able", 3), Node("stuck", 3)
    able.take(plan, "x")
    able.review(plan, 0, stuck)
    assert able.leases.room() == 0
    able.review(plan, 3 * TIMING.lease_s, stuck)
    assert able.leases.room() == 2


def test_a_node_that_stops_waits_only_if_another_has_room():
    plan, leaving, full = plan_of("x", "y"), Node("leaving"), Node("full", 1)
    leaving.take(plan, "x")
    full.take(plan, "y")
    leaving.willing = False
    assert leaving.review(plan, 0, full) == {"x": RELEASE}
    assert not leaving.leases.is_awaiting_takeover([full.status])
    assert leaving.leases.is_awaiting_takeover([full.status, Node("empty").status])


def test_a_new_plan_removes_ties_and_unties_streams():
    node, other = Node("studio"), Node("other")
    node.take(plan_of("gone", "theirs", "mine"), "gone", "theirs", "mine")
    answers = node.review(plan_of(theirs="other", mine="studio", card="studio"), 0)
    assert answers == dict.fromkeys(["gone", "theirs", "mine"], DISCARD)
    assert node.streams == {"mine", "card"}
    node.leases.note([Heard("mine", 0, 1, 0, None, 0)])
    plan = plan_of("mine", card="studio")
    node.review(plan, 0)
    other.take(plan, "mine", peers=[node])
    for now in 2, 20:
        node.review(plan, now, other)
    assert (node.streams, other.streams) == ({"card"}, {"mine"})


def test_the_tickets_of_a_queue_that_was_lost_are_drawn_anew():
    plan, node = plan_of("x"), Node("node")
    node.take(plan, "x")
    plan = msgspec.structs.replace(plan, queue="another")
    assert node.review(plan, 0) == {}
    assert (node.streams, node.leases.room()) == ({"x"}, 1)
    node.take(plan, "x")
    assert node.review(plan, 2) == {"x": RENEW}


def test_the_files_that_a_stream_names_travel_with_the_plan(tmp_path):
    (tmp_path / "ca.pem").write_text("trusted")
    streams = [stream_config("https://127.0.0.1/", name=name) for name in ("sent", "local")]
    streams = [
        msgspec.structs.replace(s, ca_file=tmp_path / f) for s, f in zip(streams, ["ca.pem", "own"], strict=True)
    ]
    plan = make_plan(Config(data=None), TIMING, streams)
    arrived = localised(decode(encode(plan), type(plan)), tmp_path / "node").streams
    assert (arrived["sent"].ca_file.parent, arrived["sent"].ca_file.read_text()) == (tmp_path / "node", "trusted")
    assert arrived["local"] == streams[1]
