"""Recording the air of a worker's streams. A thread does all that touches the disk, so no stream waits for it."""

import errno
import fcntl
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from io import FileIO
from math import inf
from pathlib import Path

import structlog

from monitor.archive.air_files import air_file_name
from monitor.archive.folders import AirFolder, stream_folder
from monitor.archive.format import LARGEST_FILE_BYTES, AirBlock, Head, block_bytes, head_bytes
from monitor.archive.opus import OpusEncoder
from monitor.archive.room import why_recording_pauses
from monitor.archive.words import WordFiles, Words
from monitor.base.codec import Codec
from monitor.base.logs import Throttle
from monitor.config.archive import ArchiveConfig
from monitor.sources.events import Audio, Gap, Packets, Pcm, SourceDown, SourceEvent
from store.intervals import SEAM_S

log = structlog.get_logger()

_WRITE_EVERY_S = 1.0  # A kill -9 loses at most this much.
_MOST_WAITING_BYTES = 128 << 20  # Half a minute of 300 streams at 128 kb/s.
_CLOSING_S = 5.0


@dataclass(frozen=True, slots=True)
class _Packed:
    codec: Codec
    start: float
    end: float
    content: bytes


class Recorder:
    """Close it after use. Air that cannot be written is lost, and recording resumes as soon as it can."""

    def __init__(self, data_dir: Path, config: ArchiveConfig) -> None:
        self._data_dir, self._config = data_dir, config
        self._waiting: deque[tuple[str, _Packed | Audio | Words | None]] = deque()
        self._queued_bytes = self._done_bytes = 0  # Each is written by one thread only.
        self._writers: dict[str, _StreamWriter] = {}
        self._throttle = Throttle()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        if config.enabled:
            self._thread.start()

    def take(self, stream: str, event: SourceEvent) -> None:
        if isinstance(event, SourceDown | Gap):
            self.stop(stream)
        elif isinstance(event, Audio) and self._config.enabled:
            self._queue(stream, _as_received(event, event.original) if isinstance(event.original, Packets) else event)

    def take_words(self, stream: str, words: Words) -> None:
        self._queue(stream, words)

    def _queue(self, stream: str, item: _Packed | Audio | Words) -> None:
        if self._queued_bytes - self._done_bytes > _MOST_WAITING_BYTES:
            self._complain("the disk does not keep up")
            return
        self._queued_bytes += _weight(item)
        self._waiting.append((stream, item))

    def stop(self, stream: str) -> None:
        """End a stream's current file. Later audio starts a new one."""
        if self._config.enabled:
            self._waiting.append((stream, None))

    def close(self) -> None:
        """Write what still waits, unless the disk hangs."""
        self._closing.set()
        if self._config.enabled:
            self._thread.join(_CLOSING_S)

    def _work(self) -> None:
        while not self._closing.wait(_WRITE_EVERY_S):
            self._write_waiting()
        self._write_waiting()
        for writer in self._writers.values():
            writer.close()

    def _write_waiting(self) -> None:
        refusal = why_recording_pauses(self._data_dir, self._config) if self._waiting else None
        for _ in range(len(self._waiting)):
            stream, item = self._waiting.popleft()
            try:
                if item and refusal:
                    self._complain(refusal)
                self._write(stream, None if refusal else item)
            except Exception as error:  # Whatever one stream runs into, the others are still recorded.
                self._complain(f"{stream}: {error}")
                self._write(stream, None)
            self._done_bytes += _weight(item) if item else 0

    def _write(self, stream: str, item: _Packed | Audio | Words | None) -> None:
        if item is None:
            if writer := self._writers.pop(stream, None):
                writer.close()
            return
        if isinstance(item, Words):
            WordFiles(self._data_dir, stream, item.model).add(item.first, item.codes)
            return
        if stream not in self._writers:
            self._writers[stream] = _StreamWriter(self._data_dir, stream, self._config.file_s)
        self._writers[stream].write(item)

    def _complain(self, cause: str) -> None:
        if self._throttle.allows():
            log.error("air is not being recorded; monitoring goes on", cause=cause)


class _StreamWriter:
    """Writes the audio of one connection into a row of air files."""

    def __init__(self, data_dir: Path, stream: str, file_s: float) -> None:
        self._folder = AirFolder(stream_folder(data_dir, stream), clips=False)
        self._stream, self._file_s = stream, file_s
        self._encoder: OpusEncoder | None = None
        self._file: FileIO | None = None
        self._codec: Codec | None = None
        self._start = self._end = -inf
        self._size = 0

    def write(self, item: _Packed | Audio) -> None:
        if isinstance(item, Audio):
            assert isinstance(item.original, Pcm)
            self._encoder = self._encoder or OpusEncoder(item.original)
            early_s, packets = self._encoder.encode(item.original)
            item = _packed(self._encoder.codec, AirBlock(item.start, item.end, item.original_start - early_s, packets))
        content, follows = item.content, abs(item.start - self._end) <= SEAM_S
        full = item.start - self._start >= self._file_s or self._size >= LARGEST_FILE_BYTES
        if self._file is None or full or not follows or item.codec != self._codec:
            self.close()
            self._file = self._create(item.start)
            self._codec, self._start, self._size = item.codec, item.start, 0
            content = head_bytes(Head(self._stream, item.codec, follows)) + content
        if self._file.write(content) != len(content):
            raise OSError(errno.ENOSPC, "No space left on device")
        self._end, self._size = item.end, self._size + len(content)

    def close(self) -> None:
        """The janitor seals the file, as it does after a crash."""
        if self._file:
            with suppress(OSError):
                self._file.close()

    def _create(self, start: float) -> FileIO:
        folder = self._folder.folder_for(start)
        folder.mkdir(parents=True, exist_ok=True)
        file = FileIO(folder / air_file_name(start), "x")
        fcntl.flock(file, fcntl.LOCK_EX)
        return file


def _as_received(audio: Audio, original: Packets) -> _Packed:
    return _packed(original.codec, AirBlock(audio.start, audio.end, audio.original_start, original.packets))


def _packed(codec: Codec, block: AirBlock) -> _Packed:
    return _Packed(codec, block.start, block.end, block_bytes(block))


def _weight(item: _Packed | Audio | Words) -> int:
    if isinstance(item, Words):
        return item.codes.nbytes
    if isinstance(item, _Packed):
        return len(item.content)
    assert isinstance(item.original, Pcm)
    return item.original.frames.nbytes + item.samples.nbytes
