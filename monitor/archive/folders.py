"""Where air files lie: in `<data>/air/STREAM/DAY/` while they roll, and in `<data>/air/STREAM/clips/DAY/` once kept."""

import hashlib
import heapq
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from math import inf
from operator import attrgetter
from pathlib import Path

from monitor.archive.air_files import AirFile, air_files_in, names_in
from monitor.config.archive import LONGEST_FILE_S
from store.intervals import merged, seconds

DAY_S = 86_400
BY_AGE = attrgetter("kept_since")
_EPOCH = date(1970, 1, 1)
_STREAM = re.compile(r"[A-Za-z0-9-]+\.[0-9a-f]{10}")
_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_SETTLED_S = 2  # A folder's time of change is coarse, so a second change this soon might not show in it.


@dataclass(frozen=True, slots=True)
class DaySummary:
    """A day's folder in brief. The sums are of the sealed air files."""

    size: int
    held_s: float
    first_end: float
    unsealed: tuple[AirFile, ...]
    imported: tuple[AirFile, ...]


_summaries: dict[str, tuple[float, DaySummary]] = {}


def archive_folder(data_dir: Path) -> Path:
    return data_dir / "air"


def stream_folder(data_dir: Path, stream: str) -> Path:
    """The digest keeps names apart that differ only in case, or in what a file's name cannot hold."""
    digest = hashlib.blake2s(stream.encode(errors="surrogateescape"), digest_size=5).hexdigest()
    return archive_folder(data_dir) / f"{re.sub(r'[^A-Za-z0-9]+', '-', stream)[:40].strip('-') or 'stream'}.{digest}"


def stream_folders(data_dir: Path) -> list[Path]:
    """The streams' folders, without whatever else lies there, such as a mounted disk's lost+found."""
    return [archive_folder(data_dir) / name for name in names_in(archive_folder(data_dir)) if _STREAM.fullmatch(name)]


class AirFolder:
    """One stream's rolling air or its clips, by the day in UTC on which each air file starts."""

    def __init__(self, stream_folder: Path, *, clips: bool) -> None:
        self._folder = str(stream_folder / "clips" if clips else stream_folder)

    def folder_for(self, start: float) -> Path:
        return Path(self._folder, _day(start))

    def days(self, start: float = -inf, end: float = inf) -> list[str]:
        """The folders whose air files may reach into a stretch of time, in order."""
        first, last = _day(start - 2 * LONGEST_FILE_S), _day(end)
        names = [first] if first == last else filter(_DAY.fullmatch, names_in(self._folder))
        return [f"{self._folder}/{name}" for name in names if first <= name <= last]

    def sealed(self, before: float = inf) -> Iterator[AirFile]:
        """The sealed air files that were kept since before an instant, those kept longest first."""
        imported = (air_file for day in self.days(end=before) for air_file in summary_of(day).imported)
        expired = sorted((air_file for air_file in imported if air_file.kept_since < before), key=BY_AGE)
        return heapq.merge(self._recorded_live(before), expired, key=BY_AGE)

    def _recorded_live(self, before: float) -> Iterator[AirFile]:
        """Folders are listed only as they are reached."""
        for day in self.days(end=before):
            if summary_of(day).first_end < before:
                live = (air_file for air_file in air_files_in(day) if not air_file.imported_at)
                yield from (air_file for air_file in live if air_file.sealed and air_file.end < before)

    def summaries(self) -> list[DaySummary]:
        return [summary_of(day) for day in self.days()]


def summary_of(day: str) -> DaySummary:
    """Summarise a day's folder. It is listed again only when it has changed."""
    changed_at = inf
    with suppress(FileNotFoundError):
        changed_at = Path(day).stat().st_mtime
    if (known := _summaries.get(day)) and known[0] == changed_at:
        return known[1]
    settled = time.time() - changed_at > _SETTLED_S
    air_files = air_files_in(day)
    sealed = [air_file for air_file in air_files if air_file.sealed]
    found = DaySummary(
        size=sum(air_file.size for air_file in sealed),
        held_s=seconds(merged((air_file.start, air_file.end) for air_file in sealed)),
        first_end=min((air_file.end for air_file in sealed), default=inf),
        unsealed=tuple(air_file for air_file in air_files if not air_file.sealed),
        imported=tuple(air_file for air_file in sealed if air_file.imported_at),
    )
    if settled:
        _summaries[day] = changed_at, found
    return found


def remove(air_file: AirFile) -> None:
    """Delete an air file, and its folder if that is then empty."""
    air_file.path.unlink(missing_ok=True)
    with suppress(OSError):
        air_file.path.parent.rmdir()
        _summaries.pop(air_file.folder, None)


def _day(instant: float) -> str:
    return (_EPOCH + timedelta(min(max(instant, 0), 1e11) // DAY_S)).isoformat()
