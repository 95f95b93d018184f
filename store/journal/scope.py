"""A scope: the advertisers, labels and streams to which a customer's token or a webhook is limited."""

from dataclasses import dataclass
from functools import lru_cache

from store.index.manifest import folded


@lru_cache(maxsize=16384)
def name_key(name: str) -> bytes:
    """What two names share if they differ at most in case, accents and spacing."""
    return b" ".join(folded(name).split())


@dataclass(frozen=True, slots=True)
class Scope:
    """It holds the references of any of the advertisers or labels, on any of the streams.

    What is left out sets no limit, so the empty scope holds everything, and is false.
    """

    advertisers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    streams: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.advertisers or self.labels or self.streams)


EVERYTHING = Scope()
