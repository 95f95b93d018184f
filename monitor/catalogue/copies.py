"""Where the catalogue's own copies of the audio lie. Each has a name of its own, and is never written twice."""

import fcntl
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from store.index.environment import flush, locked


class Copies:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "audio"
        self._incoming = self.folder / "incoming"

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    @contextmanager
    def receiving(self) -> Iterator[None]:
        """While this lasts, new copies may wait to be kept. The last receiver to leave deletes those that were not."""
        try:
            with locked(self._incoming, fcntl.LOCK_SH):
                yield
        finally:
            with suppress(BlockingIOError), locked(self._incoming, fcntl.LOCK_EX | fcntl.LOCK_NB):
                for path in self._incoming.iterdir():
                    path.unlink()

    def new_path(self) -> Path:
        """Where to write a copy that is to wait."""
        return self._incoming / f"{secrets.token_hex(10)}.flac"

    def keep(self, names: Collection[str]) -> None:
        for name in names:
            self.path(name).parent.mkdir(exist_ok=True)
            (self._incoming / name).rename(self.path(name))
        for folder in {self.folder, *(self.path(name).parent for name in names)}:
            flush(folder)

    def delete(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    def sweep(self, names: Collection[str]) -> None:
        """Delete the copies that a killed writer left without a reference. The caller is the index's writer."""
        for path in self.folder.glob("??/*.flac"):
            if path.name not in names:
                path.unlink()
