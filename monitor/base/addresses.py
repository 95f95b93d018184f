"""Web addresses that are requested exactly as they were written.

Servers sign the bytes of an address. yarl and urllib decode and re-encode its escapes, which breaks the signature.
"""

import re
from string import punctuation
from urllib.parse import quote

from yarl import URL

_ORIGIN = re.compile(r"(?:[a-z][a-z0-9+.-]*:)?//[^/?]*", re.IGNORECASE)


def exact_url(reference: str, base: URL | None = None) -> URL:
    """The address that `reference` means, in a document that came from `base`. Raises `ValueError`.

    Only what HTTP cannot carry is percent-encoded: spaces, control characters and bytes beyond ASCII.
    """
    reference, base = reference.partition("#")[0], base or URL()
    origin = _ORIGIN.match(reference)
    rest = reference[origin.end() if origin else 0 :]
    path, mark, query = quote(rest, safe=punctuation, errors="surrogateescape").partition("?")
    if origin:
        base = base.join(URL(origin[0]))
    elif path:  # `URL.join` keeps the base's escapes only if that ends in a slash.
        folder = base.with_path(base.raw_path.rpartition("/")[0] + "/", encoded=True)
        base = folder.join(URL(path, encoded=True))
        path = base.raw_path
    elif mark:
        path = base.raw_path.removesuffix("?")
    else:
        return base
    if mark and not query:  # yarl drops the mark of an empty query, unless it takes it for a part of the path.
        path = (path or "/") + mark
    return URL.build(scheme=base.scheme, authority=base.raw_authority, path=path, query_string=query, encoded=True)
