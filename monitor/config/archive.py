"""The `[archive]` section."""

from typing import Annotated

from msgspec import Meta

from monitor.config.section import Section
from store.journal.streams import Retention

LONGEST_FILE_S = 3600
_GB = 10**9
_MOST_DAYS = 36_500

AirDays = Annotated[float, Meta(gt=0, le=_MOST_DAYS)]
ClipDays = Annotated[float, Meta(ge=0, le=_MOST_DAYS)]


class ArchiveConfig(Section, frozen=True, kw_only=True):
    enabled: bool = True
    """Whether to record. What is already held still expires."""
    days: AirDays = 7
    clip_days: ClipDays = 90
    """How long the air of each spot is kept."""
    disk_share: Annotated[float, Meta(gt=0, le=1)] = 0.5
    """The most that air and clips together may take of the disk's size."""
    max_gb: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    min_free_gb: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """With less than this free, the archive stops growing. Default: a tenth of the disk, but at most 2 GB."""
    look_back: bool = True
    """Whether the daemon searches the recorded air for each new spot."""
    discover: bool = True
    """Whether the daemon compares the air with itself as it goes: for discoveries, relays, `same_as` and loops."""
    discover_every_s: Annotated[float, Meta(ge=1, le=86_400)] = 60
    file_s: Annotated[float, Meta(ge=1, le=LONGEST_FILE_S)] = 600
    """The length of a file, which is the step in which air is dropped."""

    def air_days_of(self, own: Retention | None) -> float:
        return self.days if own is None or own.air_days is None else own.air_days

    def clip_days_of(self, own: Retention | None) -> float:
        return self.clip_days if own is None or own.clip_days is None else own.clip_days

    def budget_bytes(self, disk_bytes: int) -> float:
        return min(self.disk_share * disk_bytes, self.max_gb * _GB if self.max_gb else disk_bytes)

    def min_free_bytes(self, disk_bytes: int) -> float:
        return self.min_free_gb * _GB if self.min_free_gb else min(disk_bytes / 10, 2 * _GB)

    def pause_bytes(self, disk_bytes: int) -> float:
        """With less than this free, recording pauses."""
        return self.min_free_bytes(disk_bytes) / 2
