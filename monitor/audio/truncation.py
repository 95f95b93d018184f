"""Telling a file that was cut off from a whole one, by what its header promised."""

import av
from av.audio.stream import AudioStream

from monitor.audio.errors import CutOffError

_SHORTFALL_S = 0.5  # Codec delay and padding make a whole file this much shorter than its header says, at most.
_UNKNOWN_SIZE_BYTES = 0x7F00_0000  # A program that writes WAV to a pipe states about 2 or 4 GiB.
_STATING_FORMATS = {"aiff", "ape", "flac", "matroska", "mov", "tak", "tta", "wv"}


def check_whole(track: AudioStream, head: bytes, size_bytes: int, found_s: float) -> None:
    """Raise `CutOffError` if the file, which begins with `head`, should have held more than `found_s`."""
    stated_s = _stated_duration_s(track, head, size_bytes)
    if found_s < stated_s - _SHORTFALL_S:
        raise CutOffError(f"it is cut off: it holds {found_s:.1f} s of its {stated_s:.1f} s")


def _stated_duration_s(track: AudioStream, head: bytes, size_bytes: int) -> float:
    """How long the header says that the track is, or 0. FFmpeg's own guesses from the bit rate do not count."""
    container, bytes_per_s = track.container, (track.bit_rate or 0) / 8
    assert isinstance(container, av.container.InputContainer)
    name = container.format.name.partition(",")[0]
    if track.duration and track.time_base:
        duration_s = float(track.duration * track.time_base)
    else:
        duration_s = (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
    if name == "wav" and bytes_per_s:
        stated_bytes = int.from_bytes(head[4:8], "little")
        return (
            duration_s + (stated_bytes - size_bytes) / bytes_per_s
            if size_bytes < stated_bytes < _UNKNOWN_SIZE_BYTES
            else 0
        )
    if name == "mp3":
        return duration_s if duration_s * bytes_per_s > size_bytes else 0
    return duration_s if name in _STATING_FORMATS and duration_s * bytes_per_s < _UNKNOWN_SIZE_BYTES else 0
