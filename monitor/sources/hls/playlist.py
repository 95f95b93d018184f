"""Reading HLS playlists: which rendition to follow, and what its segments are."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import m3u8

from monitor.sources.tracks import pick
from monitor.sources.transport import SourceError

DATE_TAG = "#EXT-X-PROGRAM-DATE-TIME:"

_MOST_SEGMENT_S = 600
_AUDIO_CODECS = ("mp4a", "ac-3", "ec-3", "opus", "flac", "alac", "mp3")
_MALFORMED = (ValueError, KeyError, TypeError, IndexError, OverflowError, AttributeError, m3u8.ParseError)
_USED = re.compile(
    r"[^#].*|#EXTINF:\s*[^,\s]*|#EXT-X-(DISCONTINUITY|GAP|ENDLIST)$"
    r"|#EXT-X-(STREAM-INF|MEDIA|MEDIA-SEQUENCE|BYTERANGE|KEY|MAP|SKIP):.*"
)


@dataclass(frozen=True, slots=True)
class Resource:
    """A file, or a range of its bytes, with what decrypts it."""

    uri: str
    byte_range: range | None = None
    key_uri: str | None = None
    iv: bytes = b""


@dataclass(frozen=True, slots=True)
class MediaSegment:
    sequence: int
    duration_s: float
    media: Resource
    header: Resource | None
    """What must be read before it, as with fMP4."""
    aired_at: float | None
    discontinuous: bool
    absent: bool


@dataclass(frozen=True, slots=True)
class MediaPlaylist:
    segments: list[MediaSegment]
    target_s: float
    ended: bool
    skipped: int
    """How many segments before these were cut off."""


@dataclass(frozen=True, slots=True)
class Rendition:
    uri: str
    track: int | str | None
    """What is still to be chosen inside its segments."""
    place: int = 0
    """Among the variants that are each other's backups."""


def parse(text: str, track: int | str | None, turn: int = 0) -> Rendition | MediaPlaylist:
    """A media playlist, or the part of a master playlist that brings the wanted audio with the least video.

    Equal variants are each other's backups, and `turn` chooses among them.
    """
    try:
        data = m3u8.parse("\n".join(_used_lines(text)))
        return _rendition(data, track, turn) if data["is_variant"] else _media(data)
    except _MALFORMED:
        raise SourceError("the HLS playlist is malformed") from None


def _used_lines(text: str) -> Iterator[str]:
    """Only what is needed reaches the parser, which fails on a flaw in any tag, and counts low-latency parts twice."""
    for line in map(str.strip, re.split(r"[\r\n]+", text)):
        if used := _USED.match(line):
            yield used[0]
        elif line.startswith(DATE_TAG) and (stated := stated_time(line)):
            yield DATE_TAG + stated.isoformat()


def stated_time(line: str) -> datetime | None:
    """None if the tag makes no sense. A stream can be followed without."""
    try:
        return datetime.fromisoformat(line.removeprefix(DATE_TAG).strip().upper())
    except ValueError:
        return None


def _rendition(data: dict[str, Any], track: int | str | None, turn: int) -> Rendition:
    def cost(variant: dict[str, Any]) -> tuple[bool, bool, int]:
        info = variant["stream_info"]
        audible = [c.strip().lower().startswith(_AUDIO_CODECS) for c in info.get("codecs", "").split(",") if c]
        audio_only = bool(audible) and all(audible)
        mute = bool(audible) and not any(audible) and "audio" not in info
        return mute, not audio_only, info.get("bandwidth", 0) * (-1 if audio_only else 1)

    least = min(map(cost, data["playlists"]))
    equals = [variant for variant in data["playlists"] if cost(variant) == least]
    variant = equals[place := turn % len(equals)]
    group = variant["stream_info"].get("audio")
    choices = [media for media in data["media"] if media.get("type") == "AUDIO" and media.get("group_id") == group]
    if not choices:
        return Rendition(variant["uri"], track, place)
    if track is None:
        chosen = next((media for media in choices if media.get("default") == "YES"), choices[0])
    else:
        chosen = choices[pick(track, [{media.get("language", ""), media.get("name", "")} for media in choices])]
    return Rendition(chosen.get("uri", variant["uri"]), None, place)


def _media(data: dict[str, Any]) -> MediaPlaylist:
    segments, range_end, skipped = [], 0, data["skip"].get("skipped_segments", 0)
    for sequence, entry in enumerate(data["segments"], data["media_sequence"] + skipped):
        if "uri" not in entry:  # The last one, caught while the playlist was being written.
            break
        if not 0 <= entry["duration"] <= _MOST_SEGMENT_S:
            raise ValueError
        media = _resource(entry, entry.get("key"), sequence, range_end)
        range_end = media.byte_range.stop if media.byte_range else 0
        header = _resource(entry["init_section"], entry.get("key"), sequence, 0) if "init_section" in entry else None
        stated = entry.get("current_program_date_time")
        aired_at = stated.replace(tzinfo=stated.tzinfo or UTC).timestamp() if stated else None
        absent = bool(entry["gap_tag"])
        segments.append(
            MediaSegment(sequence, entry["duration"], media, header, aired_at, entry["discontinuity"], absent)
        )
    target_s = max((segment.duration_s for segment in segments), default=1)
    return MediaPlaylist(segments, min(max(math.ceil(target_s), 1), _MOST_SEGMENT_S), data["is_endlist"], skipped)


def _resource(entry: dict[str, Any], key: dict[str, str] | None, sequence: int, range_end: int) -> Resource:
    byte_range = None
    if entry.get("byterange"):
        length, _, offset = entry["byterange"].partition("@")
        byte_range = range(start := int(offset or range_end), start + int(length))
    if key is None or key["method"] == "NONE":
        return Resource(entry["uri"], byte_range)
    if key["method"] != "AES-128" or key.get("keyformat", "identity") != "identity":
        raise SourceError("the stream is protected by DRM or sample encryption; only AES-128 can be read")
    iv = int(key["iv"], 16) if "iv" in key else sequence
    return Resource(entry["uri"], byte_range, key["uri"], iv.to_bytes(16))
