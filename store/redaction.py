"""Hiding all of a URL that may be a key. The journal's migrations need this too, so it lies in the store."""

import hashlib
import re

_URL = re.compile(r"(?P<scheme>\b[a-z][a-z0-9+.-]{0,15}://)(?P<rest>\S*[^\s'\">),:])", re.IGNORECASE)
_PARTS = re.compile(r"(?P<authority>[^/?#]*)(?P<tail>.*)")
_REDACTED_TAIL = re.compile(r"/?|/~[0-9a-f]{8}")


def redact(text: str) -> str:
    """Cut each URL in `text` down to its scheme, its host and a short hash, as in `https://example.org/~5d41402a`.

    A key can be anywhere in a path or a query, and look like anything. The hash tells two URLs of one host apart.
    It leaves out the login, so that it is of no use for guessing a password. Redacting twice changes nothing more.
    """
    return _URL.sub(_redact_url, text) if "://" in text else text


def _redact_url(url: re.Match[str]) -> str:
    parts = _PARTS.fullmatch(url["rest"])
    assert parts
    authority, tail = parts["authority"], parts["tail"]
    host = authority.rpartition("@")[2]
    if "@" in tail and ":" in authority:  # What looks like a host and a port may be a login with / ? or # in it.
        host, tail = "***", tail.rpartition("@")[2]
    if not _REDACTED_TAIL.fullmatch(tail):
        tail = "/~" + hashlib.sha256(tail.encode(errors="replace")).hexdigest()[:8]
    return url["scheme"] + host + tail
