"""Disk space that is set aside for the journal, or for a node's spool, as a file that no other program can take."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from store.errors import DiskFullError

T = TypeVar("T")

RESERVE_FILE = "journal.reserve"

_MOST_BYTES = 256 << 20
_DISK_SHARE = 0.01
_STOPPED_BYTES = 16 << 20  # This is enough to start on a disk that has filled while the daemon was stopped.
_STEPS = 64  # It is given up in small steps, since the program that filled the disk may take what is left.


class Reserve:
    def __init__(self, data_dir: Path, name: str = RESERVE_FILE) -> None:
        self._path = data_dir / name

    def refill(self) -> None:
        """Bring the file to its full size, if the disk has room to spare."""
        with suppress(OSError):
            full, size = self._full_bytes(), self._size()
            if size < full and self._disk_can_spare():
                with self._path.open("ab") as file:
                    if hasattr(os, "posix_fallocate"):
                        os.posix_fallocate(file.fileno(), 0, full)
                    else:
                        file.write(bytes(full - size))

    def drawing(self, work: Callable[[], T]) -> T:
        """Do some writing. While it finds the disk full, give it more of the reserve and run it again."""
        while True:
            try:
                return work()
            except DiskFullError:
                if not self._release_some():
                    raise

    def shrink(self) -> None:
        """Keep only what the next start needs, unless the disk is so full that it would not get the rest back."""
        with suppress(OSError):
            if self._size() > _STOPPED_BYTES and self._disk_can_spare():
                os.truncate(self._path, _STOPPED_BYTES)

    def _release_some(self) -> bool:
        """Give some of the space back to the disk. Returns whether there was any."""
        with suppress(OSError):
            if size := self._size():
                os.truncate(self._path, max(0, size - self._full_bytes() // _STEPS))
                return True
        return False

    def _disk_can_spare(self) -> bool:
        """Whether the disk would still have as much again free beside the whole reserve."""
        return shutil.disk_usage(self._path.parent).free > 2 * self._full_bytes() - self._size()

    def _full_bytes(self) -> int:
        return min(_MOST_BYTES, int(shutil.disk_usage(self._path.parent).total * _DISK_SHARE))

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0
