"""Providing a folder for compiled kernels. Without one, numba refuses to start."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from store.errors import AirtallyError


def provide_folder() -> None:
    """numba tries the package's own folder, then the user's cache. An account in a container may have neither."""
    if os.environ.get("NUMBA_CACHE_DIR") or os.access(Path(__file__).parent, os.W_OK):
        return
    with suppress(OSError, RuntimeError):  # The second is for an account with no home at all.
        own = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "numba")
        own.mkdir(parents=True, exist_ok=True)
        if os.access(own, os.W_OK):
            return
    folder = Path(tempfile.gettempdir(), f"airtally-kernels-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):  # Files there run as code.
        raise AirtallyError(f"{folder} is open to other users: remove it, or name another folder in NUMBA_CACHE_DIR")
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
