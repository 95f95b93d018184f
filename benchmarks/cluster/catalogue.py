"""What it costs to bring a whole catalogue to a new node."""

import asyncio
import time
from functools import partial

from benchmarks.scale.processes import cpu_s
from monitor.base.logs import configure_logging
from monitor.base.secrets import Url
from monitor.cluster.catalogue import CatalogueFetcher, CataloguePublisher
from monitor.cluster.layout import lay_out
from monitor.cluster.link import Link
from monitor.cluster.objects import SharedObjects
from monitor.cluster.retrier import Retrier
from monitor.config.cluster import ClusterConfig
from store.index import Index
from tests.support.nats import Nats


def run(folder, data):
    """Prints the figures. Returns whether the node has the same references."""
    configure_logging("warning")
    with Nats(folder / "nats", 3) as servers:
        asyncio.run(_move(servers, data, folder / "node"))
    ours, theirs = Index(folder / "node").snapshot(), Index(data).snapshot()
    megabytes = (
        sum(path.stat().st_size for path in (folder / "node").rglob("*") if path.suffix in (".mdb", ".sparse")) / 1e6
    )
    print(f"references: {len(ours)}, hours: {ours.duration_s / 3600:.1f}, MB on the node: {megabytes:.0f}")
    return list(ours.entries()) == list(theirs.entries())


async def _fetch_all(node_data, shelf):
    fetcher = CatalogueFetcher(node_data)
    while not fetcher.whole:
        await fetcher.fetch(shelf)


async def _move(servers, data, node_data):
    def clocks():
        return time.monotonic(), time.process_time(), sum(cpu_s(process.pid) for process in servers.processes)

    config = ClusterConfig(servers=tuple(map(Url, servers.urls)))
    async with Link(config, "benchmark").connection() as client:
        await Retrier().until_success("set up JetStream", partial(lay_out, client.jetstream(), config))
        shelf = await SharedObjects.open(client)
        for name, work in ("publish", CataloguePublisher(data).publish), ("fetch", partial(_fetch_all, node_data)):
            before = clocks()
            await Retrier().until_success(name, partial(work, shelf))
            wall_s, own_s, nats_s = (now - then for now, then in zip(clocks(), before, strict=True))
            print(f"{name}: {wall_s:.1f} s, with {own_s:.1f} s of CPU, and {nats_s:.1f} s in the NATS servers")
