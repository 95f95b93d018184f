"""Reading the HLS tags that the m3u8 library ignores, or that it fails on for the least flaw."""

import re
from datetime import UTC, datetime

_ATTRIBUTE = re.compile(r'[:,]\s*([A-Z0-9-]+)=(?:"([^"]*)"|([^,\s]*))')


def lines_of(tag: str, text: str) -> list[str]:
    """The lines with this tag, whose name is given with its `#` and its colon."""
    return re.findall(tag + r"[^\r\n]*", text)


def attributes(line: str) -> dict[str, str]:
    return {name: quoted or bare for name, quoted, bare in _ATTRIBUTE.findall(line)}


def attributes_of_each(tag: str, text: str) -> list[dict[str, str]]:
    return [attributes(line) for line in lines_of(tag, text)]


def stated_time(text: str) -> datetime | None:
    """None if it makes no sense, since a stream can be followed without. A time with no zone is taken for UTC."""
    try:
        stated = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        return None
    return stated.replace(tzinfo=stated.tzinfo or UTC)
