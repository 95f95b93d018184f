"""Copying the catalogue, the journal and the proof of play into a new data folder, while they are in use."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from monitor.archive import Archive
from monitor.archive.air_files import air_files_in
from monitor.archive.archive import RUN_UP_S
from monitor.archive.folders import AirFolder, stream_folders
from monitor.archive.janitor import spot_clips
from monitor.catalogue.copies import Copies
from monitor.runtime.air_tasks import spots_in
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
    for own in (data_dir / name for name in ("air", "audio", "index")):
        if target.resolve().is_relative_to(own.resolve()):
            raise UsageError(f"{target} lies in {own}, where airtally deletes files: choose a folder outside it")
    draft = target / "incomplete"
    draft.mkdir(parents=True)
    try:
        # The journal goes first: it must not speak of references that are newer than the catalogue's copy.
        with Journal(data_dir, create=False) as journal:
            journal.back_up(draft)
            _copy_proof(journal, data_dir, draft)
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


def _copy_proof(journal: Journal, data_dir: Path, target: Path) -> None:
    """Copy the air of every spot and of every hold, all of it as clips.

    The rolling air is read before the kept clips, because the janitor may meanwhile turn the one into the other.
    """
    archive, spots = Archive(target), partial(spots_in, journal)
    for folder in stream_folders(data_dir):
        for day in AirFolder(folder, clips=False).days():
            for air_file in air_files_in(day):
                for clip in spot_clips(air_file.measured(), spots):
                    archive.keep(clip)
        for day in AirFolder(folder, clips=True).days():
            for air_file in air_files_in(day):
                copy = target / air_file.path.relative_to(data_dir)
                copy.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):  # It has just expired.
                    shutil.copyfile(air_file.path, copy)
    for stream, spans in journal.holds.spans().items():
        for start, end in spans:
            for excerpt in Archive(data_dir).export(stream, start - RUN_UP_S, end):
                archive.keep(excerpt)


def _copy_audio(snapshot: Snapshot, source: Copies, target: Copies) -> None:
    names = {entry.origin.copy for entry in snapshot.entries()}
    target.sweep(names)
    for name in names:
        if not target.path(name).exists():
            target.path(name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # Its reference has just been removed, or the user keeps no copies.
                shutil.copyfile(source.path(name), target.path(name))
