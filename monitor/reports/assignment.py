"""The best way to share airings among order lines."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Pairing:
    """An airing that could serve a line, and what that would be worth."""

    line: int
    airing: int
    worth: float


def best_assignment(pairings: Sequence[Pairing], counts: Sequence[int]) -> list[Pairing]:
    """The pairings worth most in all, where an airing serves one line, and line `i` gets at most `counts[i]`.

    This is a transportation problem, so the vertex at which the simplex method ends is whole in every pairing.
    """
    if not pairings:
        return []
    from scipy.optimize import linprog  # Slow to import, and no other report needs it.
    from scipy.sparse import coo_array

    columns = list(range(len(pairings))) * 2
    rows = [pairing.line for pairing in pairings] + [len(counts) + pairing.airing for pairing in pairings]
    limits = [*counts, *[1] * (1 + max(pairing.airing for pairing in pairings))]
    uses = coo_array(([1.0] * len(rows), (rows, columns)), shape=(len(limits), len(pairings)))
    best = linprog([-pairing.worth for pairing in pairings], uses, limits, bounds=(0, 1), method="highs-ds")
    return [pairing for pairing, share in zip(pairings, best.x, strict=True) if share > 0.5]
