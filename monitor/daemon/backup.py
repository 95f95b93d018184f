"""Copying the catalogue and the journal into a new data folder, while both are in use."""

import shutil
from contextlib import suppress
from pathlib import Path

from monitor.catalogue.copies import Copies
from store.errors import AirtallyError, UsageError
from store.index import Index, Snapshot
from store.index.environment import flush
from store.journal.journal import JOURNAL_FILE, Journal


def back_up(data_dir: Path, target: Path) -> None:
    """Until it is whole, the copy lies in `target/incomplete`, where it cannot be taken for a backup."""
    index = Index(data_dir)
    if not index.generation() and not (data_dir / JOURNAL_FILE).exists():
        raise AirtallyError(f"there is no catalogue or journal in {data_dir}")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{target} exists and is not an empty folder")
    draft = target / "incomplete"
    draft.mkdir(parents=True)
    try:
        # The journal goes first: it must not speak of references that are newer than the catalogue's copy.
        with Journal(data_dir, create=False) as journal:
            journal.back_up(draft)
        if index.generation():
            _copy_audio(index.snapshot(), Copies(data_dir), Copies(draft))  # The bulk, while writers may go on.
            with index.writer() as writer:
                _copy_audio(writer.snapshot, Copies(data_dir), Copies(draft))
                index.copy_to(draft)
        for path in draft.rglob("*"):
            flush(path)
        for path in sorted(draft.iterdir()):
            path.rename(target / path.name)
        flush(target)
    finally:
        shutil.rmtree(draft)


def _copy_audio(snapshot: Snapshot, source: Copies, target: Copies) -> None:
    names = {entry.origin.copy for entry in snapshot.entries()}
    target.sweep(names)
    for name in names:
        if not target.path(name).exists():
            target.path(name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # Its reference has just been removed, or the user keeps no copies.
                shutil.copyfile(source.path(name), target.path(name))
