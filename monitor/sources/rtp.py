"""Reading RTP datagrams, and dropping those that the network has duplicated."""

from collections import OrderedDict
from collections.abc import Hashable

MPEG_TS = 33
"""The payload type of a transport stream."""

_HEADER_BYTES = 12
_RTCP_TYPES = range(192, 224)  # RFC 5761 tells RTCP from RTP by these values of the second byte.
_REMEMBERED = 4096  # This is a second of a television multiplex, or over a minute of radio.


def payload_type(datagram: bytes) -> int | None:
    """None for RTCP, which arrives by the same way, and for whatever else is not RTP."""
    is_rtp = len(datagram) >= _HEADER_BYTES and datagram[0] >> 6 == 2 and datagram[1] not in _RTCP_TYPES
    return datagram[1] & 0x7F if is_rtp else None


def payload(datagram: bytes) -> bytes:
    start = _HEADER_BYTES + 4 * (datagram[0] & 0x0F)
    if datagram[0] & 0x10:
        start += 4 + 4 * int.from_bytes(datagram[start + 2 : start + 4])
    return datagram[start : -datagram[-1] if datagram[0] & 0x20 else None]


class DuplicateFilter:
    """Goes by content as well as by number, so that a sender which starts its numbers afresh loses nothing."""

    def __init__(self) -> None:
        self._recent: OrderedDict[int, None] = OrderedDict()

    def is_new(self, packet: Hashable) -> bool:
        if (digest := hash(packet)) in self._recent:
            return False
        self._recent[digest] = None
        if len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)
        return True
