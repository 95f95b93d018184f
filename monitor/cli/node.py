"""`airtally node`: monitor streams for a cluster's hub."""

import argparse
import asyncio
from contextlib import closing

import msgspec
from msgspec.structs import replace

from monitor.base.logs import configure_logging
from monitor.base.secrets import plain, typed
from monitor.base.task_groups import ungrouped
from monitor.cluster import require_nats
from monitor.config import load_config
from monitor.config.cluster import ClusterConfig
from monitor.daemon.lock import sole_daemon
from store.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--server", action="append", metavar="URL", help="a NATS server; may be repeated")
    parser.add_argument("--name", help="what the dashboard and a stream's `node` call it; default: the machine's name")
    parser.add_argument("--capacity", type=int, metavar="N", help="the most streams to take; default: 100 a core")
    parser.epilog = (
        "Credentials and certificates go in the config's [cluster] section. The node keeps its files in <data>/node. "
        "SIGTERM or Ctrl-C hands the streams over and stops."
    )


def run(arguments: argparse.Namespace) -> int:
    require_nats()
    from monitor.cluster.node import Node

    config = load_config(arguments.config, arguments.data)
    cluster = _with_options(config.cluster or ClusterConfig(), arguments)
    config = replace(config, data=config.data / "node")  # So that it never takes a hub's catalogue for its own copy.
    with sole_daemon(config.data), closing(Node(config, cluster)) as node, ungrouped():
        configure_logging(config.log_level)
        asyncio.run(node.run())
    return 0


def _with_options(cluster: ClusterConfig, arguments: argparse.Namespace) -> ClusterConfig:
    servers = [server for listed in arguments.server or () for server in listed.split(",") if server.strip()]
    options = {"servers": servers or None, "name": arguments.name, "capacity": arguments.capacity}
    table = msgspec.to_builtins(cluster, enc_hook=plain) | {k: v for k, v in options.items() if v is not None}
    if not table["servers"]:
        raise UsageError("name a NATS server: airtally node --server nats://HOST:4222")
    try:
        return msgspec.convert(table, ClusterConfig, dec_hook=typed)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        option = "server" if key.startswith("servers") else key.rstrip("`")
        raise UsageError(f"--{option}: {cause}" if option else cause) from None
