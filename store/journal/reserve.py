"""Disk space that is set aside for the journal, as a file that no other program can take."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

RESERVE_FILE = "journal.reserve"

_MOST_BYTES = 256 << 20
_DISK_SHARE = 0.01
_STEPS = 64  # It is given up in small steps, since the program that filled the disk may take what the journal leaves.


class Reserve:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / RESERVE_FILE

    def refill(self) -> None:
        """Bring the file to its full size, if the disk would still have as much again free."""
        with suppress(OSError):
            full, size = self._full_bytes(), self._size()
            if size < full and shutil.disk_usage(self._path.parent).free > 2 * full - size:
                with self._path.open("ab") as file:
                    if hasattr(os, "posix_fallocate"):
                        os.posix_fallocate(file.fileno(), 0, full)
                    else:
                        file.write(bytes(full - size))

    def release_some(self) -> bool:
        """Give some of the space back to the disk. Returns whether there was any."""
        with suppress(OSError):
            if size := self._size():
                os.truncate(self._path, max(0, size - self._full_bytes() // _STEPS))
                return True
        return False

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _full_bytes(self) -> int:
        return min(_MOST_BYTES, int(shutil.disk_usage(self._path.parent).total * _DISK_SHARE))

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0
