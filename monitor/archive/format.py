"""What is in a file of recorded air: a head, and then blocks of compressed packets that follow on without a gap.

Each is one entry, framed with its times, its length and a checksum. So a file is only ever appended to, can be read
while it grows, and is good up to its last whole entry wherever it was cut off. After damage, reading goes on at the
next block whose checksum holds.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import SEEK_END
from typing import BinaryIO

import msgspec

from monitor.base.codec import Codec
from store.errors import AirtallyError

LARGEST_FILE_BYTES = 32 << 20  # A file is dropped as a whole, and a clip of it is copied through memory.

_MAGIC = b"airtally air"
_VERSION = 1
_FRAME = struct.Struct("<ddII")
_BLOCK_OPENING = b"\x94\xcb"  # MessagePack for an array of four that begins with a float, as every block does.
_LONGEST_BLOCK_S = 3600.0


class Head(msgspec.Struct, frozen=True):
    stream: str
    codec: Codec
    follows: bool
    """Whether the connection that brought the air before this file went on."""


class AirBlock(msgspec.Struct, frozen=True, array_like=True):
    """Up to a few seconds of air. `start` is where the block before it ended."""

    start: float
    end: float
    first_sample_at: float
    packets: list[bytes]


@dataclass(frozen=True, slots=True)
class _Entry:
    start: float
    end: float
    offset: int
    length: int
    checksum: int


_encode = msgspec.msgpack.Encoder().encode
_decode_head = msgspec.msgpack.Decoder(Head).decode
_decode_block = msgspec.msgpack.Decoder(AirBlock).decode


def head_bytes(head: Head) -> bytes:
    return _MAGIC + bytes([_VERSION]) + _framed(0, 0, _encode(head))


def block_bytes(block: AirBlock) -> bytes:
    return _framed(block.start, block.end, _encode(block))


def _framed(start: float, end: float, content: bytes) -> bytes:
    return _FRAME.pack(start, end, len(content), zlib.crc32(content)) + content


class Reader:
    """Reads what the file held when this was made.

    Where the file's own head is not whole, `head` is `spare_head`. Without any head there are no blocks.
    """

    def __init__(self, file: BinaryIO, spare_head: Head | None = None) -> None:
        self._file = file
        self._size = file.seek(0, SEEK_END)
        file.seek(0)
        opening = file.read(len(_MAGIC) + 1)
        known = opening[:-1] == _MAGIC
        if known and opening[-1] > _VERSION:
            name = getattr(file, "name", "recorded air")
            raise AirtallyError(f"{name}: written by a newer airtally (format {opening[-1]}); upgrade")
        first = self._entry(len(opening)) if known else None
        content = self._content(first) if first else None
        self.head = _decode_head(content) if content else spare_head
        self._blocks_at = first.offset + first.length if first and content else len(_MAGIC) + 1

    def span(self) -> tuple[float, float] | None:
        """From the first block's start to the end of the last one that is intact."""
        entries = list(self._entries())
        last = next((entry for entry in reversed(entries) if self._content(entry)), None)
        return (entries[0].start, last.end) if last else None

    def blocks(self, start: float, end: float) -> Iterator[AirBlock]:
        """The blocks that reach into a stretch of time. A damaged one is left out."""
        for entry in self._entries():
            if entry.start >= end:
                return
            if entry.end > start and (content := self._content(entry)):
                yield _decode_block(content)

    def _entries(self) -> Iterator[_Entry]:
        offset = trusted = self._blocks_at
        while self.head and offset < self._size:
            # The damage may have hit the length of the entry before, so the search starts inside that one.
            if not (entry := self._entry(offset) or self._first_intact_entry(trusted)):
                return
            yield entry
            trusted, offset = entry.offset, entry.offset + entry.length

    def _first_intact_entry(self, offset: int) -> _Entry | None:
        """Search for a block that begins at or after an offset."""
        self._file.seek(offset + _FRAME.size)
        rest = self._file.read(max(0, self._size - offset - _FRAME.size))
        for found in re.finditer(_BLOCK_OPENING, rest):
            if (entry := self._entry(offset + found.start())) and self._content(entry):
                return entry
        return None

    def _entry(self, offset: int) -> _Entry | None:
        self._file.seek(offset)
        if len(frame := self._file.read(_FRAME.size)) < _FRAME.size:
            return None
        start, end, length, checksum = _FRAME.unpack(frame)
        offset += _FRAME.size
        plausible = 0 < length <= self._size - offset and 0 <= end - start <= _LONGEST_BLOCK_S
        return _Entry(start, end, offset, length, checksum) if plausible else None

    def _content(self, entry: _Entry) -> bytes | None:
        self._file.seek(entry.offset)
        content = self._file.read(entry.length)
        return content if zlib.crc32(content) == entry.checksum else None
