"""Interstitials: breaks that an HLS playlist tells each player to fetch from elsewhere, in place of the programme."""

import math
from dataclasses import dataclass

from monitor.sources.hls.tags import attributes_of_each, stated_time

RANGE_TAG = "#EXT-X-DATERANGE:"

_CLASS = "com.apple.hls.interstitial"


@dataclass(frozen=True, slots=True)
class Interstitial:
    start: float
    """By the playlist's own dates, whether or not those are believed."""
    duration_s: float | None
    """None if only its assets can tell."""
    asset_uri: str
    """A playlist, or a JSON list of assets."""


def interstitials(text: str) -> list[Interstitial]:
    """Those with a place in the programme, which a pre-roll or a post-roll lacks. Tags with one ID add up to one."""
    ranges: dict[str, dict[str, str]] = {}
    for tag in attributes_of_each(RANGE_TAG, text):
        ranges.setdefault(tag.get("ID", ""), {}).update(tag)
    found = []
    for tag in ranges.values():
        cues, start = set(tag.get("CUE", "").split(",")), stated_time(tag.get("START-DATE", ""))
        if tag.get("CLASS") == _CLASS and start and not cues & {"PRE", "POST"}:
            asset_uri = tag.get("X-ASSET-LIST") or tag.get("X-ASSET-URI", "")
            found.append(Interstitial(start.timestamp(), _duration_s(tag, start.timestamp()), asset_uri))
    return found


def _duration_s(tag: dict[str, str], start: float) -> float | None:
    """How long it plays, or how much of the programme is skipped for it, whichever is longer."""
    end = stated_time(tag.get("END-DATE", ""))
    stated_s = _seconds(tag, "DURATION") or (end and end.timestamp() - start) or _seconds(tag, "PLANNED-DURATION")
    played_s = min(filter(None, [stated_s, _seconds(tag, "X-PLAYOUT-LIMIT")]), default=0)
    return max(played_s, _seconds(tag, "X-RESUME-OFFSET")) or None


def _seconds(tag: dict[str, str], name: str) -> float:
    """0 if the attribute is absent or makes no sense."""
    try:
        value = float(tag.get(name, 0))
    except ValueError:
        return 0
    return value if 0 < value < math.inf else 0
