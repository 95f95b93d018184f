"""Telling audio from playlists and pages by its first bytes, and reading links: M3U, PLS, ASX and XSPF."""

import html
import re
from xml.etree import ElementTree

from monitor.sources.transport import SourceError

HEAD_BYTES = 32

_MOST_ENTRIES = 50
_WEB_PAGE = "the address gives a web page, not audio"
_START = rb"(?:\xef\xbb\xbf)?\s*"
_PAGE = re.compile(_START + rb"<(?:!doctype|html|head|body|title|h1|script|meta|div|p>)", re.IGNORECASE)
_PLAYLIST = re.compile(
    _START + rb"(?:#EXT|\[playlist]|\[reference]|[a-z]{3,5}://|<(?:\?xml|!--|asx|playlist|mpd))", re.IGNORECASE
)
_TEXT = re.compile(_START + rb"[\t\r\n -~]*")
_NUMBERED_ENTRY = re.compile(r"^[ \t]*(?:File|Ref)(\d{1,9})[ \t]*=(.*)$", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ROOT = re.compile(r"<(\w+)")
_ASX_ENTRY = re.compile(r"""<(?:entry)?ref\s+href\s*=\s*(["'])([^<>]*?)\1""", re.IGNORECASE)
_XML_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});")


def is_playlist(head: bytes, content_type: str, suffix: str) -> bool:
    """Raises `SourceError` for a page or a message. What a server calls its content counts only if that is text."""
    head = head[:256]
    text = _TEXT.fullmatch(head)
    if _PAGE.match(head):
        raise SourceError(_WEB_PAGE)
    if _PLAYLIST.match(head) or (text and (content_type.endswith(("mpegurl", "scpls")) or suffix in (".m3u", ".pls"))):
        return True
    if text and head and content_type.startswith(("text/", "application/json")):
        raise SourceError("the address gives text, not audio")
    return False


def is_hls(playlist: str) -> bool:
    return "#EXT-X-TARGETDURATION" in playlist or "#EXT-X-STREAM-INF" in playlist


def entries(playlist: str) -> list[str]:
    """The addresses that a link lists, as they are written."""
    if playlist.lstrip().startswith("<"):
        lines = _markup_entries(playlist.lstrip())
    elif numbered := _NUMBERED_ENTRY.findall(playlist):
        lines = [line for _, line in sorted(numbered, key=lambda entry: int(entry[0]))]
    else:
        lines = [] if "[playlist]" in playlist.lower() else playlist.splitlines()
    found = [entry for line in lines if (entry := line.strip()) and not entry.startswith("#")]
    if not found:
        raise SourceError("the playlist is empty")
    return found[:_MOST_ENTRIES]


def _markup_entries(document: str) -> list[str]:
    bare = _COMMENT.sub("", document)
    root = _ROOT.search(bare)
    match root and root[1].lower():
        case "asx":  # ASX only looks like XML: its tags are in any case, and its ampersands are seldom escaped.
            return [_XML_REFERENCE.sub(lambda each: html.unescape(each[0]), url) for _, url in _ASX_ENTRY.findall(bare)]
        case "playlist":
            return _xspf_entries(document)
        case "mpd":
            raise SourceError("the address gives MPEG-DASH, which cannot be read; use the station's HLS address")
    raise SourceError(_WEB_PAGE)


def _xspf_entries(document: str) -> list[str]:
    try:
        playlist = ElementTree.fromstring(document.encode(errors="surrogateescape"))
    except (ElementTree.ParseError, ValueError, LookupError):
        raise SourceError("the XSPF playlist is not well-formed XML") from None
    return [location.text or "" for location in playlist.iterfind("{*}trackList/{*}track/{*}location")]
