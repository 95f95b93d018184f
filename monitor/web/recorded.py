"""All that the server asks of the recorded air. Each of these blocks."""

from collections.abc import Iterable
from pathlib import Path

from monitor.archive.holder import holder_of
from monitor.archive.spans import seconds
from monitor.config import Config


def held_s(config: Config, stream: str, start: float, end: float) -> float:
    """How much of a stretch of time can be heard."""
    return seconds(holder_of(config).held(stream, start, end))


def hours_held(config: Config, streams: Iterable[str]) -> dict[str, float]:
    return holder_of(config).hours(streams)


def cut(config: Config, stream: str, start: float, end: float, folder: Path) -> Path:
    """A job, since it needs FFmpeg."""
    from monitor.archive.clips import write_clip

    with holder_of(config).gathered(stream, start, end) as data:
        return write_clip(data, stream, start, end, folder / "clip")
