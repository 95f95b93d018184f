"""One file of recorded air, and what its name says.

It is `START.air` while it is written. Once sealed it is `START-END-BYTES.air`, with times in Unix milliseconds, and
never changes again. So the names alone are the index, and no crash can set the two apart. Air from another recorder's
file is `START-END-BYTES-IMPORTED.air`, which adds the time at which it was imported.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from monitor.archive.format import Head, Reader

_NAME = re.compile(r"(\d+)(?:-(\d+)-(\d+)(?:-(\d+))?)?\.air", re.ASCII)


def air_file_name(start: float, sealed: tuple[float, int] | None = None, imported_at: float | None = None) -> str:
    """`sealed` is its end and its size."""
    numbers = [round(start * 1000)]
    if sealed:
        numbers += [round(sealed[0] * 1000), sealed[1], *([round(imported_at * 1000)] if imported_at else [])]
    return f"{'-'.join(map(str, numbers))}.air"


@dataclass(frozen=True, slots=True, order=True)
class AirFile:
    start: float
    end: float
    size: int
    sealed: bool
    folder: str
    name: str
    imported_at: float = 0.0
    """When it was made from another recorder's file, or 0 for air that was recorded live."""

    @property
    def kept_since(self) -> float:
        """The instant from which its age counts. Old air that was imported today is kept as long as today's."""
        return self.imported_at or self.end

    @property
    def path(self) -> Path:
        return Path(self.folder, self.name)

    def measured(self) -> "AirFile":
        """This file, with the end and the size that it has by now."""
        if self.sealed:
            return self
        with self._opened() as file:
            _, end = self._reader(file).span() or (0, self.start)
            return AirFile(self.start, end, file.seek(0, os.SEEK_END), False, self.folder, self.name)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self._opened() as file:
            yield self._reader(file)

    def is_growing(self) -> bool:
        """Whether a recorder still writes it. A recorder holds the file's lock for as long as its process lives."""
        if self.sealed:
            return False
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _reader(self, file: BinaryIO) -> Reader:
        reader = Reader(file)
        return reader if reader.head or not file.seek(0, os.SEEK_END) else Reader(file, self._head_of_a_neighbour())

    def _head_of_a_neighbour(self) -> Head | None:
        """A stream seldom changes its codec, so the head of the nearest file stands in for one that is damaged."""
        for neighbour in sorted(air_files_in(self.folder), key=lambda other: abs(other.start - self.start)):
            with neighbour._opened() as file:
                if head := Reader(file).head:
                    return head
        return None

    def _opened(self) -> BinaryIO:
        """Open the file, also if it was renamed by sealing since it was listed. A deleted one reads as empty."""
        with suppress(FileNotFoundError):
            return self.path.open("rb", buffering=0)
        for air_file in air_files_in(self.folder):
            if air_file.start == self.start:
                with suppress(FileNotFoundError):
                    return air_file.path.open("rb", buffering=0)
        return BytesIO()


def names_in(folder: str | Path) -> list[str]:
    """The names in a folder, sorted. A folder that does not exist has none."""
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208 (a Path for each name would cost more than all the rest)
    except (FileNotFoundError, NotADirectoryError):
        return []


def air_files_in(folder: str) -> list[AirFile]:
    """The air files of a folder, in order. One that is not sealed has no length until it is `measured`."""
    return sorted(
        AirFile(
            int(match[1]) / 1000,
            int(match[2] or match[1]) / 1000,
            int(match[3] or 0),
            bool(match[2]),
            folder,
            match[0],
            int(match[4] or 0) / 1000,
        )
        for match in map(_NAME.fullmatch, names_in(folder))
        if match
    )
