"""Three NATS servers, a hub and three nodes with default settings, through one fault after another."""

import os
import sys
import time
from functools import partial

from tests.support import drills
from tests.support.cluster import Cluster
from tests.support.nats import Nats

_SETTLE_S = 40  # An interrupted play stays open for 30 s.


def run(folder, streams, fault_s):
    """Prints each fault's figures. Returns whether all went as it should."""
    rows = {
        "a node joins": drills.a_node_joins,
        "add on the hub": drills.a_reference_is_added,
        "a node is cut off": partial(drills.a_node_is_cut_off, duration_s=fault_s),
        "the server that leads the events dies": partial(drills.a_server_dies, duration_s=fault_s / 4),
        "the server that leads the tickets dies": partial(
            drills.a_server_dies, duration_s=fault_s / 4, stream="AIRTALLY_TICKETS"
        ),
        "the hub is killed": partial(drills.the_hub_is_down, duration_s=fault_s),
        "a node is stopped": drills.a_node_is_stopped,
        "it joins again": partial(drills.a_node_joins, name=drills.NODES[1]),
        "the look-back ends": drills.the_look_back_ends,
        "kill -9 of a node": drills.a_node_is_killed,
    }
    with Nats(folder / "nats", 3) as nats, Cluster(folder, nats, streams) as cluster:
        drills.begin(cluster)
        start, results = time.time(), []
        for name, drill in rows.items():
            began = time.time()
            figures = drill(cluster) | {"the machine's load": os.getloadavg()[0]}
            print(f"{name}: {figures}", file=sys.stderr)
            cluster.wait_until_heard(time.time() + cluster.programme.duration_s / 4)
            results.append((name, began, time.time(), figures))
        end = time.time()
        cluster.wait_until_heard(end + _SETTLE_S)
        lines = [_line(name, cluster.audit(low, high), figures) for name, low, high, figures in results]
        whole = cluster.audit(start, end)
        undelivered, repeated = drills.webhook_faults(cluster)
        lines.append(_line("the whole run", whole, {"events undelivered": undelivered, "plays ended twice": repeated}))
        unexpected = cluster.audit(start, results[-1][1] - 5).outages
    print(*lines, *whole.lost, *whole.doubled, *whole.partial, *unexpected, sep="\n")
    return not (whole.lost or whole.doubled or whole.partial or unexpected or undelivered or repeated)


def _line(name, audit, figures):
    counts = {key: len(getattr(audit, key)) for key in ("lost", "doubled", "partial", "outages")}
    facts = {"airings": audit.airings} | counts | figures
    return f"{name}\n" + "".join(f"    {key}: {round(value, 1)}\n" for key, value in facts.items()).rstrip()
