"""Cutting off the hours a playlist offers for rewinding. Parsing them at each reload costs more than listening."""

import re
from contextlib import suppress
from datetime import timedelta

from monitor.sources.hls.interstitials import RANGE_TAG
from monitor.sources.hls.playlist import DATE_TAG, KEY_TAG, TARGET_TAG, is_drm_key
from monitor.sources.hls.tags import lines_of, stated_time
from monitor.sources.hls.variables import DEFINE_TAG

_SPARE_SEGMENTS = 32
_SPARE_RANGES = 200
_SEGMENT = "\n#EXTINF:"
_SEQUENCE = re.compile(r"\n#EXT-X-MEDIA-SEQUENCE: *(\d{1,20})")
_DURATION = re.compile(_SEGMENT + r" *([^,\s]*)")
_ADDRESS = re.compile(r"\n[^#\s]")


def recent_part(text: str, wanted: int | None) -> str:
    """The same playlist from a little before the segment numbered `wanted`, or else before its end."""
    count, stated = text.count(_SEGMENT), _SEQUENCE.search(text)
    first = int(stated[1]) if stated else 0
    dropped = (count if wanted is None else min(count, wanted - first)) - _SPARE_SEGMENTS
    # A finished playlist is heard whole, and a byte range may count on from the one before.
    if dropped <= 0 or "#EXT-X-ENDLIST" in text or "#EXT-X-BYTERANGE" in text:
        return text
    cut = len(text)
    for _ in range(count - dropped):
        cut = text.rfind(_SEGMENT, 0, cut)
    past = text[:cut]
    keys = lines_of(KEY_TAG, past)
    in_force = [
        *lines_of(TARGET_TAG, past),
        *lines_of(DEFINE_TAG, past),
        *lines_of(RANGE_TAG, past)[-_SPARE_RANGES:],
        next((key for key in reversed(keys) if not is_drm_key(key)), ""),
        *keys[-1:],
        _last_line(past, "#EXT-X-MAP:"),
        _date_after(past),
    ]
    head = [f"#EXT-X-MEDIA-SEQUENCE:{first}", f"#EXT-X-SKIP:SKIPPED-SEGMENTS={dropped}"]
    return "\n".join([*head, *in_force, text[cut:]])


def _last_line(text: str, tag: str) -> str:
    at = text.rfind("\n" + tag)
    return text[at + 1 :].partition("\n")[0] if at >= 0 else ""


def _date_after(past: str) -> str:
    """The tag that dates the segment after these."""
    if not (last := stated_time(_last_line(past, DATE_TAG).removeprefix(DATE_TAG))):
        return ""
    at = past.rfind("\n" + DATE_TAG)
    before = past.rfind(_SEGMENT, 0, at)
    if before >= 0 and not _ADDRESS.search(past, before, at):  # The tag stands between a duration and its address.
        at = before
    with suppress(ValueError, OverflowError):
        return DATE_TAG + (last + timedelta(seconds=sum(map(float, _DURATION.findall(past, at))))).isoformat()
    return ""
