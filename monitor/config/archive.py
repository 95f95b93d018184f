"""The `[archive]` section."""

from typing import Annotated

from msgspec import Meta

from monitor.config.section import Section

LONGEST_FILE_S = 3600
_GB = 10**9
_MOST_DAYS = 36_500


class ArchiveConfig(Section, frozen=True, kw_only=True):
    enabled: bool = True
    """Whether to record. What is already held still expires."""
    days: Annotated[float, Meta(gt=0, le=_MOST_DAYS)] = 7
    clip_days: Annotated[float, Meta(ge=0, le=_MOST_DAYS)] = 90
    """How long the air of each spot is kept."""
    disk_share: Annotated[float, Meta(gt=0, le=1)] = 0.5
    """The most that air and clips together may take of the disk's size."""
    max_gb: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    min_free_gb: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """With less than this free, the archive stops growing. Default: a tenth of the disk, but at most 2 GB."""
    look_back: bool = True
    """Whether the daemon searches the recorded air for each new spot."""
    file_s: Annotated[float, Meta(ge=1, le=LONGEST_FILE_S)] = 600
    """The length of a file, which is the step in which air is dropped."""

    def budget_bytes(self, disk_bytes: int) -> float:
        return min(self.disk_share * disk_bytes, self.max_gb * _GB if self.max_gb else disk_bytes)

    def min_free_bytes(self, disk_bytes: int) -> float:
        return self.min_free_gb * _GB if self.min_free_gb else min(disk_bytes / 10, 2 * _GB)

    def pause_bytes(self, disk_bytes: int) -> float:
        """With less than this free, recording pauses."""
        return self.min_free_bytes(disk_bytes) / 2
