"""Reading HLS playlists: which rendition to follow, and what its segments are."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import m3u8

from monitor.sources.hls import variables
from monitor.sources.hls.interstitials import RANGE_TAG, Interstitial, interstitials
from monitor.sources.hls.tags import attributes, lines_of, stated_time
from monitor.sources.tracks import pick
from monitor.sources.transport import SourceError

DATE_TAG = "#EXT-X-PROGRAM-DATE-TIME:"
KEY_TAG = "#EXT-X-KEY:"
TARGET_TAG = "#EXT-X-TARGETDURATION:"

_MOST_SEGMENT_S = 600
_MOST_RENDITIONS = 16
_TARGET = re.compile(TARGET_TAG + r" *(\d{1,9})")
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
    """The length of its longest segment, rounded up."""
    reload_s: float
    """The wait after a load that found it changed."""
    ended: bool
    skipped: int
    """How many segments before these were cut off."""
    interstitials: list[Interstitial]


@dataclass(frozen=True, slots=True)
class Rendition:
    uri: str
    track: int | str | None
    """What is still to be chosen inside its segments."""


@dataclass(frozen=True, slots=True)
class MasterPlaylist:
    renditions: list[Rendition]
    """Those that bring the wanted audio: first audio alone from the best down, then video from the smallest up."""
    variables: dict[str, str]


def parse(
    text: str, track: int | str | None, query: str = "", master: MasterPlaylist | None = None
) -> MasterPlaylist | MediaPlaylist:
    """Variables may come from `query`, which is that of the playlist's address, and from its `master`."""
    values = variables.defined(text, query, master.variables if master else {})
    try:
        data = m3u8.parse(variables.substituted("\n".join(_used_lines(text)), values))
        return MasterPlaylist(_renditions(data, track), values) if data["is_variant"] else _media(data, text, values)
    except _MALFORMED:
        raise SourceError("the HLS playlist is malformed") from None


def is_drm_key(line: str) -> bool:
    return attributes(line).get("KEYFORMAT", "identity") != "identity"


def _used_lines(text: str) -> Iterator[str]:
    """Only what is needed reaches the parser, which fails on a flaw in any tag, and counts low-latency parts twice.

    It also keeps only the last key, so a DRM key is left out while a plain one is in force.
    """
    plain_key = False
    for line in map(str.strip, re.split(r"[\r\n]+", text)):
        if line.startswith(KEY_TAG):
            if not is_drm_key(line):
                plain_key = attributes(line).get("METHOD") == "AES-128"
            elif plain_key:
                continue
        if used := _USED.match(line):
            yield used[0]
        elif line.startswith(DATE_TAG) and (stated := stated_time(line.removeprefix(DATE_TAG))):
            yield DATE_TAG + stated.isoformat()


def _renditions(data: dict[str, Any], track: int | str | None) -> list[Rendition]:
    variants = sorted(data["playlists"], key=_cost)
    found, failures = [], []
    for variant in ([each for each in variants if not _cost(each)[0]] or variants)[:_MOST_RENDITIONS]:
        try:
            found.append(_rendition(variant, data["media"], track))
        except SourceError as error:  # Another variant's group may have the track.
            failures.append(error)
    if not found:
        raise failures[0]
    return list(dict.fromkeys(found))


def _cost(variant: dict[str, Any]) -> tuple[bool, bool, int]:
    """Whether it is mute, whether it may have video, and its rank by bandwidth."""
    info = variant["stream_info"]
    audible = [c.strip().lower().startswith(_AUDIO_CODECS) for c in info.get("codecs", "").split(",") if c]
    audio_only = bool(audible) and all(audible)
    mute = bool(audible) and not any(audible) and "audio" not in info
    return mute, not audio_only, info.get("bandwidth", 0) * (-1 if audio_only else 1)


def _rendition(variant: dict[str, Any], media: list[dict[str, str]], track: int | str | None) -> Rendition:
    group = variant["stream_info"].get("audio")
    choices = [each for each in media if each.get("type") == "AUDIO" and each.get("group_id") == group]
    if not choices:
        return Rendition(variant["uri"], track)
    if track is None:
        chosen = next((each for each in choices if each.get("default") == "YES"), choices[0])
    else:
        chosen = choices[pick(track, [{each.get("language", ""), each.get("name", "")} for each in choices])]
    return Rendition(chosen.get("uri", variant["uri"]), None)


def _media(data: dict[str, Any], text: str, values: dict[str, str]) -> MediaPlaylist:
    segments, range_end, skipped = [], 0, data["skip"].get("skipped_segments", 0)
    for sequence, entry in enumerate(data["segments"], data["media_sequence"] + skipped):
        if "uri" not in entry:  # The playlist was loaded while its last entry was being written.
            break
        if not 0 <= entry["duration"] <= _MOST_SEGMENT_S:
            raise ValueError
        media = _resource(entry, entry.get("key"), sequence, range_end)
        range_end = media.byte_range.stop if media.byte_range else 0
        header = _resource(entry["init_section"], entry.get("key"), sequence, 0) if "init_section" in entry else None
        stated = entry.get("current_program_date_time")
        aired_at = stated.timestamp() if stated else None
        absent = bool(entry["gap_tag"])
        segments.append(
            MediaSegment(sequence, entry["duration"], media, header, aired_at, entry["discontinuity"], absent)
        )
    durations_s = [segment.duration_s for segment in segments] or [1]
    target_s = max(math.ceil(max(durations_s)), 1)
    # The stated target counts unless it is absurd, or so long that segments could come and go between two loads.
    stated_s = int(found[1]) if (found := _TARGET.search(text)) else 0
    reload_s = min(max(stated_s, *durations_s), 2 * target_s, sum(durations_s) / 2)
    breaks = interstitials(variables.substituted("\n".join(lines_of(RANGE_TAG, text)), values))
    return MediaPlaylist(segments, target_s, reload_s, data["is_endlist"], skipped, breaks)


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
