"""Keeping the archive within its bounds: sealing finished reels, and dropping old ones once their spots are saved."""

import asyncio
import heapq
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from math import inf
from pathlib import Path

import structlog

from monitor.archive.archive import DRAFT_SUFFIX, Archive, excerpt
from monitor.archive.reels import Reel, reel_name
from monitor.archive.shelves import DAY_S, Shelf, air_folder, remove, stream_folders
from monitor.archive.spans import Span, merged
from monitor.config.archive import ArchiveConfig
from monitor.sources.timebase import Timebase
from store.errors import AirtallyError
from store.index.environment import flush

log = structlog.get_logger()

Spots = Callable[[str, float, float], Iterable[Span]]
"""Takes a stream and a stretch of time, and gives when spots played in it."""

CLIP_MARGIN_S = 3.0
"""What is kept on either side of a spot, to show that it was not cut."""

_ROUND_S = 20.0
_AIR_SHARE = 0.25  # When room is short, the rolling air gives way to clips down to this share of it.
_ABANDONED_S = 60.0
_COMPLAINT_S = 3600.0


class Janitor:
    def __init__(self, data_dir: Path, config: ArchiveConfig, spots: Spots) -> None:
        self._data_dir, self._config, self._spots = data_dir, config, spots
        self._folder = air_folder(data_dir)
        self._said_at: dict[str, float] = {}
        self._stopping = False

    async def run(self) -> None:
        """Until it is cancelled."""
        timebase = Timebase()
        try:
            while True:
                try:
                    await asyncio.to_thread(self.tidy, timebase.now())
                except Exception as error:  # Whatever happens to the archive, monitoring goes on.
                    self._warn("cannot tidy the recorded air", cause=error)
                await asyncio.sleep(min(_ROUND_S, self._config.file_s))
        finally:
            self._stopping = True

    def tidy(self, now: float) -> None:
        """One round."""
        folders = stream_folders(self._data_dir)
        if not folders:
            return
        rolling = [Shelf(folder, clips=False) for folder in folders]
        clips = [Shelf(folder, clips=True) for folder in folders]
        for reel in self._each(reel for shelf in rolling for day in shelf.tallies() for reel in day.unsealed):
            self._attend(_seal, reel)
        for draft in self._folder.glob(f"*/*{DRAFT_SUFFIX}"):
            _remove_if_abandoned(draft)
        for reel in self._oldest(rolling, now - self._config.days * DAY_S):
            self._attend(lambda expired: self._retire(expired, now), reel)
        for reel in self._oldest(clips, now - self._config.clip_days * DAY_S):
            self._attend(remove, reel)
        self._make_room(rolling, clips, now)

    def _make_room(self, rolling: list[Shelf], clips: list[Shelf], now: float) -> None:
        air_size, clips_size, disk = _size_on(rolling), _size_on(clips), shutil.disk_usage(self._folder)
        room = air_size + clips_size + disk.free - self._config.reserve_bytes(disk.total)
        room = min(room, self._config.budget_bytes(disk.total))
        oldest_air, oldest_clips = self._oldest(rolling, inf), self._oldest(clips, inf)
        while air_size + clips_size > room:
            reel = next(oldest_air, None) if air_size > _AIR_SHARE * room else None
            if not reel and (reel := next(oldest_clips, None)):
                remove(reel)
                what, clips_size = "clips are", clips_size - reel.size
            elif reel := reel or next(oldest_air, None):
                what, air_size, clips_size = "air is", air_size - reel.size, clips_size + self._evict(reel, now)
            else:
                return
            self._warn(f"{what} dropped early, for want of disk space", age_hours=round((now - reel.end) / 3600, 1))

    def _retire(self, reel: Reel, now: float) -> None:
        """It stays for another round unless its spots are safe."""
        for clip in self._clips_of(reel, now):
            Archive(self._data_dir).keep(clip)
        remove(reel)

    def _evict(self, reel: Reel, now: float) -> int:
        """It goes in any case, and first, since its clips may need the room. Returns the bytes that those take."""
        kept = 0
        try:
            try:
                clips = self._clips_of(reel, now)
            finally:
                remove(reel)
            for clip in clips:
                kept += Archive(self._data_dir).keep(clip)
        except (AirtallyError, OSError) as error:
            self._warn("air was dropped without saving its spots", cause=error)
        return kept

    def _clips_of(self, reel: Reel, now: float) -> list[bytes]:
        with reel.reading() as reader:
            head = reader.head
        if not head or reel.end < now - self._config.clip_days * DAY_S:
            return []
        spots = self._spots(head.stream, reel.start - CLIP_MARGIN_S, reel.end + CLIP_MARGIN_S)
        spans = merged((start - CLIP_MARGIN_S, end + CLIP_MARGIN_S) for start, end in spots)
        return [clip for span in spans if (clip := excerpt(reel, *span))]

    def _oldest(self, shelves: list[Shelf], before: float) -> Iterator[Reel]:
        return self._each(heapq.merge(*(shelf.sealed(before) for shelf in shelves)))

    def _each(self, reels: Iterable[Reel]) -> Iterator[Reel]:
        """A long round must not hold up the daemon's end."""
        return takewhile(lambda _: not self._stopping, reels)

    def _attend(self, chore: Callable[[Reel], None], reel: Reel) -> None:
        try:
            chore(reel)
        except (AirtallyError, OSError) as error:
            self._warn("cannot tidy the recorded air", cause=error)

    def _warn(self, message: str, **details: object) -> None:
        if time.monotonic() - self._said_at.get(message, -inf) > _COMPLAINT_S:
            self._said_at[message] = time.monotonic()
            log.warning(message, **details)


def _seal(reel: Reel) -> None:
    if not _size(reel):  # Its recorder may be just about to lock it.
        _remove_if_abandoned(reel.path)
    elif not reel.is_growing():
        whole = reel.measured()
        if whole.end > whole.start:
            flush(reel.path)  # The name must not promise what a power cut can still take.
            reel.path.rename(reel.path.with_name(reel_name(whole.start, (whole.end, whole.size))))
        else:
            remove(reel)


def _size_on(shelves: list[Shelf]) -> int:
    return sum(day.size + sum(map(_size, day.unsealed)) for shelf in shelves for day in shelf.tallies())


def _size(reel: Reel) -> int:
    try:
        return reel.path.stat().st_size
    except FileNotFoundError:
        return 0


def _remove_if_abandoned(path: Path) -> None:
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime > _ABANDONED_S:
            path.unlink()
