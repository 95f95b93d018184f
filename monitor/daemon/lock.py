"""The lock that keeps a second daemon off a data folder."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from store.errors import AirtallyError


@contextlib.contextmanager
def sole_daemon(data: Path) -> Iterator[None]:
    """The kernel drops the lock with the process, however that ends, so none is ever stale."""
    data.mkdir(parents=True, exist_ok=True)
    with (data / "daemon.lock").open("a+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.seek(0)
            owner = file.read().decode(errors="replace").strip() or "unknown"
            raise AirtallyError(f"{data}: another daemon is already running on this data (process {owner})") from None
        with contextlib.suppress(OSError):  # The process id only serves the message above, so a full disk is no error.
            file.truncate(0)
            file.write(str(os.getpid()).encode())
        yield
