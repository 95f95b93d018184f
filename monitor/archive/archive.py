"""The recorded air of a data folder, by stream and time. It knows nothing of the journal."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from io import BytesIO
from math import inf
from pathlib import Path

from msgspec.structs import replace

from monitor.archive.air_files import AirFile, air_file_name, air_files_in
from monitor.archive.folders import AirFolder, stream_folder, stream_folders
from monitor.archive.format import AirBlock, Head, Reader, block_bytes, head_bytes
from store.errors import AirtallyError, UsageError
from store.index.environment import flush
from store.intervals import SEAM_S, Interval, merged, seconds, within

MEDIA_TYPES = {
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".flac": "audio/flac",
    ".wav": "audio/wav",
}
"""The media types of clips, by suffix."""

DRAFT_SUFFIX = ".draft"
LONGEST_CLIP_S = 25 * 3600  # A day, even the one on which the clocks go back.
RUN_UP_S = 1.0  # A decoder needs the packets before its first, and a block's samples can start after the block does.
_REMEMBERED_DAYS = 2048  # Enough for a report that goes through several hundred streams in order of time.


class NotHeldError(AirtallyError):
    """None of the air that was asked for is in the archive."""


@dataclass(frozen=True, slots=True)
class RecordedBlock:
    head: Head
    block: AirBlock
    joined: bool
    """Whether it goes on from the block before it, with no gap and no new connection."""


class Archive:
    """It remembers the folders that it has listed, so make a new one to see what was recorded since."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._folders = cache(self._folders_of)
        self._listed = lru_cache(_REMEMBERED_DAYS)(lambda day: [air_file.measured() for air_file in air_files_in(day)])

    def streams(self) -> Iterator[str]:
        """The streams of which there is rolling air."""
        for folder in stream_folders(self._data_dir):
            days = AirFolder(folder, clips=False).days()
            for air_file in (air_file for day in reversed(days) for air_file in air_files_in(day)):
                with air_file.reading() as reader:
                    if reader.head:
                        yield reader.head.stream
                        break

    def holds(self, stream: str, start: float, end: float) -> bool:
        """Whether any of a stretch of time is held."""
        return any(self._air_files(stream, start + SEAM_S, end - SEAM_S))

    def spans(self, stream: str, start: float = -inf, end: float = inf) -> list[Interval]:
        """What is held of a stretch of time, clips included."""
        return within(
            merged((air_file.start, air_file.end) for air_file in self._air_files(stream, start, end)), start, end
        )

    def rolling_spans(self, stream: str, start: float = -inf, end: float = inf) -> list[Interval]:
        """What is held of a stretch of time, apart from clips."""
        return within(self.spans_in(self._folders(stream)[0], start, end), start, end)

    def spans_in(self, folder: AirFolder, start: float = -inf, end: float = inf) -> list[Interval]:
        """The air of a folder, on the days that may reach into a stretch of time."""
        return merged(
            (air_file.start, air_file.end)
            for day in folder.days(start, end)
            for air_file in self._listed(day)
            if air_file.end > air_file.start
        )

    def hours_held(self, stream: str) -> float:
        """The hours of rolling air. Outages and clips do not count."""
        summaries = self._folders(stream)[0].summaries()
        unsealed = [air_file.measured() for day in summaries for air_file in day.unsealed]
        return (
            sum(day.held_s for day in summaries) + seconds((air_file.start, air_file.end) for air_file in unsealed)
        ) / 3600

    def is_recording(self, stream: str, at: float) -> bool:
        """Whether the file that holds an instant is still being written."""
        return any(air_file.is_growing() for air_file in self._air_files(stream, at - SEAM_S, at + SEAM_S))

    def recorded_blocks(self, stream: str, start: float, end: float = inf) -> Iterator[RecordedBlock]:
        """The blocks that reach into a stretch of time, in order. Air that is held twice comes once."""
        reached = -inf
        for air_file in sorted(self._air_files(stream, start, end)):
            with air_file.reading() as reader:
                if head := reader.head:
                    for block in reader.blocks(max(start, reached + SEAM_S), end):
                        follows = head.follows or block.start > air_file.start + SEAM_S
                        yield RecordedBlock(head, block, follows and abs(block.start - reached) <= SEAM_S)
                        reached = block.end

    def export(self, stream: str, start: float, end: float) -> Iterator[bytes]:
        """Excerpts that cover a stretch of time, for `keep` on any machine. None is longer than an air file."""
        for air_file in sorted(self._air_files(stream, start, end)):
            if content := excerpt(air_file, start, end):
                yield content

    def keep(self, content: bytes, *, imported_at: float | None = None) -> int:
        """Keep an excerpt as a clip, or as rolling air if it comes from another recorder's file at `imported_at`.

        Returns how many bytes that took: none, if it was kept before.
        """
        reader = Reader(BytesIO(content))
        if not reader.head or not (span := reader.span()):
            raise AirtallyError("this is no excerpt of recorded air, or it is damaged")
        rolling, clips = self._folders(reader.head.stream)
        folder = (rolling if imported_at else clips).folder_for(span[0])
        path = folder / air_file_name(span[0], (span[1], len(content)), imported_at)
        if path.exists():
            return 0
        folder.mkdir(parents=True, exist_ok=True)
        draft = stream_folder(self._data_dir, reader.head.stream) / f"{secrets.token_hex(8)}{DRAFT_SUFFIX}"
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)
        flush(folder)
        self._listed.cache_clear()
        return len(content)

    def _folders_of(self, stream: str) -> tuple[AirFolder, AirFolder]:
        folder = stream_folder(self._data_dir, stream)
        return AirFolder(folder, clips=False), AirFolder(folder, clips=True)

    def _air_files(self, stream: str, start: float, end: float) -> Iterator[AirFile]:
        for folder in self._folders(stream):
            for day in folder.days(start, end):
                yield from (r for r in self._listed(day) if r.start < end and r.end > start and r.end > r.start)


def check_clip_length(start: float, end: float) -> None:
    if not 0 < end - start <= LONGEST_CLIP_S:
        raise UsageError(f"a clip must end after it starts, and within {LONGEST_CLIP_S // 3600} hours")


def excerpt(air_file: AirFile, start: float, end: float) -> bytes | None:
    """The part of an air file that reaches into a stretch of time, as the content of an air file of its own."""
    with air_file.reading() as reader:
        if not reader.head or not (blocks := list(reader.blocks(start, end))):
            return None
        head = replace(reader.head, follows=reader.head.follows or blocks[0].start > air_file.start + SEAM_S)
    return b"".join([head_bytes(head), *map(block_bytes, blocks)])
