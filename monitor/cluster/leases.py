"""Deciding which streams one node listens to. It has no I/O and no clock.

A stream is let go only once another node hears it. So two nodes may listen for a while, and the ledger makes one
play of what both heard.

| the node | does |
|---|---|
| holds less than its share | draws tickets |
| holds more, or is stopping | releases tickets, and goes on listening meanwhile |
| sees a better claim to one of its streams | lets it go, once the other has heard it for the overlap |
| draws the ticket of a stream that a live node keeps | ignores it: the other's renewals still count |
| sees streams that nobody has taken for two leases | draws beyond its share, up to its capacity |
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from monitor.cluster.protocol import Lease, NodeReport, Plan
from monitor.cluster.shares import shares
from monitor.cluster.tickets import DISCARD, RELEASE, RENEW, Ticket
from monitor.pipeline.messages import Down, Heard, Message

Answer = tuple[str, bytes]
"""A ticket's reply subject, and what to say there."""


class Leases:
    def __init__(self, id: str, name: str, capacity: int) -> None:
        self.held: dict[str, Lease] = {}
        self._id, self._name, self._capacity = id, name, capacity
        self._tickets: dict[str, Ticket] = {}
        self._taken_over_since: dict[str, float] = {}
        self._all_held_at: float | None = None
        self._limit = 0

    def room(self) -> int:
        """How many tickets to draw."""
        return min(self._limit - len(self._kept()), self._capacity - len(self.held))

    def is_awaiting_takeover(self, peers: Sequence[NodeReport]) -> bool:
        """Whether others are taking over, or have room to."""
        taking = any(stream in peer.leases for peer in peers for stream in self._tickets)
        return taking or (bool(self._tickets) and any(p.willing and len(p.leases) < p.capacity for p in peers))

    def note(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if isinstance(message, Heard | Down) and (lease := self.held.get(message.stream)):
                lease.hearing, lease.down = (False, message) if isinstance(message, Down) else (True, None)

    def take(self, ticket: Ticket, plan: Plan, peers: Sequence[NodeReport]) -> Answer | None:
        name = ticket.stream
        if not ticket.fits(plan):
            return ticket.reply, DISCARD
        if name in self.held or not any(name in peer.leases and not peer.leases[name].offered for peer in peers):
            self.held.setdefault(name, Lease()).delivery = ticket.delivery
            self._tickets[name] = ticket
        return None

    def review(self, plan: Plan, peers: Sequence[NodeReport], now: float, *, willing: bool) -> list[Answer]:
        """Update the leases, and give the acknowledgements to send. Call it once a heartbeat.

        `peers` are the other live nodes.
        """
        answers = self._follow(plan)
        self._make_way(peers, now, plan.timing.overlap_s)
        contested = {name for peer in peers for name in self._tickets.keys() & peer.leases.keys()}
        free = set(filter(plan.is_free, plan.streams))
        self._limit = share = self._share(plan, len(free), peers) if willing else 0
        self._offer(share, contested)
        if self._all_held_at is None or not free.difference(self.held, *(peer.leases for peer in peers)):
            self._all_held_at = now
        if willing and now - self._all_held_at > 2 * plan.timing.lease_s:
            self._limit = self._capacity
        for name, ticket in self._tickets.items():
            if not self.held[name].offered:
                answers.append((ticket.reply, RENEW))
            elif name not in contested:
                answers.append((ticket.reply, RELEASE))
        return answers

    def _follow(self, plan: Plan) -> list[Answer]:
        tied = {name for name, stream in plan.streams.items() if stream.node == self._name}
        void = [self._tickets.pop(name) for name, ticket in list(self._tickets.items()) if not ticket.fits(plan)]
        # A free stream without a ticket goes on until some node has drawn its new one.
        self.held = {name: self.held.get(name) or Lease() for name in (*tied, *filter(plan.is_free, self.held))}
        for name in self.held.keys() - self._tickets.keys():
            self.held[name].offered = name not in tied
        return [(ticket.reply, DISCARD) for ticket in void if ticket.queue == plan.queue]

    def _make_way(self, peers: Sequence[NodeReport], now: float, overlap_s: float) -> None:
        taken_over = {}
        for peer in peers:
            for name in self.held.keys() & peer.leases.keys():
                mine, theirs = self.held[name], peer.leases[name]
                tied = name not in self._tickets and not mine.offered
                if tied or (not theirs.offered, theirs.delivery, peer.id) < (not mine.offered, mine.delivery, self._id):
                    continue
                if theirs.hearing:
                    taken_over[name] = self._taken_over_since.get(name, now)
                if not mine.hearing or now - taken_over.get(name, now) >= overlap_s:
                    del self.held[name]
                    self._tickets.pop(name, None)
        self._taken_over_since = taken_over

    def _share(self, plan: Plan, free: int, peers: Sequence[NodeReport]) -> int:
        tied = Counter(stream.node for stream in plan.streams.values() if stream.node)
        nodes = [(self._id, self._name, self._capacity), *((p.id, p.name, p.capacity) for p in peers if p.willing)]
        capacities = {id: capacity for id, _, capacity in nodes}
        return shares(free, capacities, {id: tied[name] for id, name, _ in nodes})[self._id]

    def _offer(self, share: int, contested: set[str]) -> None:
        """Keep the share. What another node has already goes first, since that costs no new connection."""
        ranked = sorted(self._tickets, key=lambda name: (name in contested, self.held[name].offered))
        for place, name in enumerate(ranked):
            lease = self.held[name]
            lease.offered = place >= share or (lease.offered and name in contested)

    def _kept(self) -> list[str]:
        return [name for name in self._tickets if not self.held[name].offered]
