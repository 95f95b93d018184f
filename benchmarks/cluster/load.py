"""One real hub, with a webhook, and three NATS servers, under the events and status of many simulated streams."""

import asyncio
import contextlib
import os
import signal
import statistics
import time

import nats

from benchmarks.cluster.simulated import Node
from benchmarks.scale.processes import cpu_s, memory_mb
from monitor.cluster.link import until
from monitor.cluster.protocol import Timing
from monitor.config import load_config
from monitor.config.cluster import ClusterConfig
from store.journal import Journal
from tests.support.daemon import Daemon
from tests.support.nats import Nats
from tests.support.receiver import Receiver

STREAMS_A_NODE = 250
_WARM_UP_S = 20  # At first every stream begins a play at once.
_PATIENCE_S = 300


def run(folder, streams, duration_s, away_s):
    """Prints the figures. Returns whether every play was entered once, with no outage."""
    with Nats(folder / "nats", 3) as servers, Receiver() as receiver:
        hub = Daemon(
            folder,
            cluster={"servers": servers.urls},
            archive={"clip_days": 0, "look_back": False},
            stream=[{"name": f"radio-{number}", "url": f"http://127.0.0.1/{number}"} for number in range(streams)],
            webhook=[receiver.section()],
        )
        try:
            hub.start()
            return asyncio.run(_drive(hub, servers, streams, duration_s, away_s))
        finally:
            hub.stop()


async def _drive(hub, servers, streams, duration_s, away_s):
    async with contextlib.AsyncExitStack() as stack:
        nodes, taken, began = [], set(), time.monotonic()
        for number in range(streams // STREAMS_A_NODE):
            client = await stack.enter_async_context(await nats.connect(servers.urls[number % len(servers.urls)]))
            nodes.append(Node(f"node-{number}", STREAMS_A_NODE, client, Timing(ClusterConfig().lease_s), taken))
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        for node in nodes:
            stack.callback(tasks.create_task(node.run()).cancel)
        await until(lambda: all(node.full for node in nodes), _PATIENCE_S)
        assert len(taken) == streams
        _show("all tickets drawn after, s", time.monotonic() - began)
        for node in nodes:
            node.listening = True
        await asyncio.sleep(_WARM_UP_S)
        journal = stack.enter_context(Journal(hub.data))
        await _measure(hub, servers, nodes, journal, duration_s)
        if away_s:
            await _catch_up(hub, nodes, journal, away_s)
        for node in nodes:
            node.listening = False
        return await _verify(nodes, journal)


async def _measure(hub, servers, nodes, journal, duration_s):
    def totals():
        return {
            "messages a second": sum(node.sent_messages for node in nodes),
            "kB of events a second": sum(node.sent_bytes for node in nodes) / 1000,
            "journal events a second": journal.events.last_number(),
            "cores for the hub": cpu_s(hub.process.pid),
            "cores for the three NATS servers": sum(cpu_s(process.pid) for process in servers.processes),
        }

    before, began, lags_s = totals(), time.monotonic(), []
    while time.monotonic() < began + duration_s:
        await asyncio.sleep(1)
        lags_s.append(_lag_s(nodes, journal))
    for name, total in totals().items():
        _show(name, (total - before[name]) / (time.monotonic() - began))
    _show("median lag of the journal, s", statistics.median(lags_s))
    _show("worst lag of the journal, s", max(lags_s))
    _show("the hub's memory, MB", memory_mb(hub.process.pid))
    _show("webhook deliveries waiting", sum(journal.outbox.backlog(name).pending for name in _webhooks(hub)))
    for path in "/metrics", "/api/v1/streams":
        began = time.monotonic()
        status, _ = await asyncio.to_thread(hub.get, path)
        _show(f"{path} answers {status} in, s", time.monotonic() - began)
    _show("the machine's load", os.getloadavg()[0])


def _webhooks(hub):
    return [webhook.name for webhook in load_config(hub.file).webhooks]


async def _catch_up(hub, nodes, journal, away_s):
    await asyncio.to_thread(hub.stop, signal.SIGKILL)
    await asyncio.sleep(away_s)
    await asyncio.to_thread(hub.start)
    began = time.monotonic()
    await until(lambda: _lag_s(nodes, journal) < 5, _PATIENCE_S)
    _show(f"after {away_s:g} s away, the hub catches up in, s", time.monotonic() - began)


async def _verify(nodes, journal):
    streams = {name: stream for node in nodes for name, stream in node.streams.items()}
    await until(lambda: not _lag_s(nodes, journal), _PATIENCE_S)
    await asyncio.sleep(3)
    entered = journal.streams.plays_ended()
    wrong = sum(entered[name] != stream.ended for name, stream in streams.items())
    broken = sum(len(journal.air.monitored(name)) != 1 for name in streams)
    _show("streams held", len(streams))
    _show("plays that ended", sum(stream.ended for stream in streams.values()))
    _show("streams whose count of plays is wrong", wrong)
    _show("streams with an outage", broken)
    return not wrong and not broken


def _lag_s(nodes, journal):
    """The worst of one stream of each node."""
    firsts = (next(iter(node.streams.items())) for node in nodes)
    return max(stream.heard_until - (journal.air.monitored_until(name) or stream.began_at) for name, stream in firsts)


def _show(name, value):
    print(f"{name}: {round(value, 2):g}", flush=True)
