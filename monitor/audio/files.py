"""Reading recordings and their tags, from files or standard input."""

from __future__ import annotations

import io
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from monitor.audio.containers import DAMAGE, choose_track, open_bytes, packets_of
from monitor.audio.decoding import Decoder
from monitor.audio.errors import AudioError, CutOffError
from monitor.audio.links import open_links
from monitor.audio.tags import cart_tags, tags_of
from monitor.audio.truncation import check_whole
from monitor.base.samples import RATE_HZ, Samples

_HEAD_BYTES = 4096
_BATCH_PACKETS = 128  # About three seconds: calls are few, and the arrays still fit the processor's cache.
_COUNTING_FORMATS = {"aiff", "ape", "flac", "tak", "tta", "w64", "wav", "wv"}  # Their timestamps count the samples.
_BLIND_FORMATS = {"aac", "loas", "mpegts"}  # Their packets keep the first length when the sample rate rises.
_PADDING_S = 1.0  # More than any codec's delay and padding, which are in the packets but not in the audio.
_LONGEST_PACKET_S = 0.5  # One that lasts longer stands for a gap in the timestamps.


def read_file(path: str | os.PathLike[str]) -> Samples:
    """Decode a whole recording. Raises as `stream_file` does."""
    return np.concatenate(list(stream_file(path)))


def stream_file(path: str | os.PathLike[str], chunk_s: float = 30, limit_s: float = math.inf) -> Iterator[Samples]:
    """Decode a recording in constant memory, in pieces of `chunk_s` or a little more. "-" is standard input.

    Raises `AudioError`, naming the file, if it is bad or longer than `limit_s`. All the audio before a fault is given
    first, as with `CutOffError`.
    """
    pieces: list[Samples] = []
    count = 0
    try:
        with _opened(path) as source:
            for piece in _decode(source, limit_s):
                pieces.append(piece)
                count += len(piece)
                if count >= chunk_s * RATE_HZ:
                    yield np.concatenate(pieces)
                    pieces, count = [], 0
    except AudioError:  # Kept in a variable, it would form a cycle with this frame that keeps the decoder alive.
        if count:
            yield np.concatenate(pieces)
        raise
    if count:
        yield np.concatenate(pieces)


def check_length(path: str | os.PathLike[str], limit_s: float) -> None:
    """Raise `AudioError` if a file shows, without being decoded, that it is longer than `limit_s`.

    Every other fault is left for `stream_file` to find, as is a length that only decoding tells.
    """
    with _opened(path) as source:
        too_long = False
        with suppress(AudioError, av.FFmpegError), open_bytes(source, source.head) as container:
            too_long = _surely_longer(container, limit_s + _PADDING_S)
        if too_long:
            raise _too_long(limit_s)


def read_tags(path: str | os.PathLike[str], encoding: str | None = None) -> dict[str, str]:
    """A recording's tags, under FFmpeg's names in lower case: `title`, `artist`, `album`, `publisher`, `isrc`…

    `encoding` is that of old tags which are not in UTF-8. By default it is guessed.
    """
    with _opened(path) as source, open_bytes(source, source.head) as container:
        return tags_of(choose_track(container), cart_tags(path) if Path(path).is_file() else None, encoding)


class _Input:
    """A file or a pipe as FFmpeg gets it, whose `head` has been looked at."""

    def __init__(self, file: io.BufferedIOBase, suffix: str) -> None:
        self.name = "audio" + suffix  # Formats with no header are known by their suffix.
        self.tell, self.seekable, self._file = file.tell, file.seekable, file
        self.head = self._unread = file.read(_HEAD_BYTES)
        self.size_bytes: int | None = None
        if file.seekable():
            self.size_bytes, self._unread = file.seek(0, os.SEEK_END), b""
            file.seek(0)

    def read(self, size: int, /) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        return data or self._file.read1(size)

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:  # A damaged header points nowhere.
            return -1


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[_Input]:
    """Open a file, and put its name to whatever goes wrong with it."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            source = _Input(file, Path(path).suffix)
            if not source.head:
                raise AudioError("it is empty")
            if file.seekable() or source.head[4:8] != b"ftyp" or b"moov" in source.head:
                yield source
                return
            with tempfile.TemporaryFile() as copy:  # This MP4 has its index at the end, out of a pipe's reach.
                copy.write(source.head)
                shutil.copyfileobj(file, copy)
                copy.seek(0)
                yield _Input(copy, "")
    except AudioError as error:
        raise type(error)(f"{name}: {error}") from error
    except (OSError, av.FFmpegError) as error:
        raise AudioError(f"{name}: {error.strerror}") from error


def _too_long(limit_s: float) -> AudioError:
    return AudioError(f"it is longer than the limit of {limit_s:,.0f} s")


def _surely_longer(container: InputContainer, enough_s: float) -> bool:
    """Whether a container surely holds more audio than `enough_s`. No more is read than it takes to pass that.

    The stated duration only says where to look: it may be a guess from the bit rate, span gaps, or outlive a cut.
    A guess can fall short too.
    """
    track, stated_s = choose_track(container), (container.duration or 0) / av.time_base
    if stated_s < enough_s / 2 or not track.time_base or container.format.name in _BLIND_FORMATS:
        return False
    tick_s = float(track.time_base)
    ends: Iterator[int]
    if container.format.name in _COUNTING_FORMATS:
        start = track.start_time or 0
        container.seek(start + round(enough_s / tick_s), stream=track)
        ends = ((packet.pts or 0) + (packet.duration or 0) - start for packet in packets_of(container, track))
    else:
        lengths = (packet.duration or 0 for packet in packets_of(container, track))
        ends = accumulate(length for length in lengths if length * tick_s <= _LONGEST_PACKET_S)
    return any(end * tick_s > enough_s for end in ends)


def _decode(source: _Input, limit_s: float) -> Iterator[Samples]:
    count = 0
    for container in open_links(source, source.head):
        track = choose_track(container)
        decoder, packets = Decoder(track.codec_context), _Packets(container, track)
        while not packets.ended:
            yield (samples := decoder.decode(packets.batch()))
            count += len(samples)
            if count > limit_s * RATE_HZ:
                raise _too_long(limit_s)
        if packets.cut_off:
            raise CutOffError("it is damaged or cut off")
        yield (samples := np.concatenate([decoder.decode([av.Packet()]), decoder.finish()]))  # An empty one flushes.
        count += len(samples)
        if decoder.damaged_packets > decoder.sound_packets:
            raise AudioError("most of its audio is damaged")
        if source.size_bytes:
            check_whole(track, source.head, source.size_bytes, max(packets.last_s, count / RATE_HZ))
    if not count:
        raise AudioError("it holds no audio")


class _Packets:
    """A track's packets, up to its end or to damage that cannot be passed."""

    def __init__(self, container: InputContainer, track: AudioStream) -> None:
        self._packets = packets_of(container, track)
        self.ended = self.cut_off = False
        self.last_s = 0.0

    def batch(self) -> Iterator[av.Packet[Any]]:
        """Each is read only once the last is decoded, so that it gets the same memory. That saves 5%."""
        last = None
        try:
            for last in islice(self._packets, _BATCH_PACKETS):
                yield last
            self.ended = last is None
        except DAMAGE:
            self.ended = self.cut_off = True
        if last is not None and last.pts and last.time_base:
            self.last_s = max(self.last_s, float(last.pts * last.time_base))
