"""Whether the disk has room for more recorded air."""

import shutil
from pathlib import Path

from monitor.archive.folders import archive_folder
from monitor.config.archive import ArchiveConfig


def why_recording_pauses(data_dir: Path, config: ArchiveConfig) -> str | None:
    """None if there is room. The archive may be on a disk of its own."""
    folder = archive_folder(data_dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        disk = shutil.disk_usage(folder)
    except OSError as error:
        return str(error)
    return f"the disk of {folder} is nearly full" if disk.free < config.pause_bytes(disk.total) else None
