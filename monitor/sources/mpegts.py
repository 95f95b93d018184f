"""Which tracks belong to which programme of an MPEG transport stream. PyAV does not tell."""

from collections.abc import Iterator

_PACKET_BYTES = 188
_SYNC = 0x47
_ASSOCIATION_PID = 0
_MAP_TABLE = 2
_CRC_BYTES = 4


def programmes(data: bytes) -> dict[int, list[int]]:
    """The PIDs of each programme's tracks, from the tables in a stretch of the stream."""
    map_pids = {
        _field(section, at + 2, 13)
        for section in _sections(data, {_ASSOCIATION_PID})
        for at in range(8, len(section), 4)
        if _field(section, at, 16)
    }
    found = {}
    for section in _sections(data, map_pids):
        if section[0] == _MAP_TABLE:
            pids, at = [], 12 + _field(section, 10, 12)
            while at < len(section):
                pids.append(_field(section, at + 1, 13))
                at += 5 + _field(section, at + 3, 12)
            found[_field(section, 3, 16)] = pids
    return found


def _field(data: bytes, at: int, bits: int) -> int:
    return int.from_bytes(data[at : at + 2]) & ((1 << bits) - 1)


def _sections(data: bytes, pids: set[int]) -> Iterator[bytes]:
    """The complete table sections on these PIDs, without their checksums."""
    partial: dict[int, bytes] = {}
    at = 0
    while 0 <= at <= len(data) - _PACKET_BYTES:
        if data[at] != _SYNC or data[at + _PACKET_BYTES : at + _PACKET_BYTES + 1] not in (b"", bytes([_SYNC])):
            at = data.find(_SYNC, at + 1)
            continue
        packet, at = data[at : at + _PACKET_BYTES], at + _PACKET_BYTES
        pid, starts, adapted = _field(packet, 1, 13), packet[1] & 0x40, packet[3] & 0x20
        payload = packet[5 + packet[4] :] if adapted else packet[4:]
        if pid in pids and payload and (starts or pid in partial):
            section = partial[pid] = payload[1 + payload[0] :] if starts else partial[pid] + payload
            if 12 <= (size := 3 + _field(section, 1, 12)) <= len(section):
                del partial[pid]
                yield section[: size - _CRC_BYTES]
