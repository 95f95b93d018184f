"""Raising the alarm when a disk is too full to record on, without ever making the event loop wait for that disk."""

import asyncio
from pathlib import Path

from monitor.archive.room import why_recording_pauses
from monitor.config.archive import ArchiveConfig

_POLL_S = 1.0
_HUNG_S = 30.0


class DiskWatch:
    def __init__(self, data_dir: Path, config: ArchiveConfig) -> None:
        self._data_dir, self._config = data_dir, config
        self.trouble: str | None = None

    async def run(self) -> None:
        """Keep `trouble` up to date, until this is cancelled."""
        while self._config.enabled:
            look = asyncio.ensure_future(asyncio.to_thread(why_recording_pauses, self._data_dir, self._config))
            if not (await asyncio.wait([look], timeout=_HUNG_S))[0]:
                self.trouble = "air is not being recorded: its disk does not answer"
            cause = await look
            self.trouble = cause and f"air is not being recorded: {cause}"
            await asyncio.sleep(_POLL_S)
