"""Turning another recorder's file into a stream's rolling air."""

import shutil
import time
from collections.abc import Callable, Iterator
from io import BytesIO
from math import inf
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from monitor.archive.archive import Archive
from monitor.archive.format import LARGEST_FILE_BYTES, AirBlock, Head, block_bytes, head_bytes
from monitor.archive.opus import OpusEncoder
from monitor.audio.files import FileAudio
from monitor.base.codec import Codec
from monitor.base.samples import RATE_HZ
from monitor.config.archive import ArchiveConfig
from monitor.sources.events import Pcm
from store.errors import AirtallyError
from store.intervals import SEAM_S, gaps

_LENGTH_BYTES = 4
_CHECK_EVERY_BYTES = 8 << 20

_decode = msgspec.msgpack.Decoder(tuple[Codec, AirBlock]).decode


class AirImporter:
    """The audio waits in `scratch`, a file on the archive's disk, until its true times are known."""

    def __init__(self, data_dir: Path, config: ArchiveConfig, scratch: BinaryIO, disk: Path) -> None:
        self._data_dir, self._config, self._scratch, self._disk = data_dir, config, scratch, disk
        self._encoder: OpusEncoder | None = None
        self._last: tuple[Codec, AirBlock] | None = None
        self._checked_bytes = 0

    def take(self, audio: FileAudio) -> None:
        if audio.codec and audio.codec.replayable:
            codec, packets, packets_start_s = audio.codec, list(audio.packets), audio.packets_start_s
        else:
            pcm = Pcm(audio.samples[:, np.newaxis], RATE_HZ)
            self._encoder = self._encoder or OpusEncoder(pcm)
            early_s, packets = self._encoder.encode(pcm)
            codec, packets_start_s = self._encoder.codec, audio.start_s - early_s
        last = self._last
        # A block that is hardly longer than a seam could be taken for air that is held twice, so it is joined.
        tiny = last and min(audio.end_s - audio.start_s, last[1].end - last[1].start) < 2 * SEAM_S
        if last and last[0] == codec and audio.start_s <= last[1].end + SEAM_S and (tiny or not packets):
            self._last = codec, AirBlock(last[1].start, audio.end_s, last[1].first_sample_at, last[1].packets + packets)
        elif packets:
            self._write_last()
            self._last = codec, AirBlock(audio.start_s, audio.end_s, packets_start_s, packets)

    def keep(self, stream: str, instant_of: Callable[[float], float]) -> None:
        """Add the audio to the stream's rolling air, where that has none yet."""
        self._write_last()
        self._check_room()
        archive, now = Archive(self._data_dir), time.time()
        for content in self._air_files(stream, self._lacking(archive, stream, instant_of)):
            archive.keep(content, imported_at=now)

    def _write_last(self) -> None:
        if self._last:
            content, self._last = msgspec.msgpack.encode(self._last), None
            self._scratch.write(len(content).to_bytes(_LENGTH_BYTES) + content)
            if self._scratch.tell() > self._checked_bytes + _CHECK_EVERY_BYTES:
                self._check_room()

    def _check_room(self) -> None:
        """The audio is on the disk twice until the scratch file goes, and must leave the journal its reserve."""
        size = self._checked_bytes = self._scratch.tell()
        disk = shutil.disk_usage(self._disk)
        if size > min(disk.free - self._config.min_free_bytes(disk.total), self._config.budget_bytes(disk.total)):
            raise AirtallyError(
                f"{self._disk} has no room for the file's audio within the limits of [archive], so nothing was entered"
            )

    def _lacking(
        self, archive: Archive, stream: str, instant_of: Callable[[float], float]
    ) -> Iterator[tuple[Codec, AirBlock]]:
        """The blocks with their true times, without those whose air is held already."""
        lacking = gaps(archive.rolling_spans(stream), 0, inf)
        self._scratch.seek(0)
        while length := int.from_bytes(self._scratch.read(_LENGTH_BYTES)):
            codec, block = _decode(self._scratch.read(length))
            start, end, first_sample_at = map(instant_of, (block.start, block.end, block.first_sample_at))
            while lacking[0].end <= start + SEAM_S:
                del lacking[0]
            if lacking[0].start < end - SEAM_S:
                yield codec, AirBlock(start, end, first_sample_at, block.packets)

    def _air_files(self, stream: str, blocks: Iterator[tuple[Codec, AirBlock]]) -> Iterator[bytes]:
        file, file_codec, start, end = BytesIO(), None, -inf, -inf
        for codec, block in blocks:
            follows = abs(block.start - end) <= SEAM_S
            full = block.start - start >= self._config.file_s or file.tell() >= LARGEST_FILE_BYTES
            if full or not follows or codec != file_codec:
                if file.tell():
                    yield file.getvalue()
                file, file_codec, start = BytesIO(), codec, block.start
                file.write(head_bytes(Head(stream, codec, follows)))
            file.write(block_bytes(block))
            end = block.end
        if file.tell():
            yield file.getvalue()
