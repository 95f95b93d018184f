"""A hub, its nodes and their stations, on air whose truth is known."""

import contextlib
import itertools
import re
import time
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

from monitor.catalogue import Catalogue
from monitor.demo import synth
from store.journal import Journal
from tests.support.daemon import Daemon, wait_for
from tests.support.nats import Gate
from tests.support.programme import Programme
from tests.support.receiver import Receiver
from tests.support.station import Station

LATE = "late-spot"
"""It is on the air from the start, but not in the catalogue."""

_EDGE_S = 2.0
_UNTOLD_S = 10.0
"""A play's end is told within this long. A node that is killed sooner leaves the play as it last told it."""


class Node(Daemon):
    subcommand = "node"

    def __init__(self, folder, **cluster):
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(folder, workers=1, cluster=cluster)


@dataclass(frozen=True)
class Audit:
    airings: int
    """Those that were monitored from start to end."""
    lost: list
    doubled: list
    partial: list
    """Whose play is shorter than the airing, or is marked as interrupted, with no outage to explain it."""
    outages: list


class Cluster:
    """Every station airs the same 32 seconds again and again, each from another point. Nodes connect through gates."""

    def __init__(self, folder, nats, streams, **cluster):
        self.folder, self.nats = folder, nats
        self.audio = {"spot": synth.spot(2, 6), "song": synth.song(1, 14), LATE: synth.spot(3, 6)}
        self.programme = Programme(SimpleNamespace(audio=self.audio), "spot", 2, "song", 2, LATE, 2)
        self.names = [f"radio-{number}" for number in range(1, streams + 1)]
        self.nodes, self.gates = {}, {}
        self.known = {"spot", "song"}
        self._settings = cluster
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        with self._stack as stack:
            self.began_at = time.time()
            station, self.receiver = stack.enter_context(Station()), stack.enter_context(Receiver())
            self.mounts = {name: self.programme.on(station, f"/{name}", repeat=True) for name in self.names}
            for place, mount in enumerate(self.mounts.values()):
                mount.started_at = time.time() - 5 - place * self.programme.duration_s / len(self.names)
            (self.folder / "hub").mkdir(parents=True)
            self.hub = Daemon(
                self.folder / "hub",
                cluster={"servers": self.nats.urls, **self._settings},
                stream=[{"name": name, "url": mount.url} for name, mount in self.mounts.items()],
                webhook=[self.receiver.section()],
            )
            for name in sorted(self.known):
                Catalogue(self.hub.data).add_samples(self.audio[name], name, kind="music" if name == "song" else "spot")
            stack.enter_context(self.hub)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        for node in self.nodes.values():  # All at once, so that none waits to hand over.
            node.process.terminate()
        for node in self.nodes.values():
            with contextlib.suppress(Exception):
                node.process.wait(60)
        return self._stack.__exit__(*failure)

    def start_node(self, name):
        """Or start it again. It is not yet ready."""
        if name not in self.nodes:
            first = len(self.nodes) % len(self.nats.ports)
            gate = self.gates[name] = Gate(self.nats.ports[first:] + self.nats.ports[:first])
            self._stack.callback(gate.close)
            self.nodes[name] = self._stack.push(Node(self.folder / name, servers=[gate.url], name=name))
        self.nodes[name].start(wait=False)

    def metric(self, name):
        """Its values by label."""
        lines = re.findall(rf'^airtally_{name}{{\w+="(.*)"}} (\S+)$', self.hub.get("/metrics")[1], re.MULTILINE)
        return {label: float(value) for label, value in lines}

    def streams_of(self, node):
        return [stream["name"] for stream in self.hub.api("streams")["items"] if stream["node"] == node]

    def wait_until_even(self, *nodes):
        """Until these nodes hold equal shares, each stream once, and all are heard."""
        share, began = len(self.names) // len(nodes), time.time()

        def even():
            time.sleep(0.5)
            held = self.metric("node_streams")
            placed = Counter(stream["node"] for stream in self.hub.api("streams")["items"])
            return all(held.get(node) == placed[node] == share for node in nodes)

        wait_for(even, 300)  # A node may have to compile the recogniser first.
        self.wait_until_heard(began)

    def wait_until_heard(self, instant):
        """Until the journal has all the air before an instant, and its plays are final."""

        def heard():
            time.sleep(0.25)
            with Journal(self.hub.data) as journal:
                return all((journal.air.monitored_until(name) or 0) > instant for name in self.names)

        wait_for(heard, 120 + max(0, instant - time.time()))

    def airings(self, stream, start, end):
        """(reference, start, end) of those that lie within a stretch of time."""
        for round in itertools.count():
            origin = self.mounts[stream].aired_at(round * self.programme.duration_s)
            if origin > end:
                return
            for airing in self.programme.airings:
                if start <= origin + airing.start_s and origin + airing.end_s <= end:
                    yield airing.reference, origin + airing.start_s, origin + airing.end_s

    def plays_of(self, journal, stream, reference, start, end):
        plays = journal.plays.overlapping(stream, start, end)
        return [play for play in plays if play.reference.id == reference and play.status in ("open", "final")]

    def audit(self, start, end):
        """The journal against the truth."""
        count, lost, doubled, partial, outages = 0, [], [], [], []
        with Journal(self.hub.data) as journal:
            for stream in self.names:
                outages += [(stream, outage) for outage in journal.air.outages(stream, start, end)]
                for reference, low, high in self.airings(stream, start, end):
                    plays = self.plays_of(journal, stream, reference, low, high)
                    if len(plays) > 1:
                        doubled.append(plays)
                    if reference in self.known and not journal.air.outages(stream, low - _EDGE_S, high + _EDGE_S):
                        count += 1
                        untold = bool(journal.air.outages(stream, high, high + _UNTOLD_S))
                        if not plays:
                            lost.append((stream, reference, low))
                        elif not (_is_whole(plays[0], low, high) or (untold and _is_cut_short(plays[0], low, high))):
                            partial.append((low, high, plays[0]))
        return Audit(count, lost, doubled, partial, outages)


def _is_whole(play, start, end):
    fits = abs(play.start - start) < _EDGE_S and abs(play.end - end) < _EDGE_S
    return fits and play.status == "final" and not play.interrupted


def _is_cut_short(play, start, end):
    fits = abs(play.start - start) < _EDGE_S and play.end < end + _EDGE_S
    return fits and play.status == "final" and play.interrupted
