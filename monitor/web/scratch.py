"""Files that a job makes for downloading. They stay a little while, since a player asks for a clip piece by piece."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path

from monitor.base.jobs import Jobs
from monitor.web.problems import Problem

_KEPT_S = 300
_MOST_FILES = 8
_SPARE_BYTES = 100_000_000  # The temporary folder may be on the journal's disk.


def check_room() -> None:
    if shutil.disk_usage(tempfile.gettempdir()).free < _SPARE_BYTES:
        raise Problem(503, f"there is no room for the file in {tempfile.gettempdir()}")


class Scratch:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._files: dict[Hashable, tuple[Path, tempfile.TemporaryDirectory[str]]] = {}

    async def file(self, key: Hashable, make: Callable[[Path], Path]) -> Path:
        """The file that was made for this key, or else what `make` writes into a new folder."""
        if key not in self._files:
            check_room()
            folder = tempfile.TemporaryDirectory(prefix="airtally-download-", ignore_cleanup_errors=True)
            try:
                path = await self._jobs.run(partial(make, Path(folder.name)))
            except BaseException:
                folder.cleanup()
                raise
            self._drop(key)  # Another request may have been quicker.
            if len(self._files) >= _MOST_FILES:
                self._drop(next(iter(self._files)))
            self._files[key] = path, folder
            asyncio.get_running_loop().call_later(_KEPT_S, self._drop, key)
        return self._files[key][0]

    def close(self) -> None:
        for key in list(self._files):
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        if key in self._files:
            self._files.pop(key)[1].cleanup()
