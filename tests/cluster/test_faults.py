"""Three NATS servers, a hub and three nodes. `python -m benchmarks.cluster faults` has the long form, and times it."""

import contextlib
import time

import pytest

from tests.support import drills
from tests.support.cluster import Cluster
from tests.support.daemon import wait_for
from tests.support.nats import Nats


@pytest.mark.timeout(900)
def test_no_fault_loses_or_doubles_a_play(tmp_path):
    """All in one test, since starting a cluster costs more than any of them."""
    with Nats(tmp_path / "nats", 3) as nats, Cluster(tmp_path, nats, 6, lease_s=4) as cluster:
        drills.begin(cluster)
        start = time.time()
        drills.a_node_joins(cluster)
        drills.a_reference_is_added(cluster)
        wait_for(lambda: time.sleep(0.5) or cluster.metric("node_catalogue_current") == dict.fromkeys(drills.NODES, 1))
        assert all(node in cluster.hub.get("/")[1] for node in drills.NODES)
        drills.a_node_is_cut_off(cluster, 10)
        drills.a_server_dies(cluster, 3)
        drills.the_hub_is_down(cluster, 6)
        drills.the_look_back_ends(cluster)
        drills.a_node_is_stopped(cluster)
        cluster.wait_until_heard(unbroken_until := time.time())
        assert cluster.audit(start, unbroken_until).outages == []
        drills.a_node_is_killed(cluster)
        end = time.time()
        cluster.wait_until_heard(end + 3)  # Until then the audit passes over the last airings, as not yet monitored.

        def faults():
            time.sleep(0.5)
            audit = cluster.audit(start, end)
            return audit.lost + audit.doubled + audit.partial

        with contextlib.suppress(AssertionError):
            wait_for(lambda: not faults(), 60)
        assert faults() == []
        assert cluster.audit(start, end).airings > 20
        assert drills.webhook_faults(cluster) == (0, 0)
