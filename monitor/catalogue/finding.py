"""From the paths that a user gives to the recordings that they mean."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from store.errors import AirtallyError

_SUFFIXES = """
.3gp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .bwf .caf .dsf .dts .eac3 .ec3 .flac .flv .g722 .gsm .m2ts .m4a
.m4b .m4r .m4v .mka .mkv .mov .mp1 .mp2 .mp3 .mp4 .mpa .mpc .mpeg .mpg .mxf .oga .ogg .ogv .opus .rf64 .spx .tak .ts
.tta .w64 .wav .wave .webm .wma .wmv .wv
"""
AUDIO_SUFFIXES = frozenset(_SUFFIXES.split())


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    below: Path
    """Its path below the folder that was given, or its name."""

    @property
    def id(self) -> str:
        return printable(self.below.with_suffix("").as_posix())


@dataclass(slots=True)
class Found:
    recordings: list[Recording] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    """Files in the folders whose suffix is not one of audio."""
    errors: list[AirtallyError] = field(default_factory=list)


def printable(name: str | Path) -> str:
    """A file name as text that can be stored. Bytes that are not UTF-8 are spelled out."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


def find_recordings(paths: Iterable[Path], avoid: Iterable[Path] = ()) -> Found:
    """Files as they are, and the audio files in and below folders, in order. Hidden ones are left out."""
    found = Found()
    for path in paths:
        if path.is_dir():
            inside = [
                Recording(file, file.relative_to(path)) for file in _walk(path, {*map(Path.resolve, avoid)}, found)
            ]
            found.recordings += inside
            if not inside:
                found.errors.append(AirtallyError(f"{printable(path)}: there are no audio files in this folder"))
        elif path.is_file():
            found.recordings.append(Recording(path, Path(path.name)))
        else:
            cause = "it is not a plain file or a folder" if path.exists() else "there is no such file or folder"
            found.errors.append(AirtallyError(f"{printable(path)}: {cause}"))
    return found


def _walk(top: Path, visited: set[Path], found: Found) -> Iterator[Path]:
    def note(error: OSError) -> None:
        found.errors.append(AirtallyError(f"{printable(error.filename)}: {error.strerror}"))

    for name, folders, files in os.walk(top, onerror=note, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited:  # Links can lead in a circle.
            folders.clear()
            continue
        visited.add(folder.resolve())
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        for file in (folder / each for each in sorted(files) if not each.startswith(".")):
            if file.suffix.lower() in AUDIO_SUFFIXES and not file.is_fifo():
                yield file
            else:
                found.skipped.append(file)
