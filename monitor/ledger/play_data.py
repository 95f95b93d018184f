"""The one form in which users see a play: in events, listings and the API."""

from typing import TypedDict

from monitor.base.instants import rfc3339
from store.index.records import Kind
from store.journal.records import Play, PlayStatus
from store.journal.streams import Zone

Time = str | float
"""An RFC 3339 instant in the stream's zone, or in a scan the seconds into the recording."""


class PlayData(TypedDict):
    """One airing of one reference on one stream."""

    id: str
    stream: str
    reference: str
    kind: Kind
    title: str | None
    artist: str | None
    album: str | None
    label: str | None
    isrc: str | None
    advertiser: str | None
    campaign: str | None
    ad_id: str | None
    start: Time
    end: Time
    seconds: float
    alerted_at: Time
    reference_start: float
    reference_end: float
    reference_duration: float
    coverage: float
    complete: bool
    interrupted: bool
    at_connect: bool
    found_later: bool
    manual: bool
    within: str | None
    copies: list[str]
    speed: float
    pitch: float
    confidence: float
    status: PlayStatus
    revision: int
    within_kind: Kind | None
    outside_dates: bool
    overlapped: bool
    metadata: dict[str, str]


PLAY_COLUMNS = tuple(name for name in PlayData.__annotations__ if name != "metadata")


def play_data(play: Play, zone: Zone, *, in_recording: bool = False) -> PlayData:
    metadata = play.reference.metadata
    return {
        "id": play.id,
        "stream": play.stream,
        "reference": play.reference.id,
        "kind": play.reference.kind,
        "title": metadata.get("title"),
        "artist": metadata.get("artist"),
        "album": metadata.get("album"),
        "label": metadata.get("label"),
        "isrc": metadata.get("isrc"),
        "advertiser": metadata.get("advertiser"),
        "campaign": metadata.get("campaign"),
        "ad_id": metadata.get("ad_id"),
        "start": play.start if in_recording else rfc3339(play.start, zone),
        "end": play.end if in_recording else rfc3339(play.end, zone),
        "seconds": round(play.end - play.start, 3),
        "alerted_at": play.alerted_at if in_recording else rfc3339(play.alerted_at, zone),
        "reference_start": play.reference_start,
        "reference_end": play.reference_end,
        "reference_duration": round(play.reference.duration_s, 3),
        "coverage": play.coverage,
        "complete": play.complete,
        "interrupted": play.interrupted,
        "at_connect": play.at_connect,
        "found_later": play.found_later,
        "manual": play.manual,
        "within": play.within,
        "copies": list(play.copies),
        "speed": play.speed,
        "pitch": play.pitch,
        "confidence": play.confidence,
        "status": play.status,
        "revision": play.revision,
        "within_kind": None if play.within is None else "music" if play.within_music else "spot",
        "outside_dates": play.outside_dates,
        "overlapped": play.overlapped,
        "metadata": metadata,
    }
