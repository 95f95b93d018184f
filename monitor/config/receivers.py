"""What the `[[webhook]]` and `[[notify]]` sections have in common."""

from typing import Annotated, ClassVar

from msgspec import Meta

from monitor.config.section import Section
from store.index.records import Kind
from store.journal.records import EventType
from store.journal.scope import EVERYTHING, Scope, name_key

EventTypes = Annotated[tuple[EventType, ...], Meta(min_length=1)]


class ReceiverConfig(Section, frozen=True, kw_only=True):
    """One receiver of events, with a queue in the outbox. Without `streams` or `kinds`, it gets the events of all."""

    section: ClassVar[str]

    name: str = ""
    """Its identity in the outbox."""
    events: EventTypes
    streams: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    kinds: Annotated[tuple[Kind, ...], Meta(min_length=1)] | None = None
    advertisers: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    labels: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    customer: bool = False
    """Whether `streams` alone is a customer's scope too, and not only a filter."""
    timeout_s: Annotated[float, Meta(gt=0, le=600)] = 15
    retry_s: Annotated[float, Meta(gt=0, le=3600)] = 5
    """The first wait after a failure."""
    give_up_hours: Annotated[float, Meta(gt=0, le=8760)] = 72

    def __post_init__(self) -> None:
        if not all(map(name_key, (*self.scope.advertisers, *self.scope.labels))):
            raise ValueError("one of its advertisers or labels is blank")
        if self.customer and not self.scope:
            raise ValueError("with customer = true, it needs advertisers, labels or streams")

    @property
    def scope(self) -> Scope:
        """It gets the events that a token with this scope would."""
        if self.advertisers or self.labels or self.customer:
            return Scope(self.advertisers or (), self.labels or (), self.streams or ())
        return EVERYTHING

    @property
    def label(self) -> str:
        """How a message to the user names it."""
        return f"[[{self.section}]] {self.name!r}"

    def wants(self, event_type: str, stream: str, kind: str | None) -> bool:
        """`kind` is None for events that are not about a play; `kinds` does not hold those back."""
        return (
            event_type in self.events
            and (self.streams is None or stream in self.streams)
            and (self.kinds is None or kind is None or kind in self.kinds)
        )
