"""Who is asking, and what each role may ask for."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, get_args

from store.journal.scope import EVERYTHING, Scope

Rank = Literal["anyone", "customer", "viewer", "operator", "admin"]
"""The roles, lowest first. Below them is a `customer`, who is a viewer with a scope, and `anyone` without a token."""


@dataclass(frozen=True, slots=True)
class Visitor:
    name: str
    """The token's, which is on record as the author of what the visitor changes."""
    rank: Rank
    scope: Scope
    still_admitted: Callable[[], Awaitable[bool]]
    """Whether the same request would be let in now. An answer that goes on for ever has to keep asking."""

    def may(self, needed: Rank) -> bool:
        return get_args(Rank).index(self.rank) >= get_args(Rank).index(needed)


async def _never() -> bool:
    return False


_STRANGER = Visitor("", "anyone", EVERYTHING, _never)

VISITOR = ContextVar("visitor", default=_STRANGER)
"""The visitor of the request at hand. Each request has a context of its own."""
