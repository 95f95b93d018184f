"""Finding the first whole frame of a stream that was joined at any byte.

FFmpeg's probe weighs every format that it knows against the bytes. From mid-frame it takes many seconds of audio to be
sure, and on fewer it fails or guesses wrong. A chain of headers, each where the one before says, settles it at once.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

_LEAST_FRAMES = 5
_LEAST_BYTES = 400  # A chain of tiny frames could lie inside one packet of MPEG-TS.
_HEADER_BYTES = 6

_MPEG_HZ = (44100, 48000, 32000)
_LAYER_2_KBPS = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_LAYER_3_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_LOW_RATE_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_AC3_HZ = (48000, 44100, 32000)
_AC3_KBPS = (*_LAYER_3_KBPS, 384, 448, 512, 576, 640)


def _bits(header: int, first: int, count: int) -> int:
    return header >> (8 * _HEADER_BYTES - first - count) & ((1 << count) - 1)


def _mpeg_bytes(header: int) -> int:
    version, layer_3, bit_rate, rate = (_bits(header, *field) for field in ((11, 2), (14, 1), (16, 4), (20, 2)))
    if bit_rate in (0, 15) or rate == 3:
        return 0
    low_rate = version != 3
    kbps = (_LOW_RATE_KBPS if low_rate else _LAYER_3_KBPS if layer_3 else _LAYER_2_KBPS)[bit_rate - 1]
    samples, rate_hz = 576 if low_rate and layer_3 else 1152, _MPEG_HZ[rate] >> min(3 - version, 2)
    return samples * kbps * 125 // rate_hz + _bits(header, 22, 1)


def _ac3_bytes(header: int) -> int:
    if _bits(header, 40, 5) > 10:  # E-AC-3
        return 2 * _bits(header, 21, 11) + 2
    rate, bit_rate = _bits(header, 32, 2), _bits(header, 34, 5)
    if rate == 3 or bit_rate >= len(_AC3_KBPS):
        return 0
    return 2 * (96_000 * _AC3_KBPS[bit_rate] // _AC3_HZ[rate] + (rate == 1 and _bits(header, 39, 1)))


@dataclass(frozen=True, slots=True)
class _Framing:
    sync: bytes
    """A pattern for the start of the first frame."""
    constant: int
    """The bits of a header that are the same in every frame."""
    frame_bytes: Callable[[int], int]
    """From a header, or 0 if it is none."""


_FRAMINGS = {
    "mp3": _Framing(rb"\xff[\xe2\xe3\xf2-\xf5\xfa-\xfd]", 0xFFFE0C_000000, _mpeg_bytes),
    "aac": _Framing(rb"\xff[\xf0\xf1\xf8\xf9]", 0xFFFFFD_C00000, lambda header: _bits(header, 30, 13)),
    # Only some frames of LOAS state the codec's set-up, and the first must be one of them.
    "loas": _Framing(rb"\x56[\xe0-\xff].[\0-\x7f]", 0xFFE000_000000, lambda header: _bits(header, 11, 13) + 3),
    "ac3": _Framing(rb"\x0b\x77", 0xFFFF00_000000, _ac3_bytes),
    "mpegts": _Framing(rb"\x47", 0xFF0000_000000, lambda _: 188),
}
_SYNC = re.compile(b"|".join(b"(?=(?P<%b>%b))" % (name.encode(), f.sync) for name, f in _FRAMINGS.items()), re.DOTALL)

JOINABLE_FORMATS = (*_FRAMINGS, "eac3")


def first_frame(data: bytes) -> tuple[str, int] | None:
    """FFmpeg's name for the format and the frame's place, if these bytes are enough to tell."""
    for sync in _SYNC.finditer(data):
        if sync.lastgroup and _chained(data, sync.start(), _FRAMINGS[sync.lastgroup]):
            return sync.lastgroup, sync.start()
    return None


def _chained(data: bytes, start: int, framing: _Framing) -> bool:
    first, at, count = int.from_bytes(data[start : start + _HEADER_BYTES]), start, 0
    while at + _HEADER_BYTES <= len(data):
        header = int.from_bytes(data[at : at + _HEADER_BYTES])
        if (header ^ first) & framing.constant or (size := framing.frame_bytes(header)) < _HEADER_BYTES:
            return False
        count += 1
        if count >= _LEAST_FRAMES and at - start >= _LEAST_BYTES:
            return True
        at += size
    return False
