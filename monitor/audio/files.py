"""Reading recordings and their tags, from files or standard input."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import cast

import av
import numpy as np

from monitor.audio.containers import choose_track, open_bytes, tags_of
from monitor.audio.decoding import Decoder
from monitor.audio.errors import AudioError, CutOffError
from monitor.audio.links import open_links
from monitor.audio.truncation import check_whole
from monitor.samples import RATE_HZ, Samples

_BATCH_PACKETS = 128  # About three seconds: calls are few, and the arrays still fit the processor's cache.


def read_file(path: str | os.PathLike[str], limit_s: float | None = None) -> Samples:
    """Decode a whole recording. Raises `AudioError`, naming the file, if it is bad or longer than `limit_s`."""
    pieces, count = [], 0
    for piece in stream_file(path):
        pieces.append(piece)
        count += len(piece)
        if limit_s is not None and count > limit_s * RATE_HZ:
            raise AudioError(f"{path}: it is longer than the limit of {limit_s:,.0f} s")
    return np.concatenate(pieces)


def stream_file(path: str | os.PathLike[str], chunk_s: float = 30) -> Iterator[Samples]:
    """Decode a recording in constant memory, in pieces of `chunk_s` or a little more. "-" is standard input.

    Raises `AudioError`, naming the file. All the audio before a fault is given first, as with `CutOffError`.
    """
    pieces: list[Samples] = []
    count, failure = 0, None
    try:
        with _opened(path) as file:
            for piece in _decode(file):
                pieces.append(piece)
                count += len(piece)
                if count >= chunk_s * RATE_HZ:
                    yield np.concatenate(pieces)
                    pieces, count = [], 0
    except AudioError as error:
        failure = error
    if count:
        yield np.concatenate(pieces)
    if failure:
        raise failure


def read_tags(path: str | os.PathLike[str]) -> dict[str, str]:
    """A recording's tags, under FFmpeg's names in lower case: `title`, `artist`, `album`, `publisher`, `isrc`…"""
    with _opened(path) as file, open_bytes(_Input(file)) as container:
        return tags_of(choose_track(container))


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[io.BufferedReader]:
    """Open a file, and put its name to whatever goes wrong with it."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            if not file.peek(1):
                raise AudioError("it is empty")
            yield cast(io.BufferedReader, file)
    except AudioError as error:
        raise type(error)(f"{name}: {error}") from error
    except (OSError, av.FFmpegError) as error:
        raise AudioError(f"{name}: {error.strerror}") from error


class _Input:
    """A file as FFmpeg gets it."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.name = "audio" + Path(str(file.name)).suffix  # Formats with no header are known by their suffix.
        self.read, self.tell, self.seekable = file.read1, file.tell, file.seekable
        self._file = file

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:  # A damaged header points nowhere.
            return -1


def _decode(file: io.BufferedReader) -> Iterator[Samples]:
    head, count = file.peek(1), 0
    for container in open_links(_Input(file), head):
        track = choose_track(container)
        decoder, packets, end_s = Decoder(track.codec_context), container.demux(track), 0.0
        try:
            while batch := list(islice(packets, _BATCH_PACKETS)):
                yield (samples := decoder.decode(batch))
                count += len(samples)
                end_s = max([end_s, *(float(p.pts * p.time_base) for p in batch[-2:] if p.pts and p.time_base)])
        except av.FFmpegError as error:
            yield decoder.finish()
            raise CutOffError(f"it is damaged or cut off after {count / RATE_HZ:.1f} s") from error
        yield (samples := decoder.finish())
        count += len(samples)
        if decoder.damaged_packets > decoder.sound_packets:
            raise AudioError("most of its audio is damaged")
        if file.seekable():
            check_whole(track, head, os.fstat(file.fileno()).st_size, max(end_s, count / RATE_HZ))
    if not count:
        raise AudioError("it holds no audio")
