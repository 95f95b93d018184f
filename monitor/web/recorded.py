"""All that the server asks of the recorded air. Each of these blocks."""

from pathlib import Path

from monitor.pipeline.air_store import AirStore
from store.intervals import seconds


def held_s(air: AirStore, stream: str, start: float, end: float) -> float:
    """How much of a stretch of time can be heard."""
    return seconds(air.held(stream, start, end))


def cut(air: AirStore, stream: str, start: float, end: float, folder: Path) -> Path:
    """A job, since it needs FFmpeg."""
    from monitor.archive.clips import write_clip

    with air.gathered(stream, start, end) as data:
        return write_clip(data, stream, start, end, folder / "clip")
