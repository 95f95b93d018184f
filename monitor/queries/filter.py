"""Which plays are wanted, and what that means in each stream's time zone."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from math import inf

from monitor.base.instants import instant_of
from store.errors import UsageError
from store.index.manifest import folded
from store.index.records import Kind, Reference
from store.intervals import Interval
from store.journal.plays import searched_text
from store.journal.records import PlayStatus
from store.journal.scope import EVERYTHING, Scope, name_key
from store.journal.streams import Zone

Wanted = tuple[tuple[str, tuple[str, ...]], ...]
"""Fields' names, each with the values of which it must have one. The empty value stands for none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter:
    """A play must fit every field, and fits a field that has several values if it has any of them.

    A field that is left out lets everything through, except that only final plays are listed unless asked.
    """

    start: date | datetime | None = None
    end: date | datetime | None = None
    """A bare date includes its day. A time without an offset is in each stream's own zone."""
    day_start: time = time()
    streams: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    kind: Kind | None = None
    searches: tuple[str, ...] = ()
    """All the words of one of these must be in the reference's id or metadata, whatever their case and accents."""
    advertisers: tuple[str, ...] = ()
    campaigns: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    """Conditions such as `market=Paris`, on any field. `fields.resolved` moves them to where they apply."""
    tags: Wanted = ()
    metadata: Wanted = ()
    statuses: tuple[PlayStatus, ...] = ("final",)
    present_recordings: bool = False
    """Leave out the plays of recordings that had one of the ids in `references` before it was given to other audio."""
    include_changes: bool = False
    """Give the plays of closed days as they now stand, and not as they were closed."""
    scope: Scope = EVERYTHING
    """`Selection` sets it to that of its journal, so no caller needs to, and none can widen it."""

    def __post_init__(self) -> None:
        zoned = {isinstance(moment, datetime) and moment.tzinfo is not None for moment in (self.start, self.end)}
        if self.start and self.end and len(zoned) == 1:
            window = self.window(UTC)
            if window.end <= window.start:
                raise UsageError(f"from ({self.start.isoformat()}) must come before to ({self.end.isoformat()})")

    @property
    def names_references(self) -> bool:
        """Whether it chooses plays by their reference's id or metadata."""
        return bool(
            self.references or self.searches or self.advertisers or self.campaigns or self.metadata or self.scope.owners
        )

    def admits(self, reference: Reference) -> bool:
        """Whether a reference has the id and the metadata that are asked for."""
        if not self.names_references:
            return True
        text = searched_text(reference)
        return (
            self.scope.holds_metadata(reference.metadata)
            and (not self.references or reference.id in self.references)
            and any(all(word in text for word in folded(search).split()) for search in self.searches or [""])
            and (not self.advertisers or is_among(reference.metadata.get("advertiser", ""), self.advertisers))
            and (not self.campaigns or is_among(reference.metadata.get("campaign", ""), self.campaigns))
            and has_values(reference.metadata, self.metadata)
        )

    def admits_stream(self, name: str, tags: Mapping[str, Mapping[str, str]]) -> bool:
        """`tags` are those of all streams."""
        return (not self.streams or name in self.streams) and has_values(tags.get(name, {}), self.tags)

    def window(self, zone: Zone) -> Interval:
        """The chosen time on a stream in this zone."""
        end = self.end if self.end is None or isinstance(self.end, datetime) else self.end + timedelta(days=1)
        return Interval(
            instant_of(self.start, zone, self.day_start) if self.start else -inf,
            instant_of(end, zone, self.day_start) if end else inf,
        )


def is_among(name: str, names: Iterable[str]) -> bool:
    """Whether a name differs from one of these at most in case, accents and spacing."""
    return name_key(name) in map(name_key, names)


def has_values(fields: Mapping[str, str], wanted: Wanted) -> bool:
    return all(is_among(fields.get(name, ""), values) for name, values in wanted)


def not_blank(values: Iterable[str]) -> tuple[str, ...]:
    """The values that were given for a filter, without repeats and without those left empty."""
    return tuple(dict.fromkeys(value for value in values if value.strip()))


def sole_kind(kinds: Collection[Kind]) -> Kind | None:
    """The kind to filter by. Asking for both kinds is the same as asking for neither."""
    return next(iter(kinds)) if len(set(kinds)) == 1 else None
