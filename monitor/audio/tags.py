"""A recording's tags: those that FFmpeg reads, and a broadcast WAV's cart chunk, which it skips."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

from av.audio.stream import AudioStream

from monitor.audio.errors import AudioError
from monitor.base.text import TAG_ENCODING, decoded
from store.errors import AirtallyError

# AES46: a version, then fields of text that are filled up with NULs.
_CART = struct.Struct("4x 64s 64s 64s 64s 192x 10s 8x 10s")
_CART_TAGS = ("title", "artist", "cart", "advertiser", "cart start", "cart end")
_CHUNK = struct.Struct("<4sI")
_SIZE_IN_DS64 = 0xFFFF_FFFF
_MOST_CHUNKS = 1000


def tags_of(track: AudioStream, cart: dict[str, str] | None = None, encoding: str | None = None) -> dict[str, str]:
    """The tags of a track and its container, and any others from a cart chunk, under lower-case names.

    Old kinds of tag do not say how they are encoded. Their bytes arrive here as surrogates, and are decoded together.
    """
    found = [*(cart or {}).items(), *track.metadata.items(), *track.container.metadata.items()]
    tags = {name.encode(errors="replace").decode().lower(): value for name, value in found if value.strip()}
    if old := [name for name, value in tags.items() if any("\udc80" <= letter <= "\udcff" for letter in value)]:
        content = "\n".join(tags[name].replace("\n", " ") for name in old).encode(errors="surrogateescape")
        try:
            text, taken = decoded(content, encoding)
        except AirtallyError as error:
            if encoding:
                raise AudioError(f"its tags cannot be read: {error}") from error
            text, taken = "", ""  # Tags that are no text are left out, since the audio is still good.
        tags |= dict.fromkeys(old, "") | dict(zip(old, text.split("\n"), strict=False)) | {TAG_ENCODING: taken}
    return {name: value.strip() for name, value in tags.items() if value.strip()}


def cart_tags(path: str | os.PathLike[str]) -> dict[str, str]:
    """What a WAV file's cart chunk says, not yet decoded. Other files have none."""
    with open(path, "rb") as file:  # noqa: PTH123
        for name, size in _chunks(file):
            if name == b"cart":
                fields = _CART.unpack(file.read(min(size, _CART.size)).ljust(_CART.size, b"\0"))
                texts = (field.partition(b"\0")[0].decode(errors="surrogateescape") for field in fields)
                return dict(zip(_CART_TAGS, texts, strict=True))
    return {}


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and size, with the file at its content."""
    head = file.read(12)
    if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return
    audio_bytes = _SIZE_IN_DS64
    for _ in range(_MOST_CHUNKS):
        if len(header := file.read(_CHUNK.size)) < _CHUNK.size:
            return
        name, size = _CHUNK.unpack(header)
        start = file.tell()
        if name == b"ds64":  # RF64 keeps the size of its audio here.
            audio_bytes = min(int.from_bytes(file.read(16)[8:], "little"), os.fstat(file.fileno()).st_size)
        size = audio_bytes if size == _SIZE_IN_DS64 else size
        yield name, size
        file.seek(start + size + size % 2)
