"""Files that a job makes for downloading. They stay a little while, since a player asks for a clip piece by piece."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from monitor.base.jobs import Jobs
from monitor.web.problems import Problem

_KEPT_S = 300
_MOST_FILES = 8
_SPARE_BYTES = 100_000_000  # This much is left free, since the temporary folder may be on the journal's disk.


def check_room() -> None:
    if shutil.disk_usage(tempfile.gettempdir()).free < _SPARE_BYTES:
        raise Problem(503, f"there is no room for the file in {tempfile.gettempdir()}")


@dataclass(slots=True)
class _File:
    path: Path
    folder: tempfile.TemporaryDirectory[str]
    expiry: asyncio.TimerHandle | None = None


class Scratch:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._files: dict[Hashable, _File] = {}
        """The one that was used longest ago comes first."""

    async def file(self, key: Hashable, make: Callable[[Path], Path]) -> Path:
        """The file that was made for this key, or else what `make` writes into a new folder."""
        if key not in self._files:
            made = await self._make(make)
            if self._files.setdefault(key, made) is not made:  # Another request was quicker, and a player has its file.
                made.folder.cleanup()
        file = self._files[key] = self._files.pop(key)
        if file.expiry:
            file.expiry.cancel()
        file.expiry = asyncio.get_running_loop().call_later(_KEPT_S, self._drop, key)
        if len(self._files) > _MOST_FILES:
            self._drop(next(iter(self._files)))
        return file.path

    def close(self) -> None:
        for key in list(self._files):
            self._drop(key)

    async def _make(self, make: Callable[[Path], Path]) -> _File:
        check_room()
        folder = tempfile.TemporaryDirectory(prefix="airtally-download-", ignore_cleanup_errors=True)
        try:
            return _File(await self._jobs.run(partial(make, Path(folder.name))), folder)
        except BaseException:
            folder.cleanup()
            raise

    def _drop(self, key: Hashable) -> None:
        file = self._files.pop(key)
        if file.expiry:
            file.expiry.cancel()
        file.folder.cleanup()
