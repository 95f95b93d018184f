"""Telling audio from playlists and pages by its first bytes, and reading `.m3u` and `.pls` links."""

import re

from monitor.sources.transport import SourceError

HEAD_BYTES = 32

_MOST_ENTRIES = 50
_START = rb"(?:\xef\xbb\xbf)?\s*"
_PAGE = re.compile(_START + rb"<(?:!doctype|!--|\?xml|html|head|body|title|h1|script|meta|div|p>)", re.IGNORECASE)
_PLAYLIST = re.compile(_START + rb"(?:#EXT|\[playlist]|[a-z]{3,5}://)", re.IGNORECASE)
_TEXT = re.compile(_START + rb"[\t\r\n -~]*")
_PLS_ENTRY = re.compile(r"^\s*File(\d{1,9})\s*=(.*)$", re.IGNORECASE | re.MULTILINE)


def is_playlist(head: bytes, content_type: str, suffix: str) -> bool:
    """Raises `SourceError` for a page or a message. What a server calls its content counts only if that is text."""
    head = head[:256]
    text = _TEXT.fullmatch(head)
    if _PAGE.match(head):
        raise SourceError("the address gives a web page, not audio")
    if _PLAYLIST.match(head) or (text and (content_type.endswith(("mpegurl", "scpls")) or suffix in (".m3u", ".pls"))):
        return True
    if text and head and content_type.startswith(("text/", "application/json")):
        raise SourceError("the address gives text, not audio")
    return False


def is_hls(playlist: str) -> bool:
    return "#EXT-X-TARGETDURATION" in playlist or "#EXT-X-STREAM-INF" in playlist


def entries(playlist: str) -> list[str]:
    if numbered := _PLS_ENTRY.findall(playlist):
        lines = [line for _, line in sorted(numbered, key=lambda entry: int(entry[0]))]
    else:
        lines = [] if "[playlist]" in playlist.lower() else playlist.splitlines()
    found = [entry for line in lines if (entry := line.strip()) and not entry.startswith("#")]
    if not found:
        raise SourceError("the playlist is empty")
    return found[:_MOST_ENTRIES]
