"""What the recogniser tells the ledger."""

from dataclasses import dataclass
from typing import Literal

from store.index.records import Reference

DEFAULT_THRESHOLD = 0.8
"""The confidence at which an airing is reported."""

State = Literal["started", "ongoing", "ended", "retracted"]

_MAY_MISS_S, _MAY_MISS_SHARE, _MAY_MISS_MOST = 1.0, 0.03, 0.25


def is_complete(unheard_s: float, sound_s: float) -> bool:
    """Whether a play is whole: it may lack 3% of its reference, or a second, but never over a quarter."""
    return bool(unheard_s <= max(min(_MAY_MISS_S, _MAY_MISS_MOST * sound_s), _MAY_MISS_SHARE * sound_s))


@dataclass(frozen=True, slots=True)
class Sighting:
    """The state of one airing. Times are seconds of the audio that the recogniser was fed.

    An airing is `started` once, then `ongoing` every few seconds, then either `ended` or `retracted`. All of these
    carry one `number`. Its `reference` can change on the way, from one version of a spot to another.
    """

    number: int
    state: State
    reference: Reference
    start_s: float
    end_s: float
    alerted_at_s: float
    reference_start_s: float
    reference_end_s: float
    coverage: float
    complete: bool
    speed: float
    """Seconds of the reference a second of air."""
    pitch: float
    confidence: float
    within: str | None = None
    """For music, the id of the spot whose bed it is, or of the mix or programme that holds it."""
    copies: tuple[str, ...] = ()
    """Ids of other references that hold the same recording."""
    overlapped: bool = False
    """For a spot, whether another spot aired on top of it."""
