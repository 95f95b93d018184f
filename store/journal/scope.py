"""A scope: the advertisers, labels and streams to which a customer's token or a webhook is limited.

This says what a scope holds, and what of that it shows. `scoped` applies it to all that is read from the journal.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import msgspec

from store.errors import AirtallyError
from store.index.manifest import folded
from store.index.records import STANDARD_METADATA, Reference
from store.journal.records import Action, Play

_REASONS: dict[Action, str] = {
    "marked_false": "it was marked false",
    "reassigned": "it was given another reference",
    "entered": "it was entered by ear",
    "undone": "a correction was undone",
    "improved": "it was improved from the recorded air",
    "renamed": "its reference was edited",
}


class OutOfScopeError(AirtallyError):
    """What was asked for is closed to a token that has a scope."""

    def __init__(self, message: str = "this needs a token that is not limited to advertisers, labels or streams"):
        super().__init__(message)


@lru_cache(maxsize=16384)
def name_key(name: str) -> bytes:
    """What two names share if they differ at most in case, accents and spacing."""
    return b" ".join(folded(name).split())


@dataclass(frozen=True)
class Scope:
    """It holds the references of any of the advertisers or labels, on any of the streams.

    What is left out sets no limit, so the empty scope holds everything, and is false.
    """

    advertisers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    streams: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.advertisers or self.labels or self.streams)

    @cached_property
    def owners(self) -> dict[str, frozenset[bytes]]:
        """The keys of its advertisers and of its labels, by field of metadata. Empty if it holds every reference."""
        fields = {"advertiser": self.advertisers, "label": self.labels}
        return {field: frozenset(map(name_key, names)) for field, names in fields.items() if names}

    def holds_stream(self, name: str) -> bool:
        return not self.streams or name in self.streams

    def holds_metadata(self, metadata: Mapping[str, str]) -> bool:
        owners = self.owners
        return not owners or any(name_key(metadata.get(field, "")) in keys for field, keys in owners.items())

    def holds_play(self, play: Play) -> bool:
        """A play goes by the names that it has, which can differ from those that its reference has now."""
        return self.holds_stream(play.stream) and self.holds_metadata(play.reference.metadata)

    def shown_play(self, play: Play) -> Play:
        """A play without its further metadata, and without the ids of other references."""
        within = self.shown_within(play.within)
        return replace(play, reference=standard_only(play.reference), within=within, copies=())

    def shown_within(self, id: str | None) -> str | None:
        """That a song lay within something decides how it counts, so only the id is emptied."""
        return "" if id and self.owners else id


EVERYTHING = Scope()


def standard_fields(metadata: Mapping[str, str]) -> dict[str, str]:
    """All the metadata that a scope shows, since a sheet's own columns can hold a rate."""
    return {name: value for name, value in metadata.items() if name in STANDARD_METADATA}


def standard_only(reference: Reference) -> Reference:
    return Reference(reference.id, reference.kind, reference.duration_s, standard_fields(reference.metadata))


def standard_words(id: str, stored_metadata: str) -> bytes | None:
    """The text in which a search within a scope looks, for an edition that has more than the standard fields."""
    metadata = msgspec.json.decode(stored_metadata)
    shown = standard_fields(metadata)
    return folded(" ".join([id, *shown.values()])) if len(shown) < len(metadata) else None


def shown_reason(action: Action) -> str:
    """What a scope shows in the place of an amendment's reason, which can name other customers or quote a rate."""
    return _REASONS[action]
