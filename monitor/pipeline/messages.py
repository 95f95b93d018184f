"""What listening to a stream tells the main process. Instants are seconds since 1970. A repeat changes nothing."""

import msgspec

from monitor.ledger import Run
from monitor.recognition.sighting import Sighting
from store.journal.records import Impairment, Stretch

STOPPED = "the monitor was stopped"
REMOVED = "it was removed"
PAUSED = "it was paused"
CHANGED = "its settings were changed"


class _Message(msgspec.Struct, frozen=True, array_like=True):
    """Nodes spool these to disk, so each tag and the order of the fields are part of a stored format."""

    stream: str


class Heard(_Message, frozen=True, tag="Heard"):
    """The recogniser has consumed this stretch of air. Whatever no such message covers is an outage."""

    start: float
    end: float
    searched_below: int
    """The recogniser searched for the references whose numbers are below this."""
    level_db: float | None
    lag_s: float


class Sighted(_Message, frozen=True, tag="Sighted"):
    run: Run
    sightings: tuple[Sighting, ...]
    """Their times are instants."""
    stopped_at: float | None = None
    """Where the audio stopped, if that is what ended them."""


class Connected(_Message, frozen=True, tag="Connected"):
    """A connection's audio begins."""

    at: float
    greeted: bool
    """Whether the server may play something of its own to each new listener."""


class Down(_Message, frozen=True, tag="Down"):
    """Nothing is heard since the last `Heard`."""

    cause: str
    announce: bool = True
    """False for what an operator did on purpose, which raises no `stream.down`."""


class SilenceChanged(_Message, frozen=True, tag="Silence"):
    at: float
    silent: bool


class Titled(_Message, frozen=True, tag="Titled"):
    """What the station says it is playing."""

    at: float
    title: str


class ImpairmentJudged(_Message, frozen=True, tag="Impairment"):
    """The stream has had an impairment since `at`, or has been free of it. That may be no news."""

    impairment: Impairment
    at: float
    cause: str | None
    """None if it is free of it."""


class Labelled(_Message, frozen=True, tag="Labelled"):
    """What some air that was heard holds."""

    stretches: tuple[Stretch, ...]


Message = Heard | Sighted | Connected | Down | SilenceChanged | Titled | ImpairmentJudged | Labelled
