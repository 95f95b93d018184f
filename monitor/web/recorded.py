"""All that the server asks of the recorded air. Each of these blocks."""

from collections.abc import Iterable
from pathlib import Path

from monitor.archive import Archive
from monitor.archive.spans import seconds
from monitor.config import Config


def held_s(config: Config, stream: str, start: float, end: float) -> float:
    """How much of a stretch of time can be heard."""
    return seconds(Archive(config.data).spans(stream, start, end))


def hours_held(config: Config, streams: Iterable[str]) -> dict[str, float]:
    archive = Archive(config.data)
    return {stream: archive.hours_held(stream) for stream in streams}


def cut(config: Config, stream: str, start: float, end: float, folder: Path) -> Path:
    """A job, since it needs FFmpeg."""
    from monitor.archive.clips import write_clip

    return write_clip(config.data, stream, start, end, folder / "clip")
