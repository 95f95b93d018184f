"""Turning bytes into text, where a file does not say how it is encoded."""

from store.errors import AirtallyError, UsageError

TAG_ENCODING = "tag encoding"
"""Among a recording's tags, the encoding that was taken for those that are not in UTF-8, if there are any."""


def checked_encoding(name: str) -> str:
    """The name of an encoding as the user gave it, if Python knows it."""
    try:
        " ".encode(name)
    except (LookupError, ValueError):
        raise UsageError(f"there is no encoding {name!r}: try utf-8, windows-1252 or windows-1250") from None
    return name


def decoded(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that was taken: the given one, or else the likeliest."""
    import chardet  # Slow to import, and most commands read no sheet.

    # On short sheets of European names, chardet is right most often when it leaves out DOS and mainframe encodings.
    era = chardet.EncodingEra.MODERN_WEB
    taken = encoding or chardet.detect(content, encoding_era=era, prefer_superset=True, max_bytes=1 << 30)["encoding"]
    if taken is None:
        raise AirtallyError("it is not text")
    try:
        return content.decode(checked_encoding(taken)), taken
    except UnicodeError as error:
        raise AirtallyError(f"it is not text in the encoding {taken}: {error}") from None
