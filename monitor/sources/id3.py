"""ID3 tags: their length, where HLS segments carry them, and the now-playing title in them."""

import io
import re
from collections.abc import Iterator

from monitor.audio import mpegts
from monitor.audio.containers import open_bytes
from monitor.audio.errors import AudioError
from monitor.audio.tags import tags_of
from monitor.sources.tracks import now_playing

HEADER_BYTES = 10

_MOST_TAGS = 16  # No more of one segment's tags are searched for a title.
_TITLE_FRAME = re.compile(rb"TIT2|TT2")
_EVENT_MESSAGE = re.compile(rb"emsg[\0\1]\0\0\0.{,256}?(?=ID3[\3\4]\0)", re.DOTALL)
_SILENT_MP3 = b"\xff\xfb\x10\xc0".ljust(104, b"\0") * 4  # FFmpeg reads a tag only if audio follows it.


def tag_bytes(data: bytes, at: int = 0) -> int:
    """The length of the tag that starts at this place, or 0 if none does."""
    header = data[at : at + HEADER_BYTES]
    if not header.startswith(b"ID3") or len(header) < HEADER_BYTES:
        return 0
    size = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(reversed(header[6:])))
    return size + HEADER_BYTES * (2 if header[5] & 0x10 else 1)


def untagged(segment: bytes) -> tuple[bytes, str | None]:
    """An HLS segment without its leading tags, and the last title that it states.

    Packed audio starts with its tags. MPEG-TS has them in a track of their own, and fMP4 in `emsg` boxes.
    """
    tags, at = [], 0
    while size := tag_bytes(segment, at):
        tags.append(segment[at : at + size])
        at += size
    media = segment[at:]
    if b"ID3" in media:
        tags += _embedded_tags(media)
    titles = (_title(tag) for tag in reversed(tags[-_MOST_TAGS:]) if _TITLE_FRAME.search(tag))
    return media, next(filter(None, titles), None)


def _embedded_tags(media: bytes) -> Iterator[bytes]:
    if mpegts.is_transport_stream(media):
        yield from (payload for payload in mpegts.private_payloads(media) if tag_bytes(payload))
        return
    for start in [box.end() for box in _EVENT_MESSAGE.finditer(media)][-_MOST_TAGS:]:
        yield media[start : start + tag_bytes(media, start)]


def _title(tag: bytes) -> str | None:
    try:
        with open_bytes(io.BytesIO(tag[: tag_bytes(tag)] + _SILENT_MP3), tag, format_name="mp3") as container:
            return now_playing(tags_of(container.streams.audio[0]))
    except AudioError:
        return None
