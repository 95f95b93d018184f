"""Which plays are wanted, and what that means in each stream's time zone."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from math import inf

from monitor.base.instants import instant_of
from store.errors import UsageError
from store.index.records import Kind
from store.intervals import Interval
from store.journal.records import PlayStatus
from store.journal.streams import Zone


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter:
    """Whatever is left out lets everything through, except that only final plays are listed unless asked."""

    start: date | datetime | None = None
    end: date | datetime | None = None
    """A bare date includes its day. A time without an offset is in each stream's own zone."""
    day_start: time = time()
    streams: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    kind: Kind | None = None
    search: str = ""
    """Words that must all be in the reference's id or metadata, whatever their case and accents."""
    advertiser: str | None = None
    campaign: str | None = None
    statuses: tuple[PlayStatus, ...] = ("final",)

    def __post_init__(self) -> None:
        zoned = {isinstance(moment, datetime) and moment.tzinfo is not None for moment in (self.start, self.end)}
        if self.start and self.end and len(zoned) == 1:
            window = self.window(UTC)
            if window.end <= window.start:
                raise UsageError(f"from ({self.start.isoformat()}) must come before to ({self.end.isoformat()})")

    def window(self, zone: Zone) -> Interval:
        end = self.end if self.end is None or isinstance(self.end, datetime) else self.end + timedelta(days=1)
        return Interval(
            instant_of(self.start, zone, self.day_start) if self.start else -inf,
            instant_of(end, zone, self.day_start) if end else inf,
        )
