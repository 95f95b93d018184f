"""Making HTTP of the answers of streaming servers, which players accept and aiohttp does not.

SHOUTcast 1 begins with `ICY 200 OK`, and servers copy a station's description into a header as it was typed.
"""

import re

_PROTOCOL_BYTES = 4
_MOST_MENDED_BYTES = 16 << 10
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_HEADER = re.compile(rb"(?!content-length: *-)[\w!#$%&'*+.^`|~-]+:[^\0\r]*", re.IGNORECASE)


def with_mended_head(answer: bytes) -> bytes | None:
    """The answer with a valid status line and no malformed headers, or None until all of its headers have come."""
    if len(answer) < _PROTOCOL_BYTES:
        return None
    if answer[:_PROTOCOL_BYTES].upper() == b"ICY ":
        answer = b"HTTP/1.0 " + answer[_PROTOCOL_BYTES:]
    if not answer.startswith(b"HTTP"):
        return answer
    if not (end := _BLANK_LINE.search(answer, 0, _MOST_MENDED_BYTES)):
        return answer if len(answer) >= _MOST_MENDED_BYTES else None
    status, *lines = re.split(rb"\r?\n", answer[: end.start()])
    return b"\r\n".join([status, *filter(_HEADER.fullmatch, lines), b"", answer[end.end() :]])
