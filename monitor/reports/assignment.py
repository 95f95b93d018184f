"""Sharing airings among orders: a bipartite matching that is grown by augmenting paths, one rank of match at a time.

An order's candidates are ranges of a sorted list, and are never listed one by one. So a thousand orders that could
each take any of a thousand airings cost no more than a thousand that have one candidate each.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import inf
from typing import NamedTuple

from store.intervals import Interval


@dataclass(frozen=True, slots=True, eq=False)
class Pool:
    """Airings of one sort, as their numbers in rising order. An airing may be in several pools."""

    airings: list[int]


@dataclass(slots=True, eq=False)
class Choice:
    """The airings of a pool that start in any of these windows, their ends included."""

    pool: Pool
    windows: Sequence[Interval]
    spent: int = 0
    """How many of the first windows have no free airing left. An airing that is given never becomes free again."""


@dataclass(slots=True, eq=False)
class Claim:
    """A demand for some airings."""

    wanted: int
    choices: Sequence[Choice | None]
    """What may serve it at each rank, the best first."""
    priority: int = 0
    """Where claims compete for an airing of one rank, the lower number gets it."""
    airings: set[int] = field(default_factory=set)
    """Those that it was given."""


class _Step(NamedTuple):
    """A claim that needs an airing of this rank, since the claim of the step before takes one from it."""

    claim: Claim
    rank: int
    before: "_Step | None" = None
    airing: int = -1
    taken_at_rank: int = -1


def assign(claims: Sequence[Claim], starts: Sequence[float]) -> None:
    """Give each claim its `airings`: as many as can be at the first rank, and then more at each further rank.

    A later rank may move airings between claims, but never lessens the number at an earlier one. `starts` holds each
    airing's time, in order.
    """
    matching = _Matching(claims, starts)
    for rank in range(max((len(claim.choices) for claim in claims), default=0)):
        matching.grow(rank)


class _Matching:
    def __init__(self, claims: Sequence[Claim], starts: Sequence[float]) -> None:
        self._claims = claims
        self._starts = starts
        self._numbers = cache(lambda window: (bisect_left(starts, window.start), bisect_right(starts, window.end)))
        self._holders: dict[int, tuple[Claim, int]] = {}
        pools = {choice.pool for claim in claims for choice in claim.choices if choice}
        self._free = {pool: list(pool.airings) for pool in pools}
        self._free_lists: dict[int, list[list[int]]] = defaultdict(list)
        for free in self._free.values():
            for airing in free:
                self._free_lists[airing].append(free)
        self._unsearched: dict[tuple[Pool, int, int], list[int]] = {}
        """Without the airings that a failed search has passed, which cannot help a later search either."""

    def grow(self, rank: int) -> None:
        """Claims with the least room go first, so that few have to be moved."""
        self._unsearched.clear()
        unmet = (claim for claim in self._claims if len(claim.airings) < claim.wanted)
        short = [(claim, choice) for claim in unmet if (choice := claim.choices[rank])]
        if not any(
            self._free[choice.pool] for claim in self._claims if claim.wanted and (choice := claim.choices[rank])
        ):
            return
        short.sort(key=lambda pair: (pair[0].priority, *self._room(*pair)))
        for claim, _ in short:
            while len(claim.airings) < claim.wanted and self._augment(_Step(claim, rank)):
                pass

    def _room(self, claim: Claim, choice: Choice) -> tuple[float, float, float]:
        """How far the claim's nearest free airing is from its first windows, how long those last, and their end."""
        windows = next(filter(None, claim.choices)).windows
        start, end, distance = windows[0].start, windows[-1].end, 0.0
        if choice.windows is not windows:
            airing = self._free_airing(claim, choice)
            distance = inf if airing is None else max(start - self._starts[airing], self._starts[airing] - end, 0)
        return distance, end - start, end

    def _free_airing(self, claim: Claim, choice: Choice) -> int | None:
        """In the first window that has any, the one nearest to the middle of the claim's hours."""
        free, starts = self._free[choice.pool], self._starts
        while free and choice.spent < len(choice.windows):
            low, high = self._slice(free, choice.windows[choice.spent])
            if low < high:
                hours = next(filter(None, claim.choices)).windows
                middle = (hours[0].start + hours[-1].end) / 2
                at = bisect_left(free, middle, low, high, key=starts.__getitem__)
                return min(free[max(low, at - 1) : min(high, at + 1)], key=lambda airing: abs(starts[airing] - middle))
            choice.spent += 1
        return None

    def _slice(self, airings: list[int], window: Interval) -> tuple[int, int]:
        """Where a list holds the airings that start in a window."""
        first, after = self._numbers(window)
        return bisect_left(airings, first), bisect_left(airings, after)

    def _augment(self, first: _Step) -> bool:
        """Search breadth first for a chain of moves that ends at a free airing, and make them."""
        if self._finish(first):
            return True
        queue, reached, moved = deque([first]), {(first.claim, first.rank)}, set[int]()
        passed: list[tuple[list[int], int, list[int]]] = []
        while queue:
            for step in self._moves(queue.popleft(), passed):
                if (step.claim, step.rank) not in reached and step.airing not in moved:
                    if self._finish(step):
                        for airings, at, removed in reversed(passed):
                            airings[at:at] = removed
                        return True
                    reached.add((step.claim, step.rank))
                    moved.add(step.airing)
                    queue.append(step)
        return False

    def _moves(self, step: _Step, passed: list[tuple[list[int], int, list[int]]]) -> Iterator[_Step]:
        """The airings that a claim could take from others, such that the number at each rank comes out the same."""
        for rank, choice in enumerate(step.claim.choices):
            if choice:
                key = (choice.pool, rank, step.rank)
                if key not in self._unsearched:
                    self._unsearched[key] = list(choice.pool.airings)
                airings = self._unsearched[key]
                for window in choice.windows if airings else ():
                    low, high = self._slice(airings, window)
                    if low == high:
                        continue
                    passed.append((airings, low, found := airings[low:high]))
                    del airings[low:high]
                    for airing in found:
                        holder, held_at = self._holders.get(airing, (step.claim, -1))
                        if holder is not step.claim and rank in (held_at, step.rank):
                            yield _Step(holder, held_at if rank == step.rank else step.rank, step, airing, rank)

    def _finish(self, step: _Step) -> bool:
        """If the step's claim can have a free airing, give it that, and make the moves that led to it."""
        choice = step.claim.choices[step.rank]
        airing = self._free_airing(step.claim, choice) if choice else None
        if airing is None:
            return False
        for free in self._free_lists[airing]:
            del free[bisect_left(free, airing)]
        rank = step.rank
        while True:
            self._holders[airing] = step.claim, rank
            step.claim.airings.add(airing)
            if step.before is None:
                return True
            step.claim.airings.remove(step.airing)
            airing, rank, step = step.airing, step.taken_at_rank, step.before
