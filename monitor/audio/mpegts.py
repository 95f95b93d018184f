"""What PyAV does not tell of an MPEG transport stream: each programme's tracks, and the metadata beside them."""

import re
import zlib
from collections.abc import Iterator

from monitor.audio.containers import Readable

_PACKET_BYTES = 188
_SYNC = b"\x47"
_PRIVATE_STREAM = b"\0\0\1\xbd"
_PES_HEADER_BYTES = 9
_ASSOCIATION_PID = 0
_MAP_TABLE = 2
_CRC_BYTES = 4
_READ_BYTES = 1 << 16
_MOST_TABLE_PACKETS = 64  # A long table's packets are looked for among this many.

_FOUR_PACKETS = re.compile(rb"(?:\x47.{187}){3}\x47", re.DOTALL)
# A packet in which the association table or a programme's map begins.
_TABLE_START = re.compile(rb"\x47[\x40-\x7f].[\x10-\x1f]\x00[\x00\x02][\xb0-\xb3]", re.DOTALL)
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def is_transport_stream(head: bytes) -> bool:
    return bool(_FOUR_PACKETS.search(head[: 4 * _PACKET_BYTES]))


def programmes(data: bytes) -> dict[int, list[int]]:
    """The PIDs of each programme's tracks, from the tables in a stretch of the stream."""
    map_pids = {
        _field(section, at + 2, 13)
        for section in _sections(data, {_ASSOCIATION_PID})
        for at in range(8, len(section), 4)
        if _field(section, at, 16)
    }
    maps = (section for section in _sections(data, map_pids) if section[0] == _MAP_TABLE)
    return {_field(section, 3, 16): [pid for pid, _ in _tracks(section)] for section in maps}


def private_payloads(data: bytes) -> list[bytes]:
    """The contents of the PES packets of private streams, which is how timed ID3 tags travel."""
    found: list[bytearray] = []
    growing: dict[int, bytearray] = {}
    for pid, starts, payload in _packets(data):
        if starts:
            growing.pop(pid, None)
            if payload.startswith(_PRIVATE_STREAM):
                found.append(growing.setdefault(pid, bytearray()))
        if pid in growing:
            growing[pid] += payload
    return [bytes(pes[_PES_HEADER_BYTES + pes[8] :]) for pes in found if len(pes) > _PES_HEADER_BYTES]


class TransportChain:
    """Reads like a file that ends where the programmes or their tracks change, and then goes on with `next_link`.

    PyAV sees only the tracks and codecs that a container had when it was opened, so each link is opened anew.
    """

    def __init__(self, source: Readable) -> None:
        self._source = source
        self._buffer = b""
        self._checked = 0  # So much of the buffer belongs to this link, and may be read.
        self._link_ended = self._source_ended = False
        self._listed: list[bytes] | None = None
        self._maps: dict[int, list[tuple[int, int]]] = {}

    def read(self, size: int, /) -> bytes:
        while not (self._checked or self._link_ended or (self._source_ended and not self._buffer)):
            more = self._source.read(_READ_BYTES)
            self._buffer, self._source_ended = self._buffer + more, not more
            self._check()
        size = min(size, self._checked)
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        self._checked -= size
        return data

    def next_link(self) -> bool:
        """Go on to the next link, if there is one."""
        while self.read(_READ_BYTES):
            pass
        found, self._link_ended, self._listed, self._maps = self._link_ended, False, None, {}
        return found

    def programmes(self) -> dict[int, list[int]]:
        """The PIDs of each programme's tracks in this link, as far as it has been read."""
        return {number: [pid for pid, _ in tracks] for number, tracks in self._maps.items()}

    def _check(self) -> None:
        """Move `_checked` up to the first table that differs from this link's, or as far as tables can be read."""
        buffer, reach = self._buffer, _MOST_TABLE_PACKETS * _PACKET_BYTES
        self._checked = len(buffer) if self._source_ended else max(0, len(buffer) - reach)
        for match in _TABLE_START.finditer(buffer):
            if (at := match.start()) >= self._checked:
                return
            section = next(_sections(buffer[at : at + reach], {_field(buffer, at + 1, 13)}), None)
            if section and self._changes(section):
                self._checked, self._link_ended = at, True
                return

    def _changes(self, section: bytes) -> bool:
        if section[0] == _MAP_TABLE:
            tracks = _tracks(section)
            return self._maps.setdefault(_field(section, 3, 16), tracks) != tracks
        if section[0] == section[6] == 0:  # The first section of the association table.
            listed = sorted(section[at : at + 4] for at in range(8, len(section), 4))
            self._listed = self._listed or listed
            return self._listed != listed
        return False


def _tracks(section: bytes) -> list[tuple[int, int]]:
    """The PID and the stream type of each track in a programme's map."""
    tracks, at = [], 12 + _field(section, 10, 12)
    while at < len(section):
        tracks.append((_field(section, at + 1, 13), section[at]))
        at += 5 + _field(section, at + 3, 12)
    return tracks


def _is_intact(section: bytes) -> bool:
    """MPEG's checksum is zlib's with the bits of each byte in the opposite order."""
    return zlib.crc32(section.translate(_BITS_REVERSED)) == 0xFFFF_FFFF


def _field(data: bytes, at: int, bits: int) -> int:
    return int.from_bytes(data[at : at + 2]) & ((1 << bits) - 1)


def _packets(data: bytes) -> Iterator[tuple[int, bool, bytes]]:
    """Each packet's PID, whether a section or a PES packet starts in it, and its payload."""
    at = 0
    while 0 <= at <= len(data) - _PACKET_BYTES:
        if not data.startswith(_SYNC, at) or data[at + _PACKET_BYTES : at + _PACKET_BYTES + 1] not in (b"", _SYNC):
            at = data.find(_SYNC, at + 1)
            continue
        packet, at = data[at : at + _PACKET_BYTES], at + _PACKET_BYTES
        adapted = packet[3] & 0x20
        yield _field(packet, 1, 13), bool(packet[1] & 0x40), packet[5 + packet[4] :] if adapted else packet[4:]


def _sections(data: bytes, pids: set[int]) -> Iterator[bytes]:
    """The intact table sections on these PIDs, without their checksums."""
    partial: dict[int, bytes] = {}
    for pid, starts, payload in _packets(data):
        if pid in pids and payload and (starts or pid in partial):
            section = partial[pid] = payload[1 + payload[0] :] if starts else partial[pid] + payload
            if 12 <= (size := 3 + _field(section, 1, 12)) <= len(section):
                del partial[pid]
                if _is_intact(section[:size]):
                    yield section[: size - _CRC_BYTES]
