"""What listening to a stream tells the main process. Instants are seconds since 1970. A repeat changes nothing."""

import msgspec

from monitor.ledger import Run
from monitor.sighting import Sighting

STOPPED = "the monitor was stopped"
REMOVED = "it was removed from the config"
CHANGED = "its settings were changed"


class _Message(msgspec.Struct, frozen=True, tag=True, array_like=True):
    stream: str


class Heard(_Message, frozen=True):
    """The recogniser has consumed this stretch of air. Whatever no such message covers is an outage."""

    start: float
    end: float
    searched_below: int
    """It knew the references with numbers below this."""
    level_db: float | None
    lag_s: float


class Sighted(_Message, frozen=True):
    run: Run
    sightings: tuple[Sighting, ...]
    """Their times are instants."""
    stopped_at: float | None = None
    """Where the audio stopped, if that is what ended them."""


class Connected(_Message, frozen=True):
    """A connection's audio begins."""

    at: float
    greeted: bool
    """Whether the server may play something of its own to each new listener."""


class Down(_Message, frozen=True):
    """Nothing is heard since the last `Heard`."""

    cause: str
    announce: bool = True
    """False for what an operator did on purpose, which raises no `stream.down`."""


class Silence(_Message, frozen=True):
    at: float
    silent: bool


class Titled(_Message, frozen=True):
    """What the station says it is playing."""

    at: float
    title: str


Message = Heard | Sighted | Connected | Down | Silence | Titled
