"""Opening LMDB files, once a process, and reading their values in place."""

import fcntl
import os
import resource
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
from numpy.typing import NDArray

from store.errors import StorageError

_GROWTH_BYTES = min(512 << 30, (1 << id(object()).bit_length()) // 16)
"""How far a file can grow while one process has it open: two million tracks. It costs only addresses, but a Raspberry
Pi has just 512 GB of them, which shows in the address of any object. The map cannot be enlarged later, since that would
void the views of it."""
_FILES_IN_ADDRESS_LIMIT = 8  # Under `ulimit -v`, each open file gets this fraction of the limit to grow in.
_MAX_READERS = 2048
_LARGEST_PAGE_BYTES = 1 << 15

_opening = threading.RLock()  # The garbage collector may release a handle while another is being made.
_environments: dict[Path, lmdb.Environment] = {}
_handles: Counter[Path] = Counter()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn LMDB's errors into ones for the user."""
    try:
        yield
    except (lmdb.MapFullError, lmdb.MapResizedError) as error:
        advice = "start this program again, and raise `ulimit -v` if it is set"
        raise StorageError(f"the index at {path} has outgrown its memory map: {advice}") from error
    except lmdb.Error as error:
        raise StorageError(f"the index at {path} cannot be used: {error}") from error


class Handle:
    """A share in this process's one environment for a file, which closes when its last handle goes."""

    def __init__(self, path: Path, *, immutable: bool = False) -> None:
        with _opening:
            _handles[path] += 1
            weakref.finalize(self, _release, path).atexit = False
            if path not in _environments:
                _environments[path] = _read_only(path) if immutable else writable(path, max_readers=_MAX_READERS)
            self.environment = _environments[path]


def _release(path: Path) -> None:
    with _opening:
        _handles[path] -= 1
        if not _handles[path]:
            del _handles[path]
            if path in _environments:
                _environments.pop(path).close()


def _read_only(path: Path) -> lmdb.Environment:
    environment = lmdb.open(os.fspath(path), subdir=False, readonly=True, lock=False)
    if path.stat().st_size < (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]:
        environment.close()  # Reading past the end of a mapped file would kill the process.
        raise lmdb.Error(f"{path} is cut off")
    return environment


def writable(path: Path, **options: Any) -> lmdb.Environment:
    """Open or create a file. The umask alone decides who else may use it."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    growth = _GROWTH_BYTES if limit == resource.RLIM_INFINITY else min(_GROWTH_BYTES, limit // _FILES_IN_ADDRESS_LIMIT)
    size = (path.stat().st_size if path.exists() else 0) + growth // _LARGEST_PAGE_BYTES * _LARGEST_PAGE_BYTES
    return lmdb.open(os.fspath(path), subdir=False, map_size=size, mode=0o666, **options)


class _Borrowed:
    """Memory that stays valid for as long as an array is made from it, because this holds its owner."""

    def __init__(self, value: memoryview, owner: object) -> None:
        self.__array_interface__ = np.frombuffer(value, np.uint8).__array_interface__
        self._owner = owner


def in_place(value: memoryview, owner: object) -> NDArray[np.uint8]:
    """A value's bytes, read-only and at a multiple of 16. They keep `owner`, which holds their transaction, alive."""
    if len(value) <= _LARGEST_PAGE_BYTES // 2:  # LMDB aligns only the values that have pages of their own.
        return np.frombuffer(bytes(value), np.uint8)
    return np.asarray(_Borrowed(value, owner))


@contextmanager
def locked(folder: Path, operation: int = fcntl.LOCK_EX) -> Iterator[None]:
    """Hold a folder's lock against other threads and processes. It is let go however this process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def flush(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
