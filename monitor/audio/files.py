"""Reading recordings and their tags, from files or standard input."""

from __future__ import annotations

import io
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from monitor.audio.channel_tracks import ChannelMixer, channel_tracks
from monitor.audio.containers import choose_track, codec_of, open_bytes, packets_of
from monitor.audio.decoding import Decoder
from monitor.audio.errors import AudioError, CutOffError
from monitor.audio.links import main_tracks
from monitor.audio.packets import FileTime, PacketBatches
from monitor.audio.tags import cart_tags, tags_of
from monitor.audio.truncation import check_whole
from monitor.base.codec import Codec
from monitor.base.samples import RATE_HZ, Samples

_HEAD_BYTES = 4096
_PACKETS_S = 1.0  # Packets are handed out in pieces as long as the usual blocks of recorded air.
_COUNTING_FORMATS = {"aiff", "ape", "flac", "tak", "tta", "w64", "wav", "wv"}  # Their timestamps count the samples.
_BLIND_FORMATS = {"aac", "loas", "mpegts"}  # Their packets keep the first length when the sample rate rises.
_PADDING_S = 1.0  # More than any codec's delay and padding, which are in the packets but not in the audio.
_LONGEST_PACKET_S = 0.5  # A packet that lasts longer stands for a gap in the timestamps.


@dataclass(frozen=True, slots=True)
class FileAudio:
    """A piece of a recording. It starts where the one before it ended, unless the file lacks some audio there."""

    start_s: float
    samples: Samples
    codec: Codec | None = None
    """The codec of the packets. It is None if they were not asked for, or if several tracks were mixed."""
    packets: Sequence[bytes] = ()
    packets_start_s: float = 0.0
    """The packets start a little after `start_s`, because resampling holds some audio back."""

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / RATE_HZ


def read_file(path: str | os.PathLike[str]) -> Samples:
    """Decode a whole recording. Raises as `stream_file` does."""
    return np.concatenate(list(stream_file(path)))


def stream_file(path: str | os.PathLike[str], chunk_s: float = 30, limit_s: float = math.inf) -> Iterator[Samples]:
    """Decode a recording in constant memory, in pieces of `chunk_s` or a little more. "-" is standard input.

    Raises `AudioError`, naming the file, if it is bad or longer than `limit_s`. All the audio before a fault is given
    first, as with `CutOffError`.
    """
    return (chunk.samples for chunk in in_chunks(read_timed(path, limit_s), chunk_s))


def read_timed(
    path: str | os.PathLike[str], limit_s: float = math.inf, *, with_packets: bool = False
) -> Iterator[FileAudio]:
    """Decode a recording a few seconds at a time, with the time of each piece. Raises as `stream_file` does."""
    with _opened(path) as source:
        yield from _decode(source, limit_s, with_packets)


def in_chunks(pieces: Iterable[FileAudio], chunk_s: float) -> Iterator[FileAudio]:
    """Join pieces into chunks of `chunk_s` or a little more, without their packets. A hole ends a chunk early."""
    parts: list[Samples] = []
    start_s = end_s = 0.0
    try:
        for piece in pieces:
            if parts and piece.start_s > end_s:
                yield FileAudio(start_s, np.concatenate(parts))
                parts = []
            if len(piece.samples):
                start_s, end_s = start_s if parts else piece.start_s, piece.end_s
                parts.append(piece.samples)
            if parts and end_s - start_s >= chunk_s:
                yield FileAudio(start_s, np.concatenate(parts))
                parts = []
    except AudioError:  # Kept in a variable, it would form a cycle with this frame that keeps the decoder alive.
        if parts:
            yield FileAudio(start_s, np.concatenate(parts))
        raise
    if parts:
        yield FileAudio(start_s, np.concatenate(parts))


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


def _decode(source: _Input, limit_s: float, with_packets: bool) -> Iterator[FileAudio]:
    count, time = 0, FileTime()
    for container, main in main_tracks(source, source.head):
        tracks = channel_tracks(main)
        decoder = Decoder(main.codec_context) if len(tracks) == 1 else ChannelMixer(tracks)
        batches = PacketBatches(container, tracks, _PACKETS_S if with_packets else math.inf)
        for audio in _decode_link(decoder, batches, time, main if with_packets and len(tracks) == 1 else None):
            yield audio
            count += len(audio.samples)
            if count > limit_s * RATE_HZ:
                raise _too_long(limit_s)
        if batches.cut_off:
            raise CutOffError("it is damaged or cut off")
        if decoder.mostly_damaged:
            raise AudioError("most of its audio is damaged")
        if source.size_bytes:
            check_whole(main, source.head, source.size_bytes, max(batches.last_s, count / RATE_HZ))
    if not count:
        raise AudioError("it holds no audio")


def _decode_link(
    decoder: Decoder | ChannelMixer, batches: PacketBatches, time: FileTime, copied: AudioStream | None
) -> Iterator[FileAudio]:
    """`copied` is the track whose packets go with the samples, if any."""

    def placed(samples: Samples, packets: list[bytes], held_s: float = 0) -> FileAudio:
        start_s = time.now_s
        time.now_s += len(samples) / RATE_HZ
        return FileAudio(start_s, samples, codec_of(copied) if copied else None, packets, start_s + held_s)

    while not batches.ended:
        timestamp_s = batches.jumped_to_s
        if timestamp_s is not None and (hole_s := time.hole_before(timestamp_s, decoder.held_s)):
            yield placed(decoder.finish(), [])
            time.now_s += hole_s
        held_s = decoder.held_s
        batch = list(batches.batch()) if copied else []
        yield placed(decoder.decode(batch or batches.batch()), list(map(bytes, batch)), held_s)
    yield placed(decoder.drain(), [])
