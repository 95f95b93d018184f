"""The daemon's state as Prometheus metrics, worked out anew for each scrape."""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from monitor.runtime.status import DaemonSnapshot
from store.index import Snapshot
from store.journal import Journal

T = TypeVar("T")


def exposition(live: DaemonSnapshot, journal: Journal, snapshot: Snapshot) -> bytes:
    return generate_latest(_Scrape(live, journal, snapshot))


@dataclass(frozen=True)
class _Each(Generic[T]):
    """Makes metrics that have one sample for each stream, webhook, worker or node."""

    label: str
    things: Mapping[str, T]

    def metric(self, name: str, meaning: str, value_of: Callable[[T], float | None]) -> Metric:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"airtally_{name}", meaning, labels=[self.label])
        for label, thing in self.things.items():
            if (value := value_of(thing)) is not None:
                family.add_metric([label], value)
        return family


@dataclass(frozen=True)
class _Scrape:
    live: DaemonSnapshot
    journal: Journal
    snapshot: Snapshot

    def collect(self) -> Iterator[Metric]:
        free_bytes = shutil.disk_usage(self.live.config.data).free
        yield GaugeMetricFamily("airtally_healthy", "Whether /healthz answers 200.", not self.live.troubles)
        yield GaugeMetricFamily("airtally_references", "References in the catalogue.", len(self.snapshot))
        yield GaugeMetricFamily("airtally_disk_free_bytes", "Free space for the data folder.", free_bytes)
        yield from self._streams()
        yield from self._outbox()
        yield from self._machines()

    def _streams(self) -> Iterator[Metric]:
        metric, plays = _Each("stream", self.live.streams).metric, self.journal.streams.plays_ended()
        yield metric("stream_up", "Whether audio arrives.", lambda s: s.state in ("up", "silent"))
        yield metric("stream_silent", "Whether that audio is dead air.", lambda s: s.state == "silent")
        impaired = self.journal.impairments.lasting()
        yield metric("stream_impaired", "Whether it hisses, lacks a channel or cancels.", lambda s: s.name in impaired)
        yield metric("stream_lag_seconds", "How far recognition is behind the audio.", lambda s: s.lag_s)
        yield metric("stream_level_dbfs", "The audio's level against full scale.", lambda s: s.level_db)
        yield metric("stream_plays_total", "Plays that have ended.", lambda s: plays.get(s.name, 0))
        yield metric("stream_reconnections_total", "Connections after the first.", lambda s: s.reconnections)
        hours = _Each("stream", self.live.air.hours(self.live.streams))
        yield hours.metric("archive_held_hours", "The recorded air that is really held.", float)

    def _outbox(self) -> Iterator[Metric]:
        backlogs = {hook.name: self.journal.outbox.backlog(hook.name) for hook in self.live.config.receivers}
        metric, now = _Each("webhook", backlogs).metric, time.time()
        yield metric("outbox_depth", "Events that wait to be delivered.", lambda b: b.pending)
        yield metric("outbox_age_seconds", "The age of the oldest of them.", lambda b: now - (b.oldest_at or now))
        yield metric("outbox_failed", "Events whose delivery was given up.", lambda b: b.failed)

    def _machines(self) -> Iterator[Metric]:
        worker = _Each("worker", {status.name: status for status in self.live.workers}).metric
        yield worker("worker_load", "The share of one core that the worker uses.", lambda w: w.load)
        yield worker("worker_streams", "Streams that the worker listens to.", lambda w: w.streams)
        yield worker("worker_restarts_total", "Times that the worker died.", lambda w: w.restarts)
        node, now = _Each("node", {status.name: status for status in self.live.nodes}).metric, time.time()
        yield node("node_up", "Whether the hub hears from the node.", lambda n: n.up)
        yield node("node_seen_seconds", "The time since it last did.", lambda n: now - n.seen_at)
        yield node("node_streams", "Streams that the node listens to.", lambda n: n.streams)
        yield node("node_capacity", "The most streams that the node takes.", lambda n: n.capacity)
        yield node("node_load", "The mean load of the node's workers.", lambda n: n.load)
        yield node("node_catalogue_current", "Whether the node has the hub's catalogue.", lambda n: n.current)
