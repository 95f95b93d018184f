"""Keeping the archive within its bounds: it seals finished files, and drops old ones once their spots are saved.

It deletes only what has expired or exceeds the archive's own limits. Room that another program takes is never won back
by deleting proof: the recorder pauses instead.
"""

import asyncio
import heapq
import shutil
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import takewhile
from math import inf
from pathlib import Path
from typing import TypeVar

import structlog

from monitor.archive.air_files import AirFile, air_file_name
from monitor.archive.archive import DRAFT_SUFFIX, Archive, excerpt
from monitor.archive.folders import BY_AGE, DAY_S, AirFolder, archive_folder, remove, stream_folder, stream_folders
from monitor.archive.words import prune_words
from monitor.base.logs import Throttle
from monitor.config.archive import ArchiveConfig
from monitor.sources.timebase import Timebase
from store.errors import AirtallyError
from store.index.environment import flush
from store.intervals import Interval, merged
from store.journal.streams import Retention

log = structlog.get_logger()

T = TypeVar("T")

SpotsPlayed = Callable[[str, float, float], Iterable[Interval]]
"""Takes a stream and a stretch of time, and gives when spots played in it."""

OnHold = Callable[[], Mapping[str, list[Interval]]]
"""Gives the time that is on hold on each stream, merged and in order. Its air is never dropped."""

Retentions = Callable[[], Mapping[str, Retention]]
"""Gives the retention of each stream that has its own."""

CLIP_MARGIN_S = 3.0
"""What is kept on either side of a spot, to show that it was not cut."""

_ROUND_S = 20.0
_AIR_SHARE = 0.25  # When room is short, the rolling air gives way to clips down to this share of it.
_ABANDONED_S = 60.0
_PRUNE_EVERY_S = 3600.0  # For air that was deleted by hand. The words of air that is dropped go at once.


class Janitor:
    def __init__(
        self,
        data_dir: Path,
        config: ArchiveConfig,
        spots: SpotsPlayed,
        on_hold: OnHold = dict,
        retentions: Retentions = dict,
    ) -> None:
        self._data_dir, self._config, self._spots = data_dir, config, spots
        self._on_hold, self._retentions = on_hold, retentions
        self._own_retention: dict[Path, Retention] = {}
        self._holds: dict[Path, list[Interval]] = {}
        self._folder = archive_folder(data_dir)
        self._throttle = Throttle()
        self._stopping = False
        self._size_with_room = inf
        """The archive's size when the disk last had `min_free_gb` free, or else when it was first seen."""
        self._words: dict[Path, tuple[float, int]] = {}
        """By stream's folder: when its words are next pruned, and their size."""

    async def run(self) -> None:
        """Tidy at intervals, until this is cancelled."""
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
        """Seal the finished files, and delete what has expired or exceeds a limit."""
        folders = stream_folders(self._data_dir)
        if not folders:
            return
        rolling = [AirFolder(folder, clips=False) for folder in folders]
        clips = [AirFolder(folder, clips=True) for folder in folders]
        unsealed = (air_file for folder in rolling for day in folder.summaries() for air_file in day.unsealed)
        for air_file in self._each(unsealed):
            with self._failure_logged():
                _seal(air_file)
        for draft in self._folder.glob(f"*/*{DRAFT_SUFFIX}"):
            _remove_if_abandoned(draft)
        self._holds = {stream_folder(self._data_dir, stream): spans for stream, spans in self._on_hold().items()}
        self._own_retention = {stream_folder(self._data_dir, name): own for name, own in self._retentions().items()}
        for folder, its_air, its_clips in zip(folders, rolling, clips, strict=True):
            own = self._own_retention.get(folder)
            for air_file in self._oldest([its_air], now - self._config.air_days_of(own) * DAY_S):
                self._retire(air_file, now)
            for air_file in self._oldest([its_clips], now - self._config.clip_days_of(own) * DAY_S):
                with self._failure_logged():
                    remove(air_file)
        self._prune_words(folders, now)
        self._keep_within_budget(rolling, clips, now)
        self._stop_growing_on_a_tight_disk(rolling, clips, now)
        self._prune_words(folders, now)

    def _prune_words(self, folders: list[Path], now: float) -> None:
        """Delete the words of air that is gone."""
        for folder in folders:
            if not self._stopping and self._words.get(folder, (-inf, 0))[0] <= now:
                with self._failure_logged():
                    air = Archive(self._data_dir).spans_in(AirFolder(folder, clips=False))
                    self._words[folder] = now + _PRUNE_EVERY_S, prune_words(folder, air)

    def _keep_within_budget(self, rolling: list[AirFolder], clips: list[AirFolder], now: float) -> None:
        air_size, clips_size = _size_on(rolling), _size_on(clips)
        words_size = sum(size for _, size in self._words.values())
        budget = self._config.budget_bytes(shutil.disk_usage(self._folder).total) - words_size
        oldest_air, oldest_clips = self._oldest(rolling, inf), self._oldest(clips, inf)
        while air_size + clips_size > budget:
            air_file = next(oldest_air, None) if air_size > _AIR_SHARE * budget else None
            if not air_file and (clip := next(oldest_clips, None)):
                remove(clip)
                clips_size -= clip.size
                self._warn("clips are dropped early, for want of disk space", age_hours=_age_hours(clip, now))
            elif air_file := air_file or next(oldest_air, None):
                air_size -= air_file.size  # Also if it has to stay for now, since clips must not go in its place.
                clips_size += self._retire_early(air_file, now)
            else:
                return

    def _stop_growing_on_a_tight_disk(self, rolling: list[AirFolder], clips: list[AirFolder], now: float) -> None:
        """Under `min_free_gb`, new air takes the place of the oldest. The archive never shrinks for another program."""
        size, disk = _size_on(rolling) + _size_on(clips), shutil.disk_usage(self._folder)
        lacking = self._config.min_free_bytes(disk.total) - disk.free
        if lacking <= 0 or self._size_with_room == inf:
            self._size_with_room = size
        if disk.free < self._config.pause_bytes(disk.total):
            return
        excess = min(lacking, size - self._size_with_room)
        oldest_air = self._oldest(rolling, inf)
        while excess > 0 and (air_file := next(oldest_air, None)):
            excess -= air_file.size - self._retire_early(air_file, now)

    def _retire_early(self, air_file: AirFile, now: float) -> int:
        self._warn("air is dropped early, for want of disk space", age_hours=_age_hours(air_file, now))
        return self._retire(air_file, now)

    def _retire(self, air_file: AirFile, now: float) -> int:
        """Save a file's spots as clips, and return their size. The file is deleted only once they are safe."""
        kept = 0
        with self._failure_logged():
            if air_file.end >= now - self._config.clip_days_of(_of_its_stream(air_file, self._own_retention)) * DAY_S:
                kept = sum(map(Archive(self._data_dir).keep, spot_clips(air_file, self._spots)))
            remove(air_file)
            self._words.pop(air_file.path.parent.parent, None)
        return kept

    def _oldest(self, folders: list[AirFolder], before: float) -> Iterator[AirFile]:
        """The files that may be dropped, oldest first."""
        sealed = self._each(heapq.merge(*(folder.sealed(before) for folder in folders), key=BY_AGE))
        return (air_file for air_file in sealed if not self._is_on_hold(air_file))

    def _is_on_hold(self, air_file: AirFile) -> bool:
        spans = _of_its_stream(air_file, self._holds) or []
        following = bisect_right(spans, air_file.start, key=lambda span: span.end)
        return following < len(spans) and spans[following].start < air_file.end

    def _each(self, air_files: Iterable[AirFile]) -> Iterator[AirFile]:
        """Yield the files until the janitor is stopped, so that a long round does not delay the daemon's exit."""
        return takewhile(lambda _: not self._stopping, air_files)

    @contextmanager
    def _failure_logged(self) -> Iterator[None]:
        """One file that fails must not keep the others from being tidied."""
        try:
            yield
        except (AirtallyError, OSError) as error:
            self._warn("cannot tidy the recorded air", cause=error)

    def _warn(self, message: str, **details: object) -> None:
        if self._throttle.allows(message):
            log.warning(message, **details)


def spot_clips(air_file: AirFile, spots: SpotsPlayed) -> list[bytes]:
    """An excerpt of the file for each spot that played in it, with its margins."""
    with air_file.reading() as reader:
        head = reader.head
    if not head:
        return []
    played = spots(head.stream, air_file.start - CLIP_MARGIN_S, air_file.end + CLIP_MARGIN_S)
    spans = merged((start - CLIP_MARGIN_S, end + CLIP_MARGIN_S) for start, end in played)
    return [clip for span in spans if (clip := excerpt(air_file, *span))]


def _of_its_stream(air_file: AirFile, by_folder: Mapping[Path, T]) -> T | None:
    return next((by_folder[folder] for folder in air_file.path.parents if folder in by_folder), None)


def _age_hours(air_file: AirFile, now: float) -> float:
    return round((now - air_file.end) / 3600, 1)


def _seal(air_file: AirFile) -> None:
    if not _size(air_file):  # Its recorder may be just about to lock it.
        _remove_if_abandoned(air_file.path)
    elif not air_file.is_growing():
        whole = air_file.measured()
        if whole.end > whole.start:
            flush(air_file.path)  # The name must not promise what a power cut can still take.
            air_file.path.rename(air_file.path.with_name(air_file_name(whole.start, (whole.end, whole.size))))
        else:
            remove(air_file)


def _size_on(folders: list[AirFolder]) -> int:
    return sum(day.size + sum(map(_size, day.unsealed)) for folder in folders for day in folder.summaries())


def _size(air_file: AirFile) -> int:
    try:
        return air_file.path.stat().st_size
    except FileNotFoundError:
        return 0


def _remove_if_abandoned(path: Path) -> None:
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime > _ABANDONED_S:
            path.unlink()
