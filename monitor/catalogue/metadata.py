"""A reference's metadata and kind, from its tags and from what the user says."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from difflib import get_close_matches

from monitor.base.text import TAG_ENCODING
from monitor.catalogue.records import Source
from monitor.sheets import column_key
from store.errors import AirtallyError, UsageError
from store.index.records import IndexEntry, Kind, Reference
from store.journal.valid_days import VALID_DAY_FIELDS

FIELDS = {
    "title": ("track title", "song title", "song", "track name", "spot title"),
    "artist": ("artist name", "artists", "performer", "main artist"),
    "album": ("album title", "album name"),
    "label": ("record label", "label name"),
    "isrc": ("isrc code",),
    "advertiser": ("advertiser name",),
    "campaign": ("campaign name",),
    "ad_id": ("ad-id code", "isci"),
    "valid_from": ("first valid day", "first day"),
    "valid_to": ("valid until", "last valid day", "last day"),
}
"""The fields that airtally knows, each with the other headings that a sheet may give it."""

# FFmpeg's names for them, in ID3, Vorbis comments, MP4 and Windows Media, and those that a cart chunk is given.
_TAGS = {
    "title": ("title",),
    "artist": ("artist", "albumartist"),
    "album": ("album",),
    "label": ("label", "organization", "publisher", "wmpublisher"),
    "isrc": ("isrc", "tsrc", "trc", "wmisrc"),
    "advertiser": ("advertiser",),
    "campaign": ("campaign",),
    "ad_id": ("adid",),
    "cart": ("cart",),
    TAG_ENCODING: (column_key(TAG_ENCODING),),
}
_ISRC = re.compile(r"(?:ISRC)?([A-Z]{2}[A-Z0-9]{3}[0-9]{7})")
MAX_CHARACTERS = 100_000
_MAX_TAG_CHARACTERS = 10_000


def isrc_code(text: str) -> str | None:
    """The twelve characters of an ISRC, however it is spelled."""
    match = _ISRC.fullmatch(column_key(text).upper())
    return match[1] if match else None


def from_tags(tags: Mapping[str, str]) -> dict[str, str]:
    by_key = {column_key(name): value for name, value in tags.items()}
    found = {field: next((by_key[key] for key in keys if key in by_key), "") for field, keys in _TAGS.items()}
    if not isrc_code(found["isrc"]):  # In a WAV file, the tag of this name says who supplied the file.
        del found["isrc"]
    first, last = (_cart_day(by_key.get(key, "")) for key in ("cartstart", "cartend"))
    if not last or first <= last:
        found |= dict(zip(VALID_DAY_FIELDS, (first, last), strict=True))
    return cleaned({field: value[:_MAX_TAG_CHARACTERS] for field, value in found.items()})


def _cart_day(text: str) -> str:
    """A cart chunk's date in ISO 8601. Programs write a date such as 1900-01-01 or 9999-12-31 to mean none."""
    try:
        day = date.fromisoformat(re.sub(r"\D", "-", text))
    except ValueError:
        return ""
    return day.isoformat() if 1980 < day.year < 2090 else ""


def cleaned(metadata: Mapping[str, str]) -> dict[str, str]:
    """Without empty values, and with the ISRC in its compact form and the valid days as ISO dates."""
    if not all(isinstance(text, str) for pair in metadata.items() for text in pair):
        raise AirtallyError("the names and values of metadata must be text")
    if sum(len(name) + len(value) for name, value in metadata.items()) > MAX_CHARACTERS:
        raise AirtallyError(f"its metadata is longer than the limit of {MAX_CHARACTERS:,} characters")
    kept = {name: value.strip() for name, value in metadata.items() if value.strip()}
    if code := isrc_code(kept.get("isrc", "")):
        kept["isrc"] = code
    kept |= {name: _iso_day(name, kept[name]) for name in VALID_DAY_FIELDS if name in kept}
    first, last = map(kept.get, VALID_DAY_FIELDS)
    if first and last and first > last:
        raise AirtallyError(f"its first valid day, {first}, comes after its last, {last}")
    return kept


def _iso_day(name: str, text: str) -> str:
    try:
        return date.fromisoformat(re.sub(r"[T ]00:00(:00)?$", "", text)).isoformat()
    except ValueError:
        raise AirtallyError(f"{name} is {text!r}, and must be a day such as 2026-03-29") from None


def field_named(heading: str) -> str:
    """The name of the known field that a heading stands for, or else the heading itself."""
    key = column_key(heading)
    return next((name for name, others in FIELDS.items() if key in map(column_key, (name, *others))), heading.strip())


def check_new_fields(names: Iterable[str]) -> None:
    """Refuse a near miss of a known field, but not a name of its own such as `iswc`, `campaign_id` or `artist2`."""
    for name in names:
        key = column_key(name)
        alike = {column_key(field): field for field in FIELDS if abs(len(column_key(field)) - len(key)) <= 1}
        if name not in FIELDS and not key[-1:].isdigit() and (near := get_close_matches(key, alike, 1, 0.8)):
            raise UsageError(f"there is no field {name!r}; did you mean {alike[near[0]]!r}?")


def checked_kind(kind: str) -> Kind:
    match kind:
        case "music" | "spot":
            return kind
    raise AirtallyError(f"the kind is {kind!r}, and must be music or spot")


def makes_a_spot(news: Mapping[str, str]) -> bool:
    """Whether metadata that a reference is newly given shows it to be an advertisement."""
    return "advertiser" in news or "ad_id" in news


def reference_for(
    source: Source, tags: Mapping[str, str], duration_s: float, known: IndexEntry | None, *, other_audio: bool = False
) -> Reference:
    """What the user says now wins over tags that have changed, and those win over what the catalogue holds.

    So adding a folder again, without its sheet, undoes neither the sheet nor any later edit. All the tags of
    other audio count as changed.
    """
    metadata, old_tags = (dict(known.reference.metadata), known.origin.tags) if known else ({}, {})
    for field in old_tags.keys() - tags.keys():
        if metadata.get(field) == old_tags[field]:
            del metadata[field]
    news = {field: value for field, value in tags.items() if other_audio or value != old_tags.get(field)}
    news |= cleaned(source.metadata)
    if makes_a_spot(news):
        kind: Kind = "spot"
    else:
        kind = checked_kind(source.kind or (known.reference.kind if known else "music"))
    return Reference(source.id, kind, duration_s, cleaned(metadata | news))
