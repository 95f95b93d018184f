"""What downloads are called, so that two of them can be told apart in a folder."""

import re
import time
from datetime import date, datetime
from urllib.parse import quote

from monitor.base.instants import local
from monitor.web.filters import Filters

_MOST_PART_BYTES = 60  # With the period and a suffix, three such parts fit into a file system's 255 bytes.
_MOST_PARTS = 3


def file_name(*parts: str) -> str:
    """Without a suffix. Only letters and digits are kept of each part, with hyphens for whatever lay between them."""
    words = (re.sub(r"\W+", "-", part).encode()[:_MOST_PART_BYTES].decode(errors="ignore").strip("-") for part in parts)
    return "_".join(filter(None, words))


def listing_name(what: str, query: Filters, source: str = "") -> str:
    """It says whom and when the listing is about. One that is open-ended says when it was made."""
    chosen = query.filter()
    about = [source, *query.named()]
    period = [_spelled(chosen.start), _spelled(chosen.end or local(time.time(), None))]
    return file_name(what, *[part for part in about if part][:_MOST_PARTS], *dict.fromkeys(period))


def disposition(kind: str, name: str) -> str:
    """The value of `Content-Disposition`. A name that is not ASCII comes in both of RFC 6266's forms."""
    in_ascii = re.sub(r"[^ -~]", "_", name)
    plain = f'{kind}; filename="{in_ascii}"'
    return plain if name.isascii() else f"{plain}; filename*=UTF-8''{quote(name)}"


def _spelled(moment: date | None) -> str:
    if isinstance(moment, datetime):
        return f"{moment:%Y-%m-%dT%H%M%S}"
    return moment.isoformat() if moment else ""
