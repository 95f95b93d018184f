"""The index of one data folder: the way to its snapshots and its writer."""

import fcntl
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import lmdb

from store.errors import AirtallyError
from store.index import manifest
from store.index.environment import Handle, explained, locked
from store.index.parts import sweep
from store.index.rebuild import Rebuild
from store.index.records import Scheme
from store.index.snapshot import Snapshot
from store.index.writer import Writer


class Index:
    """Cheap to make. It creates nothing on disk until it is written to."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir.resolve() / "index"
        self._rebuild_folder = self.folder / "rebuild"
        self._opened: Handle | None = None

    def _handle(self) -> Handle | None:
        if self._opened is None and (self.folder / manifest.MAIN_FILE).exists():
            self._opened = Handle(self.folder / manifest.MAIN_FILE)
        return self._opened

    def generation(self) -> int:
        """A number that rises with every published change. Takes microseconds."""
        with explained(self.folder):
            handle = self._handle()
            if handle is None:
                return 0
            with handle.environment.begin() as transaction:
                return int.from_bytes(transaction.get(manifest.GENERATION, b""))

    def snapshot(self) -> Snapshot:
        with explained(self.folder):
            while True:
                generation = self.generation()
                try:
                    return Snapshot(self.folder, self._handle())
                except (lmdb.Error, FileNotFoundError):
                    if self.generation() == generation:  # Otherwise a merge deleted a segment before it was opened.
                        raise

    @contextmanager
    def writer(self) -> Iterator[Writer]:
        """Wait for any other writer, then be the only one."""
        with locked(self.folder), explained(self.folder):
            (self.folder / manifest.SEGMENTS_FOLDER).mkdir(exist_ok=True)
            self._opened = Handle(self.folder / manifest.MAIN_FILE)
            self._opened.environment.reader_check()  # A killed reader would keep freed pages from being used again.
            with suppress(BlockingIOError), locked(self._rebuild_folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                sweep(self._rebuild_folder, ())
            writer = Writer(self.folder, self._opened)
            sweep(writer.segments_folder, writer.snapshot.manifest.parts)
            try:
                yield writer
            finally:
                sweep(writer.segments_folder, self.snapshot().manifest.parts)

    @contextmanager
    def rebuild(self, schemes: Mapping[str, Scheme]) -> Iterator[Rebuild]:
        with ExitStack() as stack:
            with self.writer() as writer:  # Writers try this lock too, and must not be taken for another rebuild.
                try:
                    stack.enter_context(locked(self._rebuild_folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
                except BlockingIOError:
                    raise AirtallyError(f"the index at {self.folder} is being rebuilt already") from None
                writer.sweep_blobs()  # A rebuild that was killed has left some.
                rebuild = Rebuild(self._rebuild_folder, writer.handle, schemes)
            del writer  # Its snapshot would keep freed pages from being used again.
            stack.callback(self._clear_rebuild)
            with explained(self.folder):
                yield rebuild

    def _clear_rebuild(self) -> None:
        sweep(self._rebuild_folder, ())
        with self.writer() as writer:
            writer.sweep_blobs()

    def copy_to(self, data_dir: Path) -> None:
        """Copy the index into another data folder. The caller holds the writer, so that nothing changes meanwhile."""
        target = Index(data_dir).folder
        shutil.copytree(self.folder / manifest.SEGMENTS_FOLDER, target / manifest.SEGMENTS_FOLDER)
        with explained(target):
            handle = Handle(self.folder / manifest.MAIN_FILE)
            handle.environment.copy(str(target / manifest.MAIN_FILE), compact=True)
