"""What `airtally check` says of a cluster."""

from monitor.cluster.link import FAILURES, Link, explain
from monitor.cluster.protocol import Timing
from monitor.cluster.roster import live_nodes
from monitor.config import Config
from monitor.config.cluster import ClusterConfig
from monitor.config.section import suggestion


async def inspect_cluster(config: Config, cluster: ClusterConfig) -> list[tuple[str, bool, str]]:
    """For each thing: its name, whether it is in order, and what was found."""
    link = Link(cluster, "airtally check")
    try:
        async with link.connection() as client:
            stored_mb = (await client.jetstream().account_info()).storage / 1e6
            nodes = sorted((await live_nodes(client, Timing(cluster.lease_s))).values())
    except FAILURES as error:
        return [("NATS", False, explain(error))]
    found = [("NATS", True, f"JetStream holds {stored_mb:.0f} MB; nodes: {', '.join(nodes) or 'none'}")]
    for stream in config.streams:
        if stream.node and stream.node not in nodes:
            found.append(
                (stream.name, False, f"its node {stream.node!r} is not running{suggestion(stream.node, nodes)}")
            )
    return found
