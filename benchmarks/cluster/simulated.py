"""Nodes without audio. They hold real tickets, and say of their streams what real nodes would."""

import asyncio
import itertools
import random
import time
from dataclasses import replace

from monitor.cluster import protocol, tickets
from monitor.cluster.protocol import Lease, MessageBatch, NodeReport
from monitor.ledger import Run
from monitor.pipeline.messages import Heard, Sighted, Titled
from monitor.recognition.sighting import Sighting
from store.index.records import Reference

BATCH_S = 0.25
_HEARD_S = 2.0
_ONGOING_S = 4.0
_TRACKS = 1_000_000


class Stream:
    """Always something known on the air: 14 songs and 24 spots an hour."""

    def __init__(self, name, now):
        self._name, self._random = name, random.Random(name)
        self._run = Run(self._random.randbytes(6).hex(), name, now)
        self._numbers = itertools.count(1)
        self.began_at = self.heard_until = self._told_at = now
        self.ended = 0
        self._begin(now, self._random.choices(["music", "spot"], [4, 1])[0], self._random.random())

    def messages(self, now):
        if now - self.heard_until >= _HEARD_S:
            yield Heard(self._name, self.heard_until, now, _TRACKS, -18.0, 0.1)
            self.heard_until = now
        airing = self._airing
        end = airing.start_s + airing.reference.duration_s - airing.reference_start_s
        if now >= end:
            yield self._sighted("ended", end)
            self.ended += 1
            self._begin(end, self._random.choices(["music", "spot"], [14, 24])[0], 0)
            yield Titled(self._name, end, self._airing.reference.metadata["title"])
        elif now >= self._told_at + _ONGOING_S:
            yield self._sighted("ongoing" if airing.end_s > airing.start_s else "started", now)

    def _begin(self, at, kind, share_missed):
        number, duration_s = self._random.randrange(_TRACKS), 206.0 if kind == "music" else 30.0
        metadata = {"title": f"Title {number}", "artist": f"Artist {number % 9973}", "isrc": f"ZZAAA{number:07}"}
        reference, offset_s = Reference(f"{kind}-{number}", kind, duration_s, metadata), share_missed * duration_s
        times = (at, at, at + 2, offset_s, offset_s)
        self._airing = Sighting(next(self._numbers), "started", reference, *times, 0.0, False, 1.0, 1.0, 0.999)
        self._told_at = at - self._random.random() * _ONGOING_S / 2

    def _sighted(self, state, end):
        airing, self._told_at = self._airing, end
        heard_s = end - airing.start_s
        coverage = heard_s / airing.reference.duration_s
        progress = {"end_s": end, "reference_end_s": airing.reference_start_s + heard_s, "coverage": coverage}
        self._airing = replace(airing, state=state, complete=coverage > 0.97, **progress)
        return Sighted(self._name, self._run, (self._airing,))


class Node:
    """`taken` is shared by all. Real nodes learn from each other's status which streams are."""

    def __init__(self, name, capacity, client, timing, taken):
        self._taken = taken
        self.name, self._capacity, self._client, self._timing = name, capacity, client, timing
        self.streams, self._tickets = {}, {}
        self.sent_messages = self.sent_bytes = 0
        self.listening = False
        self._numbers = itertools.count(1)

    async def run(self):
        async with asyncio.TaskGroup() as tasks:
            for work in self._draw, self._beat, self._send:
                tasks.create_task(work())

    @property
    def full(self):
        return len(self._tickets) == self._capacity

    async def _draw(self):
        queue = await tickets.join_queue(self._client)
        while not self.full:
            for ticket in await tickets.draw(queue, self._capacity - len(self._tickets), 1):
                if ticket.stream not in self._taken:
                    self._taken.add(ticket.stream)
                    self._tickets[ticket.stream] = ticket

    async def _beat(self):
        while True:
            leases = {name: Lease(ticket.delivery, hearing=True) for name, ticket in self._tickets.items()}
            status = NodeReport(self.name, self.name, time.time(), self._capacity, True, leases)
            await self._client.publish(protocol.STATUS_SUBJECT, protocol.encode(status))
            for ticket in list(self._tickets.values()):
                await self._client.publish(ticket.reply, tickets.RENEW)
            await asyncio.sleep(self._timing.beat_s)

    async def _send(self):
        jetstream = self._client.jetstream(timeout=60)
        while True:
            now = time.time()
            if self.listening:
                self.streams = self.streams or {name: Stream(name, now) for name in self._tickets}
                messages = [message for stream in self.streams.values() for message in stream.messages(now)]
                batch = protocol.encode(
                    MessageBatch(self.name, next(self._numbers), self.name, self.name, now, messages)
                )
                await jetstream.publish(protocol.EVENTS_SUBJECT, batch)
                self.sent_messages += len(messages)
                self.sent_bytes += len(batch)
            await asyncio.sleep(now + BATCH_S - time.time())
