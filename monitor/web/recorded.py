"""All that the server asks of the recorded air. Each of these functions blocks."""

from dataclasses import dataclass
from pathlib import Path

from monitor.base.instants import rfc3339
from monitor.pipeline.air_store import AirStore
from monitor.web.rendering import url
from store.intervals import seconds
from store.journal.streams import Zone


@dataclass(frozen=True, slots=True)
class Clip:
    """What can be heard of a stretch of time: it starts and ends with the air that is held."""

    stream: str
    start: float
    end: float
    held_s: float
    """Less than its length if it has gaps, which are silence."""

    def address(self, zone: Zone) -> str:
        """The file at this address does not grow as more air is recorded, so a player can seek in it."""
        times = {"from": rfc3339(self.start, zone), "to": rfc3339(self.end, zone)}
        return url("/api/v1/streams", self.stream) + url("/clip", query=times)


def clip_of(air: AirStore, stream: str, start: float, end: float) -> Clip | None:
    held = air.held(stream, start, end)
    return Clip(stream, held[0].start, held[-1].end, seconds(held)) if held else None


def cut(air: AirStore, clip: Clip, folder: Path) -> Path:
    """Run this as a job, since it needs FFmpeg."""
    from monitor.archive.clips import write_clip

    with air.gathered(clip.stream, clip.start, clip.end) as data:
        return write_clip(data, clip.stream, clip.start, clip.end, folder / "clip")
