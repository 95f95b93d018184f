import asyncio
import time
from contextlib import closing

import pytest

from monitor.base.secrets import Url
from monitor.cluster.node import Node
from monitor.cluster.plans import make_plan
from monitor.cluster.protocol import NodeReport, Timing
from monitor.cluster.roster import Seen
from monitor.cluster.tickets import Ticket
from monitor.config import Config
from monitor.config.cluster import ClusterConfig
from tests.support.listening import stream_config

LEASE_S = 100


@pytest.mark.parametrize(("silent_leases", "waits"), [(0, True), (1, True), (4, False)])
async def test_a_node_that_stops_waits_for_a_peer_that_may_only_be_held_up(tmp_path, silent_leases, waits):
    config = Config(data=tmp_path)
    with closing(Node(config, ClusterConfig(servers=(Url("nats://127.0.0.1:1"),)))) as node:
        plan = node._plan = make_plan(config, Timing(LEASE_S), [stream_config("http://127.0.0.1/")])
        node._leases.take(Ticket(plan.queue, "radio", (0, 1), "reply"), plan, [])
        peer = NodeReport("peer", "peer", 0, 10, True, {})
        node._roster.seen[peer.id] = Seen(peer, time.monotonic() - silent_leases * LEASE_S)
        handing_over = asyncio.create_task(node._hand_over(asyncio.Queue()))
        await asyncio.sleep(0)
        assert handing_over.cancel() == waits
